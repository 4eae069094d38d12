# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The plan and the host's steps, without Ansible. Puppet's own Ruby reads and signs, and the services are stand-ins."""

from __future__ import annotations

import os
import shlex
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.steps import take_steps
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.authority import live_files
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.authority.renewal import HelpForPeer, Renewal
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.authority.survey import survey
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.evidence import Offset
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.steps import AgentDiagnosis, AgentEvidence
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.authority.script import authority_script
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.goals import renew_authority
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, PrivateFormat
from lab.playbooks import prepare, run_playbook
from lab.processes import wait_until
from lab.puppet import pki
from lab.puppet.infrastructure import stand_ins
from lab.puppet.infrastructure.ageing import age, ending
from lab.puppet.infrastructure.checks import certificates, days_left, entries, inventory, without_dates
from lab.puppet.node import RUBY_CACHE, Node

thorough = pytest.mark.thorough


@pytest.fixture(autouse=True)
def quick_ruby(monkeypatch):
    for name, value in RUBY_CACHE.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def ca(tmp_path):
    with stand_ins.ca_host(tmp_path, "ca") as host:
        yield host


def evidence_of(host):
    return {"as_authority": survey(host.variables["nodecert_puppet_config"], {}, authority_script())}


def reload_command(host):
    return shlex.join([str(host.folder / "bin/systemctl"), "reload-or-restart", "puppetserver"])


def diagnose(host, *peers, **variables):
    policy = HostPolicy.parse(host.name, {"puppet_server_reload_command": reload_command(host), **variables})
    given = AgentEvidence(
        replace(policy, renews_authority=True),
        evidence_of(host),
        None,
        time.time(),
        Offset(0, 0, "controller"),
        peers={peer.name: evidence_of(peer) for peer in peers},
    )
    findings, plan = renew_authority.diagnose(given)
    return AgentDiagnosis("puppet", findings, plan=plan)


def carry_out(plan, *, until=None):
    """Return the problem and the hold. Each call is a run of its own, which finds the one before it dead."""
    lease = {"holder": f"test:1:{os.urandom(4).hex()}", "supersedes": getattr(carry_out, "last", None)}
    carry_out.last = lease["holder"]
    steps = [step for step in plan.steps if not step.cleanup][:until]
    orders = [
        {"id": number, "step": step.step, "arguments": {**step.arguments, **lease}, "inputs": step.inputs, "log": None}
        for number, step in enumerate(steps)
    ]
    result = take_steps("puppet", orders, lambda each: (HelpForPeer if each.get("for_peer") else Renewal)(each))
    return result["problem"], result["hold"]


def renew(host, *peers, **variables):
    plan = diagnose(host, *peers, **variables).plan
    assert plan.steps
    assert not plan.holds
    assert carry_out(plan) == (None, None)
    return plan


def revoke(ca, serial):
    """As the server does: it signs the first CRL anew, and puts the file in place with a rename."""
    draft = ca.cadir / "draft"
    others = pki.load_crls(ca.crl_file.read_bytes())[1:]
    draft.write_bytes(pki.pem(ca.chain[0].crl([*ca.revoked_serials(), serial], days=(0, 5 * 365)), *others))
    draft.replace(ca.crl_file)


def agent_works(host, scratch, name="web"):
    agent = Node(scratch, name, host.ca)
    agent.enrol()
    return agent.run_agent(f"--serverport={host.port}").works


def other_key(content):
    return pki.pem(pki.new_key())


DAMAGE = {
    "ca/ca_key.pem fits no certificate": (other_key, "cert_key_mismatch"),
    "ca/root_key.pem fits no certificate": (other_key, "cert_key_mismatch"),
    "ssl/private_keys/localhost.pem fits no certificate": (other_key, "cert_key_mismatch"),
    "ca/ca_key.pem is cut": (lambda content: content[:500], "key_unusable"),
    "ca/ca_crt.pem is cut in its second block": (lambda content: content[:-200], "ca_bundle_damaged"),
    "ca/ca_crl.pem lacks the root's": (lambda content: pki.pem(pki.load_crls(content)[0]), "crl_unusable"),
    "ca/infra_crl.pem is empty": (lambda content: b"", "crl_unusable"),
    "ca/serial is no number": (lambda content: b"none", "evidence_incomplete"),
    "ssl/certs/localhost.pem is empty": (lambda content: b"", "cert_damaged"),
}


@pytest.fixture(scope="module")
def due_ca(tmp_path_factory):
    host = stand_ins.ca_host(tmp_path_factory.mktemp("due"), "ca")
    age(host.ca, [host], 20)
    return host


@pytest.mark.parametrize("case", DAMAGE)
def test_damaged_file_is_named_and_nothing_is_planned(due_ca, case):
    path, (damage, code) = due_ca.folder / case.split()[0], DAMAGE[case]
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    try:
        diagnosis = diagnose(due_ca)
    finally:
        path.write_bytes(sound)
    assert [(each.code, str(path) in each.message) for each in diagnosis.findings] == [(code, True)]
    assert (diagnosis.plan.is_asked, diagnosis.plan.steps) == (True, ())


def test_life_that_would_shorten_the_ca_is_a_mistake(due_ca):
    assert "nodecert_authority_days is 10, but" in diagnose(due_ca, authority_days="10").plan.mistake


def test_server_without_a_way_to_reload_it_is_held(due_ca):
    [hold] = diagnose(due_ca, puppet_server_reload_command="").plan.holds
    assert "nodecert_puppet_server_reload_command" in hold.message


def test_outside_root_holds_only_what_needs_its_key(ca):
    age(ca.ca, [ca], 20)
    signing, root = ca.ca.chain
    (ca.ca.cadir / "root_key.pem").unlink()
    held = renew(ca).held_afterwards
    assert {hold.code for hold in held} == {"ca_key_missing"}
    assert (days_left(ca.bundle_file), days_left(ca.crl_file), days_left(ca.cert_file)) == (
        [20, 20],
        [1824, 20],
        [1825],
    )
    again = diagnose(ca).plan
    assert (again.steps, again.holds) == ((), held)

    # The root's owner does what the holds ask for.
    end = ca.certificate.not_valid_after_utc
    ca.ca.bundle_file.write_bytes(pki.pem(*(ending(link.certificate, root.key, end) for link in (signing, root))))
    for path in ca.ca.cadir.glob("*_crl.pem"):
        assert any(str(path) in hold.message for hold in held)
        path.write_bytes(pki.pem(pki.load_crls(path.read_bytes())[0], root.crl()))
    assert not renew(ca).held_afterwards
    assert min(*days_left(ca.bundle_file), *days_left(ca.crl_file)) > 1800


@thorough
def test_crl_is_renewed_under_an_outside_root_that_has_ended(ca):
    age(ca.ca, [ca], -1)
    (ca.ca.cadir / "root_key.pem").unlink()
    assert renew(ca).held_afterwards
    assert days_left(ca.ca.crl_file) == [1824, -1]


@pytest.mark.parametrize("moment", ["before", pytest.param("across", marks=thorough)])
def test_revocation_at_the_instant_of_the_exchange_is_kept(ca, monkeypatch, moment):
    revoke(ca.ca, 7)
    age(ca.ca, [ca], 20, ["crl"])
    listed = []
    exchange, serials = live_files._exchange_names, [8]

    def interrupted(folder, staged, name):
        if name != "ca_crl.pem" or not serials:
            return exchange(folder, staged, name)
        revoke(ca.ca, serials.pop())
        listed.extend(entries(ca.ca.crl_file))
        written = ca.ca.crl_file.read_bytes()
        result = exchange(folder, staged, name)
        if moment == "across":
            # The server read the file before the exchange, and writes after it.
            ca.ca.crl_file.write_bytes(written)
            (ca.ca.cadir / staged).write_bytes(next(ca.quarantine.glob("*/to-sign.pem")).read_bytes())
        return result

    monkeypatch.setattr(live_files, "_exchange_names", interrupted)
    renew(ca)
    assert ca.ca.revoked_serials() == {7, 8}
    assert entries(ca.crl_file)[0][1:] == listed[0][1:]
    assert min(days_left(ca.ca.crl_file)) > 1800


def test_serial_that_the_server_takes_meanwhile_is_given_up(tmp_path):
    counter, listed = tmp_path / "serial", tmp_path / "inventory.txt"
    counter.write_text("00FF\n")
    listed.write_text("0x00FF 2026-01-01T00:00:00UTC 2031-01-01T00:00:00UTC /CN=uncounted\n")

    def sign(serial):
        if serial == 0x100:
            listed.write_text(listed.read_text() + "0x0100 2026-01-01T00:00:00UTC 2031-01-01T00:00:00UTC /CN=rival\n")
        return f"signed {serial}"

    assert live_files.with_next_serial(str(counter), str(listed), sign) == (0x101, "signed 257")
    assert counter.read_text() == "0102"


def refusing_new_files(host):
    """A reload command under which the server stops, and starts again only with the certificate that it has now."""
    (host.folder / "accepted.pem").write_bytes(host.cert_file.read_bytes())
    stop = reload_command(host).replace("reload-or-restart", "stop")
    return f"{stop}; cmp {host.cert_file} {host.folder}/accepted.pem && {reload_command(host)}"


def test_server_that_does_not_come_back_gets_its_old_files(ca, tmp_path):
    age(ca.ca, [ca], 20)
    ca.systemctl("start")
    before = ca.snapshot()
    problem, dummy = carry_out(diagnose(ca, puppet_server_reload_command=refusing_new_files(ca)).plan)
    assert "ended with status 1" in problem
    assert "runs with them again" in problem
    changed = {os.path.basename(path) for path, state in ca.snapshot().items() if before.get(path) != state}
    assert changed == {"serial", "inventory.txt"}
    assert agent_works(ca, tmp_path)


@thorough
def test_going_back_keeps_a_revocation_made_meanwhile(ca):
    age(ca.ca, [ca], 20)
    assert carry_out(diagnose(ca).plan, until=-1) == (None, None)
    revoke(ca.ca, 9)
    problem, dummy = carry_out(diagnose(ca, puppet_server_reload_command="false").plan)
    assert "does not start with them either" in problem
    assert (days_left(ca.bundle_file), ca.ca.revoked_serials()) == ([20, 20], {9})


@thorough
def test_command_that_reloads_nothing_is_found_out(ca):
    age(ca.ca, [ca], 20, ["ca"])
    ca.systemctl("start")
    problem, dummy = carry_out(diagnose(ca, puppet_server_reload_command="true", timeout=1).plan)
    assert "did not reopen port" in problem
    assert "runs with them again" in problem


@thorough
def test_run_that_is_killed_on_its_way_back_is_finished_by_the_next(ca, monkeypatch):
    def killed(*arguments):
        raise KeyboardInterrupt

    plan = diagnose(ca, renew_authority="server", puppet_server_reload_command="false").plan
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Renewal, "_revive", killed)
        carry_out(plan)
    renew(ca)
    assert len(ca.reloads()) == 1


def test_service_that_runs_with_an_outlived_certificate_is_reloaded(ca):
    current = ca.cert_file.read_bytes()
    age(ca.ca, [ca], 20, ["server"])
    ca.systemctl("start")
    ca.cert_file.write_bytes(current)
    before = ca.snapshot()
    renew(ca)
    assert (len(ca.reloads()), ca.snapshot()) == (1, before)
    assert not diagnose(ca).plan.goal


@pytest.mark.parametrize("revocation", ["false", pytest.param("chain", marks=thorough)])
def test_host_without_a_copy_of_the_crl_is_renewed(ca, revocation):
    age(ca.ca, [ca], 20, ["server"])
    with (ca.folder / "etc/puppet.conf").open("a") as config:
        config.write(f"certificate_revocation = {revocation}\n")
    ca.crl_file.unlink()
    renew(ca)
    assert days_left(ca.cert_file) == [1825]


def test_root_key_with_a_password_gets_advice_of_its_own(ca):
    locked = ca.ca.chain[1].key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(b"secret"))
    (ca.ca.cadir / "root_key.pem").write_bytes(locked)
    [finding] = diagnose(ca).findings
    assert (finding.code, "without a password" in finding.advice) == ("key_unusable", True)


def test_service_folder_that_is_closed_to_the_login_is_not_taken_for_none(due_ca, tmp_path, monkeypatch):
    with stand_ins.puppetdb(tmp_path, "database", due_ca.ca) as database:
        closed = str(database.folder / "puppetdb/conf.d")
        # The tests run as root, to whom no folder is closed.
        monkeypatch.setattr(os, "access", lambda path, mode: path != closed)
        [finding] = diagnose(database).findings
    assert (finding.code, closed in finding.message) == ("evidence_incomplete", True)


@thorough
@pytest.mark.parametrize("cut", range(1, 8))
def test_run_that_is_cut_short_is_finished_without_its_variables(ca, tmp_path, cut):
    ca.systemctl("start")
    old = ca.certificate
    plan = diagnose(ca, renew_authority="ca,crl,server", authority_days=7000).plan
    assert len(plan.steps) == 9
    assert carry_out(plan, until=cut) == (None, None)
    assert agent_works(ca, tmp_path)
    renew(ca)
    assert days_left(ca.bundle_file) == [7000, 7000]
    assert ca.certificate != old
    assert len(ca.reloads()) == 1
    assert not diagnose(ca).plan.goal


@thorough
def test_playbook_that_is_killed_while_the_server_is_down_is_finished_by_the_next(ca, tmp_path):
    age(ca.ca, [ca], 20)
    stopped = tmp_path / "stopped"
    variables = {"nodecert_puppet_server_reload_command": f": >{stopped}; /bin/sleep 600"}
    run = prepare("renew_authority", inventory(ca), scratch=tmp_path, variables=variables)
    with ThreadPoolExecutor() as pool:
        pool.submit(run.run)
        wait_until(stopped.exists, what="the reload")
        run.kill()
    renewed = ca.certificate
    second = run_playbook("renew_authority", inventory(ca), scratch=tmp_path)
    assert (second.returncode, second.steps("ca")) == (0, ["quarantine", "swap", "reload"]), second.output
    assert ca.certificate == renewed
    assert agent_works(ca, tmp_path)


def test_other_cas_and_text_in_a_file_stay_as_they_are(ca):
    age(ca.ca, [ca], 20, ["ca"])
    old = certificates(ca.bundle_file)
    foreign = b"# Of the other site, Z\xfcrich\n" + pki.pem(pki.Issuer.create("Other CA", days=(-9, 9)).certificate)
    for path in (ca.bundle_file, ca.ca.bundle_file):
        path.write_bytes(b"\xef\xbb\xbf# Ours\r\n" + path.read_bytes().replace(b"\n", b"\r\n") + foreign)
    renew(ca)
    for path in (ca.bundle_file, ca.ca.bundle_file):
        assert path.read_bytes().endswith(foreign)
        assert days_left(path) == [15 * 365, 15 * 365, 9]
        assert list(map(without_dates, certificates(path)[:2])) == list(map(without_dates, old))


@thorough
def test_standby_with_a_copy_of_the_ca_is_not_started_and_signs_nothing(ca, tmp_path):
    with (
        stand_ins.ca_host(tmp_path, "a-standby", ca.ca.chain) as standby,
        stand_ins.compiler(tmp_path, "compiler", ca.ca) as compiler,
    ):
        age(ca.ca, [ca, compiler], 20, ["server"])
        age(standby.ca, [standby], 20, ["server"])

        def holds(**variables):
            plans = [diagnose(host, ca, standby, **variables).plan for host in (ca, standby, compiler)]
            return [[hold.code for hold in plan.holds] for plan in plans]

        assert holds() == [["may_be_standby"]] * 3
        assert holds(delegate="ca") == [[], ["may_be_standby"], []]
        ca.systemctl("start")
        assert holds() == [[], ["may_be_standby"], []]


def test_compiler_is_held_without_its_ca_or_when_it_is_revoked(ca, tmp_path):
    with stand_ins.compiler(tmp_path, "compiler", ca.ca) as compiler:
        age(ca.ca, [compiler], 20, ["server"])
        [hold] = diagnose(compiler).plan.holds
        assert (hold.code, "with the CA host" in hold.message) == ("ca_key_missing", True)

        plan = diagnose(compiler, ca).plan
        revoke(ca.ca, compiler.certificate.serial_number)
        before = ca.snapshot()
        assert carry_out(plan)[1] == "revoked_on_purpose"
        assert ca.snapshot() == before


@thorough
def test_compiler_takes_no_name_from_another_key(ca, tmp_path):
    with stand_ins.compiler(tmp_path, "compiler", ca.ca) as compiler:
        age(ca.ca, [compiler], 20, ["server"])
        ca.ca.issue("compiler", pki.new_key())
        assert carry_out(diagnose(compiler, ca).plan)[1] == "name_in_use"


@thorough
def test_compiler_waits_for_a_ca_host_that_was_not_renewed(ca, tmp_path):
    with stand_ins.compiler(tmp_path, "compiler", ca.ca) as compiler:
        age(ca.ca, [ca, compiler], 20)
        assert carry_out(diagnose(compiler, ca).plan)[1] == "earlier_batch_failed"


@thorough
def test_puppetdb_takes_the_certificate_that_its_agent_has_renewed(ca, tmp_path):
    with stand_ins.puppetdb(tmp_path, "database", ca.ca) as database:
        current = database.cert_file.read_bytes()
        age(ca.ca, [database], 20, ["server"])
        database.cert_file.write_bytes(current)
        plan = renew(database, ca, puppetdb_reload_command=reload_command(database).replace("puppetserver", "puppetdb"))
        assert "renew_certificate" not in [step.step for step in plan.steps]
        assert (database.folder / "puppetdb/ssl/public.pem").read_bytes() == current


@thorough
def test_own_play_hears_of_the_renewal_through_the_topic(ca, tmp_path):
    age(ca.ca, [ca], 20, ["server"])
    web = Node(tmp_path, "web", ca.ca)
    role = {"name": "nodecert.enrolment.reenrol", "tasks_from": "renew_authority"}
    handler = {
        "ansible.builtin.debug": {"msg": "Foreman on {{ inventory_hostname }}"},
        "listen": "nodecert authority renewed",
    }
    play = {
        "hosts": "all",
        "gather_facts": False,
        "tasks": [{"ansible.builtin.import_role": role}],
        "handlers": [handler],
    }
    outcome = run_playbook([play], inventory(ca, web), scratch=tmp_path)
    assert outcome.returncode == 0, outcome.output
    assert ("Foreman on ca" in outcome.output, "Foreman on web" in outcome.output) == (True, False)


def test_run_without_any_authority_says_so_and_changes_nothing(due_ca, tmp_path):
    web = Node(tmp_path, "web", due_ca.ca)
    web.enrol()
    before = web.snapshot()
    outcome = run_playbook("renew_authority", inventory(web), scratch=tmp_path)
    assert outcome.returncode != 0
    assert "no Puppet CA, compiler, PuppetDB or kubeadm control plane on web" in outcome.output
    assert web.snapshot() == before
