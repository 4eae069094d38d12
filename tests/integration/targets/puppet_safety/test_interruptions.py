# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The run, or the way to the CA, dies just before a step, and the real agent wakes. The unit tests cut every step."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import prepare, run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS
from lab.puppet.faults.state import State, run_agents
from lab.puppet.pauses import Pauses
from lab.puppet.proxy import Relay

PROXY_PASSWORD = "pr0xy-s3cret"
# Each is a node's name: what it needs, what dies, and before which step.
CUTS = ["renewal-run-swap", "leak-run-delete", "renewal-ca-sign"]
if THOROUGH:
    CUTS += ["renewal-run-request", "rebuilt-ca-sign"]
    CUTS += [f"renewal-run-{step}" for step in ("quarantine", "delete", "sign", "fetch", "prove")]
    CUTS += [f"leak-run-{step}" for step in ("revoke", "request", "sign", "fetch", "prove", "swap")]
    CUTS += ["rename-run-swap", "rename-run-revoke", "drift-run-sign", "rebuilt-ca-delete", "rebuilt-run-fetch"]
every_cut = pytest.mark.parametrize("cut", CUTS)


def prepared(site, cut):
    need = cut.split("-")[0]
    node = site.broken(cut, RECIPES[{"renewal": "certificate_expiring", "rebuilt": "rebuilt"}.get(need, "healthy")])
    # Now only the old certificate knows the trusted facts.
    (node.confdir / "csr_attributes.yaml").unlink()
    node.extra_variables.update(
        nodecert_renew_within=30, nodecert_puppet_settings={"http_proxy_password": PROXY_PASSWORD}
    )
    if need == "leak":
        node.extra_variables["nodecert_force_reenrol"] = [cut]
    elif need == "drift":
        node.enrol(facts={"pp_role": "db"})
        node.extra_variables.update(nodecert_fix_drift=True, nodecert_puppet_extensions=FACTS)
    elif need == "rename":
        node.configure(certname=f"new-{cut}")
        node.extra_variables.update(nodecert_name=node.certname, nodecert_previous_name=cut)
    return node


def repair_until(site, node):
    victim, step = node.name.split("-")[1:3]
    name = node.name if step == "revoke" else node.certname
    with Relay(site.ca.port) as relay:
        hosts = site.inventory(node)
        hosts[node.name]["nodecert_puppet_ca_url"] = f"https://localhost:{relay.port}"

        # The real server takes half a minute to start, so a relay dies in its place.
        def die():
            if victim == "run":
                run.kill()
            relay.down = True

        with Pauses({(name, step): die}) as pauses:
            run = prepare("repair", hosts, scratch=site.scratch, env=pauses.environment)
            return run.run()


@pytest.fixture(scope="module")
def story(site, ca):
    nodes = {cut: prepared(site, cut) for cut in CUTS}
    old = {cut: ca.certificate(cut) for cut in CUTS}
    before = {cut: State.of(node) for cut, node in nodes.items()}
    cut_short = {cut: repair_until(site, node) for cut, node in nodes.items()}
    # Over TLS 1.3, an agent that submits a request stalls for as long as its read may take.
    woken = run_agents(nodes.values(), "--http_read_timeout=3")
    room = {"nodecert_max_reenrol": len(CUTS), "nodecert_batch": len(CUTS)}
    rerun = run_playbook("repair", site.inventory(*nodes.values()), scratch=site.scratch, variables=room)
    return SimpleNamespace(
        nodes=nodes,
        old=old,
        before=before,
        cut_short=cut_short,
        woken=woken,
        rerun=rerun,
        agents=run_agents(nodes.values()),
    )


@every_cut
def test_run_that_is_cut_short_does_not_end_green(story, cut):
    assert story.cut_short[cut].returncode != 0


@pytest.mark.parametrize("cut", [cut for cut in CUTS if cut.startswith("renewal")])
def test_agent_works_in_the_middle_of_a_renewal(story, cut):
    assert story.woken[cut].works, story.woken[cut].output


@pytest.mark.parametrize("cut", [cut for cut in CUTS if "-ca-" in cut])
def test_run_that_loses_the_ca_reports_the_step_that_failed(story, cut):
    findings = story.cut_short[cut].report["hosts"][cut]["findings"]
    [message] = [each["message"] for each in findings if each["code"] == "repair_failed"]
    assert f"The step {cut.split('-')[-1]} failed" in message


@every_cut
def test_one_more_run_finishes_with_the_same_trusted_facts(story, ca, cut):
    assert story.rerun.report["hosts"][cut]["status"] == "healthy", story.rerun.report["hosts"][cut]
    assert story.agents[cut].works, story.agents[cut].output
    assert pki.trusted_facts(story.nodes[cut].certificate) == FACTS
    assert story.nodes[cut].certificate.public_key() != story.old[cut].public_key()
    assert (story.old[cut].serial_number in ca.revoked_serials()) != cut.startswith("renewal")


@every_cut
def test_no_key_or_other_file_is_lost(story, cut):
    assert story.before[cut].contents <= State.of(story.nodes[cut]).contents


def test_killed_run_leaves_no_proxy_password_on_the_controller(story):
    left = [path for path in (story.cut_short["renewal-run-swap"].folder / "tmp").rglob("*") if path.is_file()]
    assert [path for path in left if "nodecert" in path.parts]
    assert [path for path in left if PROXY_PASSWORD.encode() in path.read_bytes()] == []


@pytest.mark.thorough
@pytest.mark.parametrize("cut", ["drift-run-request-twice", "rename-run-sign-twice"])
def test_repair_that_is_cut_short_twice_needs_its_variables_only_the_first_time(site, ca, cut):
    node = prepared(site, cut)
    old = ca.certificate(cut)
    assert repair_until(site, node).returncode != 0
    for variable in ("nodecert_fix_drift", "nodecert_puppet_extensions", "nodecert_previous_name"):
        node.extra_variables.pop(variable, None)
    assert repair_until(site, node).returncode != 0

    rerun = run_playbook("repair", site.inventory(node), scratch=site.scratch)
    assert rerun.returncode == 0, rerun.output
    assert (pki.trusted_facts(node.certificate), node.run_agent().works) == (FACTS, True)
    assert old.serial_number in ca.revoked_serials()
