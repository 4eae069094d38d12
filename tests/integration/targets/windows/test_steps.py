# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of a repair, one by one: ACLs, the service, the lease, a server that is not to be trusted, and bad luck."""

from __future__ import annotations

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.staging import agent_files
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from lab import obstacles
from lab.breadth import variants
from lab.processes import wait_until
from lab.puppet import pki
from lab.puppet.faults.site import PASSWORD
from lab.puppet.old_master import OldMaster
from lab.puppet.stand_in import StandInCa
from lab.windows.session import Session
from lab.windows.system import acls

ROLE = "1.3.6.1.4.1.34380.1.1.13"
AWKWARD_ROLE = "café \"a\" 'b' <c> $(d) %e% \\f"
NEW_KEY = {"identity": {"extensions": {ROLE: AWKWARD_ROLE}, "alt_names": []}}
SERVICE_ACCOUNT = "S-1-5-21-1-2-3-1104"
OWN_ACL = f"O:{SERVICE_ACCOUNT}G:SYD:P(A;;FA;;;SY)(A;;FR;;;{SERVICE_ACCOUNT})"
ENDED = (-365, -1)
PAIR, TRUST = ["hostprivkey", "hostcert"], ["localcacert", "hostcrl"]


class Repair:
    def __init__(self, powershell, host):
        self.powershell, self.host, self.node = powershell, host, host.node

        self.examine()

    def examine(self):
        self.evidence = self.powershell.probe(self.host, gather=[])["puppet"]
        return self.evidence

    def arguments(self, step, *, staged=None, **arguments):
        """`staged` has the settings of the step's files."""
        settings, bundle = self.evidence["config"]["settings"], self.node.ca.bundle_file.read_text()
        if staged is None:
            staged = {"quarantine": [*PAIR, *TRUST], "fetch": ["hostcert"]}.get(step, [])
        usual = {
            "settings": settings,
            "files": agent_files(staged, settings, bundle),
            "digests": self.evidence["digests"],
            "holder": "controller:1:first",
            "ca": {"host": "localhost", "port": self.node.ca.port},
            "bundle": bundle,
            **{"timeout": 60, "lock_timeout": 60, "max_lag": 65, "puppet_settings": {}, "needs_ruby": True, "keep": {}},
        }
        return {**usual, **arguments}

    def attempt(self, step, **arguments):
        return self.powershell.step(self.host, step, **self.arguments(step, **arguments))

    def take(self, step, **arguments):
        result = self.attempt(step, **arguments)
        assert not result["problem"]
        return result

    def refusal(self, step, **arguments):
        """The result of a step that must fail, and leave the agent's files as they were."""
        before, services = self.files(), self.host.state["services"]
        result = self.attempt(step, **arguments)
        assert result["problem"]
        assert (self.files(), self.host.state["services"]) == (before, services)
        return result

    def stage_pair(self, **arguments):
        folder = Path(self.take("quarantine", **NEW_KEY, **arguments)["quarantine"])
        key = pki.load_key((folder / "new-key.pem").read_bytes())
        self.take("fetch", certificate=pki.pem(self.node.ca.issue(self.node.certname, key)).decode())

    def new_pair(self, **arguments):
        self.stage_pair(**arguments)
        return self.take("swap", staged=PAIR)

    def files(self):
        return {path: path.read_bytes() for path in self.node.ssldir.rglob("*") if path.is_file()}


@pytest.fixture
def repair(powershell, new_host):
    return Repair(powershell, new_host())


def stored(result, original):
    folder = Path(result["quarantine"])
    entries = json.loads((folder / "manifest.json").read_text())["files"]
    return next(folder / entry["stored"] for entry in entries if entry["path"] == str(original))


def test_replaced_and_quarantined_files_keep_their_acl(repair):
    acls.write(repair.node.key_file, OWN_ACL)
    old_key, readers = repair.node.key_file.read_bytes(), acls.trustees(repair.node.cert_file)
    result = repair.new_pair()
    kept = stored(result, repair.node.key_file)
    assert kept.read_bytes() == old_key != repair.node.key_file.read_bytes()
    assert acls.read(kept) == acls.read(repair.node.key_file) == OWN_ACL
    # The certificate had only inherited its entries.
    assert acls.trustees(stored(result, repair.node.cert_file)) == readers == {"SY", "BA", "BU"}


def test_first_key_and_the_quarantine_are_closed_to_users(powershell, new_host):
    repair = Repair(powershell, new_host("rebuilt"))
    folder = Path(repair.new_pair()["quarantine"])
    for path in (repair.node.key_file, repair.node.key_file.parent, folder.parent, folder, folder / "request.pem"):
        assert acls.trustees(path) == {"SY", "BA"}, path
    assert "BU" in acls.trustees(repair.node.ssldir)


def test_request_has_the_vouched_facts_and_the_challenge_password(repair):
    before, result = repair.files(), repair.take("quarantine", **NEW_KEY)
    request = x509.load_pem_x509_csr(Path(result["quarantine"], "request.pem").read_bytes())
    assert request.public_key() == pki.load_key(Path(result["quarantine"], "new-key.pem").read_bytes()).public_key()
    assert repair.files() == before
    assert pki.trusted_facts(request) == {"pp_role": AWKWARD_ROLE}
    assert request.attributes.get_attribute_for_oid(x509.oid.AttributeOID.CHALLENGE_PASSWORD).value == PASSWORD.encode()
    assert PASSWORD not in json.dumps(result)
    assert result["request"] is None


def test_request_that_is_handed_over_has_no_challenge_password(repair):
    request = x509.load_pem_x509_csr(repair.take("quarantine", hand_over=True, **NEW_KEY)["request"].encode())
    assert PASSWORD.encode() not in request.tbs_certrequest_bytes


def test_goal_that_replaces_no_file_is_noted_without_ruby(repair):
    (repair.host.installation / "puppet/bin/ruby.exe").unlink()
    repair.take("quarantine", staged=[], needs_ruby=False, goal={"goal": "retire"})
    (manifest,) = repair.node.quarantine.glob("*/manifest.json")
    assert json.loads(manifest.read_text())["goal"] == {"goal": "retire"}


def test_step_that_nothing_knows_fails(repair):
    repair.take("quarantine")
    assert "has no step polish" in repair.refusal("polish")["problem"]


def test_new_node_with_an_ec_key_enrols_and_a_repeated_request_does_no_harm(powershell, new_host):
    host = new_host("never_enrolled")
    node = host.node
    node.configure(key_type="ec")
    repair = Repair(powershell, host)
    repair.take("quarantine", identity={"extensions": {}, "alt_names": []})
    repair.take("request")
    repair.take("request")
    node.ca.sign(node.certname)
    repair.take("fetch", certificate=pki.pem(node.ca.certificate(node.certname)).decode())
    repair.take("prove", staged=[*PAIR, *TRUST])
    assert repair.files() == {}
    repair.take("swap", staged=PAIR)
    repair.take("install_trust", staged=TRUST, is_last=True)
    assert isinstance(node.key, ec.EllipticCurvePrivateKey)
    assert not any(repair.examine()["quarantine"].values())
    assert node.run_agent().works


class MasterWithModernTls(OldMaster):
    """The lab's Ruby has an OpenSSL that speaks no TLS 1.0."""

    tls_context = StandInCa.tls_context


@pytest.mark.thorough
def test_puppet_3_master_gets_its_request_with_bare_facts(powershell, site, repair):
    node = repair.node
    node.ca = site.enter_context(MasterWithModernTls(site.scratch / "old-master"))
    node.configure(serverport=node.ca.port)
    repair.examine()
    repair.take("quarantine", identity={"extensions": {ROLE: "web"}, "alt_names": []})
    repair.take("request")
    request = node.ca.request(node.certname)
    assert request.extensions.get_extension_for_oid(x509.ObjectIdentifier(ROLE)).value.value == b"web"
    # Such a master shows its CRL only to its own nodes.
    node.enrol()
    assert powershell.probe(repair.host, timeout=60)["puppet"]["authority"]["crl"]["state"] == "present"


def test_cut_repair_shows_what_it_has_kept_to_the_next_probe_which_can_take_up_its_key(repair):
    before, ticket = repair.evidence["cert"]["certificates"], {"serial": "1a", "time": 1, "signature": "00"}
    goal = {"goal": "rename", "names": ["old"], "details": {"facts": {"pp_role": "web"}, "serials": []}}
    keep = {"previous-certificate.pem": repair.node.cert_file.read_text(), "ticket.json": json.dumps(ticket)}
    staged = repair.take("quarantine", keep=keep, goal=goal, **NEW_KEY)
    key_file = f"{staged['quarantine']}/new-key.pem"
    assert repair.examine()["quarantine"] == {
        "holder": "controller:1:first",
        "unfinished": staged["quarantine"],
        "certificates": before,
        "staged_keys": {staged["key_sha256"]: key_file},
        "tickets": [ticket],
        "goals": [goal],
        "replaced": [],
    }
    # A later step writes the manifest anew.
    repair.take("swap", staged=["hostprivkey"])
    assert repair.examine()["quarantine"]["goals"] == [goal]
    second = {"holder": "controller:2:second", "supersedes": "controller:1:first"}
    repair.take("quarantine", staged_key=key_file, **second)
    repair.take("swap", staged=["hostprivkey"], **second)
    assert repair.node.key_file.read_bytes() == Path(key_file).read_bytes()
    assert repair.examine()["quarantine"]["unfinished"]
    repair.take("finish", is_last=True, **second)
    left = repair.examine()["quarantine"]
    assert (left["goals"], left["replaced"]) == ([], before)


def test_restore_puts_back_files_and_acls_once(powershell, repair):
    acls.write(repair.node.key_file, OWN_ACL)
    before, security = repair.files(), {path: acls.read(path) for path in repair.files()}
    folder = repair.new_pair()["quarantine"]
    # The manifest now has the key twice.
    repair.new_pair(digests={})
    repair.take("release")
    acls.write(repair.node.key_file, "O:BAG:SYD:P(A;;FA;;;BA)")
    repaired = repair.files()

    predicted = powershell.run("win_quarantine_restore", repair.host, path=folder, _ansible_check_mode=True)
    assert (predicted["changed"], repair.files()) == (True, repaired)
    result = powershell.run("win_quarantine_restore", repair.host, path=folder)
    assert result["restored"] == predicted["restored"] == [str(repair.node.cert_file), str(repair.node.key_file)]
    assert repair.files() == before
    assert {path: acls.read(path) for path in before} == security
    assert stored(result, repair.node.key_file).read_bytes() == repaired[repair.node.key_file]
    assert not powershell.run("win_quarantine_restore", repair.host, path=folder)["changed"]


@pytest.mark.thorough
def test_restore_puts_no_revoked_certificate_back(powershell, repair):
    folder = repair.new_pair()["quarantine"]
    repair.take("release")
    manifest = repair.node.quarantine / folder / "manifest.json"
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "finished": False, "goal": {"revokes": True}}))
    repaired = repair.files()
    assert (
        "has revoked the old certificate" in powershell.run("win_quarantine_restore", repair.host, path=folder)["msg"]
    )
    assert repair.files() == repaired


def test_agent_is_kept_out_by_its_own_lock_and_its_service_is_left_alone(repair):
    lock = repair.node.vardir / "state/agent_catalog_run.lock"
    lock.write_text("4194303")
    repair.new_pair()
    assert (lock.exists(), repair.host.state["changes"]) == (False, [])


@pytest.mark.thorough
def test_pause_that_release_0_1_0_left_is_reported_and_then_ended(powershell, repair):
    repair.take("quarantine")
    (repair.node.quarantine / "service-paused").write_text("puppet")
    repair.host.configure(services={"puppet": "Paused"})
    assert powershell.probe(repair.host, gather=[])["puppet"]["disabled"] == "the service puppet is paused"
    repair.take("quarantine")
    assert repair.host.state["services"] == {"puppet": "Running"}


def test_running_agent_holds_the_repair(site, repair):
    (repair.node.vardir / "state/agent_catalog_run.lock").write_text(str(site.keep_running("ruby", "-e", "sleep")))
    assert repair.refusal("quarantine", lock_timeout=1, **NEW_KEY)["hold"] == "agent_busy"


@pytest.mark.parametrize(
    "change", variants([lambda node: node.replace_key(), lambda node: node.configure(certname="other")])
)
def test_changed_key_or_configuration_holds_the_repair(repair, change):
    change(repair.node)
    assert repair.refusal("quarantine", **NEW_KEY)["hold"] == "plan_changed"


@pytest.mark.thorough
def test_two_repairs_do_not_interleave(repair):
    second = {"holder": "controller:2:second"}
    repair.take("quarantine")
    assert repair.refusal("quarantine", **second, **NEW_KEY)["hold"] == "agent_busy"
    repair.take("quarantine", **second, supersedes="controller:1:first")
    assert "taken over" in repair.refusal("install_trust", staged=TRUST)["problem"]


def test_certificate_for_another_key_fails_the_proof(site, repair):
    repair.take("quarantine")
    other = pki.pem(site.ca.chain[0].issue(repair.node.certname, pki.new_key().public_key())).decode()
    repair.take("fetch", certificate=other)
    assert "does not match its private key" in repair.refusal("prove", staged=["hostcert"])["problem"]


def test_crl_from_the_nodes_far_future_is_not_installed(powershell, new_host):
    repair = Repair(powershell, new_host("slow_with_old_crl"))
    repair.node.ca.revoke(new_host().node.certname)
    repair.node.clock.offset = -600
    repair.take("quarantine")
    assert "Fix the clock first" in repair.refusal("prove", staged=["hostcrl"])["problem"]


@pytest.mark.parametrize(
    ("options", "objection"),
    variants(
        [
            ({}, "certificate verify failed"),
            ({"server_name": "other.example"}, "does not match"),
            ({"server_days": ENDED}, "has expired"),
        ]
    ),
)
def test_server_must_verify_against_the_operators_bundle(site, repair, options, objection):
    ca = site.move_to_stand_in(repair.node, **options)
    repair.examine()
    bundle = (ca if options else site.ca).bundle_file.read_text()
    assert objection in repair.refusal("quarantine", bundle=bundle, **NEW_KEY)["problem"]
    assert ca.calls == []


def test_ca_that_fails_stops_the_repair_before_any_change(site, repair):
    site.move_to_stand_in(repair.node).intercept = lambda call: (500, "Internal Server Error")
    repair.examine()
    assert "is no use as a CA" in repair.refusal("quarantine", **NEW_KEY)["problem"]


def test_proof_fails_for_another_names_certificate(powershell, new_host):
    repair = Repair(powershell, new_host("image_holds_another_identity"))
    repair.take("quarantine")
    assert "Error 403" in repair.refusal("prove")["problem"]


@pytest.mark.parametrize("planted", variants(["private_keys", "certs/ca.pem", "../nodecert-quarantine"]))
def test_link_is_not_followed(repair, tmp_path, planted):
    link = repair.node.ssldir / planted
    target = link.rename(tmp_path / "target") if link.exists() else tmp_path
    link.symlink_to(target)
    before = sorted(tmp_path.rglob("*"))
    assert "is a link or junction" in repair.refusal("quarantine", **NEW_KEY)["problem"]
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("sddl", variants(["O:BAG:SYD:AI", f"O:{SERVICE_ACCOUNT}G:SYD:P(A;OICI;FA;;;BA)"]))
def test_quarantine_that_a_user_may_change_is_not_used(repair, sddl):
    repair.node.quarantine.mkdir()
    acls.write(repair.node.quarantine, sddl)
    assert "must belong to SYSTEM and Administrators" in repair.refusal("quarantine", **NEW_KEY)["problem"]


def test_login_that_is_no_administrator_is_told_so(repair):
    repair.host.configure(administrator=False)
    before = sorted(repair.node.folder.rglob("*"))
    assert "takes an administrator" in repair.refusal("quarantine", **NEW_KEY)["problem"]
    assert sorted(repair.node.folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("obstacle", "words"),
    variants(
        [
            (lambda node: obstacles.flagged(node.cert_file, "i"), "Cannot replace"),
            (lambda node: obstacles.small_disk(node.cert_file.parent, spare=4096), "Cannot write in"),
            (lambda node: obstacles.read_only(node.cert_file.parent), "Cannot write in"),
            (lambda node: obstacles.mounted(node.crl_file), "Cannot replace"),
        ],
        quick=2,
    ),
)
def test_obstacle_holds_the_repair_before_any_change(repair, obstacle, words):
    with obstacle(repair.node):
        result = repair.refusal("quarantine", **NEW_KEY)
        assert repair.node.run_agent().works
    assert (result["hold"], words in result["problem"]) == ("rehearsal_failed", True), result
    assert [path.name for path in repair.node.quarantine.iterdir()] == ["step.lock"]


def test_obstacle_that_comes_after_the_rehearsal_has_the_key_put_back(repair):
    repair.stage_pair()
    with obstacles.flagged(repair.node.cert_file, "i"):
        assert "Cannot replace" in repair.refusal("swap", staged=PAIR)["problem"]
        assert repair.node.run_agent().works


def test_swap_that_is_killed_between_key_and_certificate_is_undone(repair):
    node, host, key = repair.node, repair.host, repair.node.key_file.read_bytes()
    repair.stage_pair()
    steps = [{"id": 1, "step": "swap", "arguments": repair.arguments("swap", staged=PAIR)}]
    # The swap tries a file that resists for some seconds, which is the time for the kill.
    with (
        obstacles.mounted(node.cert_file),
        Session(host.folder, env=host.env, wrapper=host.wrapper) as session,
        ThreadPoolExecutor() as pool,
    ):
        swap = pool.submit(session.module, "win_node_steps", host.env, steps=steps, script="")
        wait_until(lambda: node.key_file.read_bytes() != key, what="the new key", timeout=60)
        session.kill()
        assert swap.exception()
        wait_until(lambda: node.key_file.read_bytes() == key, what="the old key")
    assert node.run_agent().works
