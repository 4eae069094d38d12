# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The playbooks on a mixed inventory, through Ansible's own PowerShell wrapper, judged by the real agent."""

from __future__ import annotations

import base64
from types import SimpleNamespace

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import ROOT, complaints, run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS, PASSWORD
from lab.puppet.faults.state import State, run_agents
from lab.sshd import Sshd
from lab.windows import ssh
from lab.windows.node import WindowsNode

WAYS_IN = {
    "key_replaced": lambda host: host.over_ssh(ssh.DROPS_COMPRESSION),
    "certificate_expiring": lambda host: host.over_winrm(https=True),
}
if THOROUGH:
    WAYS_IN["bundle_cut"] = lambda host: host.over_ssh(ssh.POWERSHELL)
    WAYS_IN["slow_with_fresh_crl"] = lambda host: host.over_winrm()
STEPS = {
    "key_replaced": ["quarantine", "revoke", "delete", "request", "sign", "fetch", "prove", "swap", "install_trust"],
    "certificate_expiring": ["quarantine", "delete", "request", "sign", "fetch", "prove", "swap"],
    "bundle_cut": ["quarantine", "prove", "install_trust"],
    "slow_with_fresh_crl": ["set_clock"],
}
LINUX = "certificate_stale"
PATIENT = {"ANSIBLE_TIMEOUT": "120"}


@pytest.fixture(scope="module")
def fleet(site):
    nodes = {name: site.broken(f"mixed-{name}", RECIPES[name]) for name in (*WAYS_IN, LINUX)}
    hosts = {name: WindowsNode(nodes[name]) for name in WAYS_IN}
    servers = {name: site.enter_context(WAYS_IN[name](host)) for name, host in hosts.items()}
    inventory = {host.node.name: host.variables(servers[name]) for name, host in hosts.items()}
    # This login may read the agent's files only through sudo.
    sshd = site.enter_context(Sshd(site.scratch / "sshd"))
    config = {"nodecert_puppet_config": nodes[LINUX].config_file}
    inventory[nodes[LINUX].name] = {**sshd.variables(), **site.ca.variables, **config}

    def play(playbook, *flags):
        variables = {"nodecert_timeout": 60, "nodecert_fix_clock": True, "nodecert_renew_within": 30}
        flags = ("--become", "-vvvv", *flags)
        return run_playbook(playbook, inventory, *flags, scratch=site.scratch, variables=variables, env=PATIENT)

    before = {name: State.of(node) for name, node in nodes.items()}
    diagnosed = play("diagnose")
    between = {name: State.of(node) for name, node in nodes.items()}
    repaired = play("repair", "--diff")
    return SimpleNamespace(
        nodes=nodes, hosts=hosts, before=before, between=between, diagnosed=diagnosed, repaired=repaired
    )


@pytest.fixture(scope="module")
def agents(fleet):
    return run_agents(fleet.nodes.values())


everyone = pytest.mark.parametrize("name", [*WAYS_IN, LINUX])


@everyone
def test_diagnosis_names_the_fault_and_changes_nothing(fleet, name):
    found = set(fleet.diagnosed.codes(fleet.nodes[name].name)) - {"clock_not_synced"}
    assert found == set(RECIPES[name].findings), fleet.diagnosed.report["hosts"][fleet.nodes[name].name]
    assert fleet.between[name] == fleet.before[name]


@everyone
def test_real_agent_works_after_the_repair(fleet, agents, name):
    entry = fleet.repaired.report["hosts"][fleet.nodes[name].name]
    assert entry["status"] == "healthy", entry
    assert agents[fleet.nodes[name].name].works, agents[fleet.nodes[name].name].output


@pytest.mark.parametrize("name", WAYS_IN)
def test_each_repair_is_the_smallest(fleet, name):
    assert fleet.repaired.steps(fleet.nodes[name].name) == STEPS[name]


def test_reenrolled_node_has_a_new_key_and_its_old_trusted_facts(fleet):
    node, before = fleet.nodes["key_replaced"], fleet.before["key_replaced"]
    assert node.key.public_key() != before.public_key
    assert pki.trusted_facts(node.certificate) == FACTS
    assert before.record.serial_number in node.ca.revoked_serials()


@pytest.mark.parametrize("name", WAYS_IN)
def test_no_file_is_lost_and_the_service_runs(fleet, name):
    assert fleet.before[name].contents <= State.of(fleet.nodes[name]).contents
    assert fleet.hosts[name].state["services"]["puppet"] == "Running"


@pytest.mark.parametrize("name", WAYS_IN)
def test_host_has_one_event_for_its_repair(fleet, name):
    (event,) = (fleet.hosts[name].folder / "nodecert.events").read_text().splitlines()
    assert f'name="{fleet.nodes[name].name}"' in event
    assert "who=" in event


@pytest.mark.parametrize("run", ["diagnosed", "repaired"])
def test_no_secret_and_no_warning_is_in_any_output(fleet, run):
    folder = getattr(fleet, run).folder
    written = "".join(path.read_text() for path in [folder / "output.log", *folder.glob("nodecert-report/*")])
    texts = [path.read_text() for node in fleet.nodes.values() for path in node.folder.rglob("*.pem")]
    # The first lines of an RSA key hold its public modulus.
    secrets = {text.splitlines()[10] for text in texts if "PRIVATE KEY" in text}
    assert len(secrets) > len(fleet.nodes)
    secrets |= {PASSWORD, *(base64.b64encode(PASSWORD[shift:][:21].encode()).decode() for shift in range(3))}
    assert [secret for secret in {*secrets, "PRIVATE KEY-----"} if secret in written] == []
    assert complaints(written) == []


@pytest.mark.thorough
@pytest.mark.parametrize("core", ["2.16", "latest"])
def test_modules_run_under_their_usual_names_on_the_oldest_and_newest_core(site, new_host, core):
    host = new_host("certificate_stale")
    pair = {"cert": host.node.cert_file, "key": host.node.key_file}
    tasks = [
        {"nodecert.enrolment.enrolment_info": {"timeout": 60}, "register": "all"},
        {"nodecert.enrolment.key_match_info": pair, "register": "pair"},
        {"nodecert.enrolment.quarantine_restore": {"path": host.node.ssldir}, "register": "undo", "failed_when": False},
        {"assert": {"that": ["all.status == 'broken'", "pair.match == false"]}},
        {"assert": {"that": "'must belong to SYSTEM and Administrators' in undo.msg"}},
    ]
    play = {"hosts": "all", "gather_facts": False, "connection": "nodecert.enrolment.auto_ssh", "tasks": tasks}
    with host.over_ssh() as server:
        inventory, bin_dir = {host.node.name: server.variables()}, ROOT / f".tools/core-{core}/bin"
        outcome = run_playbook([play], inventory, scratch=site.scratch, env=PATIENT, bin_dir=bin_dir)
    assert outcome.returncode == 0, outcome.output


@pytest.mark.thorough
def test_target_for_a_real_host_passes_on_the_stand_in_and_leaves_nothing(site, new_host):
    host = new_host()
    target = ROOT / "tests/integration/targets/windows_host"
    plays = [{"import_playbook": target / "check.yml"}]
    before = host.node.snapshot()
    with host.over_ssh() as server:
        inventory = {"windows": {**host.variables(server), "nodecert_timeout": 60}}
        outcome = run_playbook(plays, inventory, scratch=site.scratch, env=PATIENT)
    assert outcome.returncode == 0, outcome.output
    assert "Expect a working identity" in outcome.output
    assert host.node.snapshot() == before
    assert [*host.folder.glob("ssh/temp/nodecert-*"), *site.ca.cadir.glob("*/nodecert-test-*")] == []
