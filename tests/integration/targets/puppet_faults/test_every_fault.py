# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every recipe is a host of one inventory: diagnosed, checked, repaired, released from its hold and repaired again.

Only the recipes that the selected tests name are built, so `-k rebuilt` is quick.
"""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass

import pytest
from lab.breadth import sample
from lab.playbooks import Outcome, complaints, run_playbook
from lab.puppet import pki
from lab.puppet.faults import SAMPLE as RECIPES
from lab.puppet.faults.holds import OTHER_KEY
from lab.puppet.faults.recipe import ANY, End
from lab.puppet.faults.site import PASSWORD
from lab.puppet.faults.state import State, run_agents

WHOLE_FLEET = {"nodecert_max_reenrol": len(RECIPES), "nodecert_batch": len(RECIPES)}
# Check mode and a second repair cost as much as the first, so `make test` gives them one recipe for each kind of end.
TWICE = sample(RECIPES, lambda each: (each.end, each.hold is None))
RUNS = ["diagnosed", "checked", "repaired", "released", "repeated"]


def recipes(condition=lambda recipe: True):
    return pytest.mark.parametrize("recipe", list(filter(condition, RECIPES.values())), ids=lambda recipe: recipe.name)


def ending(*ends):
    return recipes(lambda recipe: recipe.end in ends)


def is_run_twice(recipe):
    return recipe.name in TWICE


def of_twice(nodes):
    return [node for name, node in nodes.items() if name in TWICE] or list(nodes.values())


healed = recipes(lambda recipe: recipe.end != End.UNTOUCHED)


@dataclass
class Run:
    outcome: Outcome
    before: dict[str, State]
    after: dict[str, State]
    revoked: set[int]

    def entry(self, node):
        return self.outcome.report["hosts"][node.name]

    def left_alone(self, node):
        return self.before[node.name] == self.after[node.name]


def play(site, nodes, playbook, *flags, credential=True):
    everyone = [*nodes, *site.companions.values()]
    before, serials = {node.name: State.of(node) for node in everyone}, site.ca.revoked_serials()
    hosts = site.inventory(*nodes, credential=credential)
    outcome = run_playbook(playbook, hosts, *flags, scratch=site.scratch, variables=WHOLE_FLEET)
    print(f"{playbook} ran in {outcome.folder}")
    return Run(outcome, before, {node.name: State.of(node) for node in everyone}, site.ca.revoked_serials() - serials)


@pytest.fixture(scope="module")
def nodes(site, request):
    items = [item for item in request.session.items if item.module is request.module and hasattr(item, "callspec")]
    selected = {item.callspec.params["recipe"].name for item in items if "recipe" in item.callspec.params}
    return {name: site.broken(name, recipe) for name, recipe in RECIPES.items() if name in selected or not selected}


@pytest.fixture
def node(nodes, recipe):
    return nodes[recipe.name]


@pytest.fixture(scope="module")
def diagnosed(site, nodes):
    return play(site, nodes.values(), "diagnose", "-vvvv", credential=False)


@pytest.fixture(scope="module")
def checked(site, nodes, diagnosed):
    return play(site, of_twice(nodes), "repair", "--check", "--diff", "-vvvv")


@pytest.fixture(scope="module")
def repaired(site, nodes, checked):
    return play(site, nodes.values(), "repair", "--diff", "-vvvv")


@pytest.fixture(scope="module")
def released(site, nodes, repaired):
    waiting = {name: node for name, node in nodes.items() if RECIPES[name].lift}
    for name, node in waiting.items():
        RECIPES[name].lift(node)
    return play(site, (waiting or nodes).values(), "repair", "--diff", "-vvvv")


@pytest.fixture(scope="module")
def repeated(site, nodes, released):
    for node in nodes.values():
        # To force is an order, not a state, so every run with it makes a new key.
        if node.extra_variables.get("nodecert_force_reenrol") and released.outcome.report["hosts"].get(node.name):
            del node.extra_variables["nodecert_force_reenrol"]
    return play(site, of_twice(nodes), "repair")


@pytest.fixture(scope="module")
def agents(nodes, repeated):
    return run_agents(node for name, node in nodes.items() if RECIPES[name].end != End.UNTOUCHED)


@pytest.fixture
def cure(recipe, repaired, released):
    """The run that should bring this recipe to its end."""
    return released if recipe.lift else repaired


@pytest.mark.parametrize(
    ("run", "recipe"),
    [*(("diagnosed", each) for each in RECIPES.values()), *(("checked", each) for each in TWICE.values())],
    ids=lambda value: getattr(value, "name", value),
)
def test_fault_gets_its_findings_and_no_look_alike(request, run, recipe, node):
    run = request.getfixturevalue(run)
    # No node of the lab has a time service; that finding has a test of its own.
    tolerated = {*recipe.also, "clock_not_synced"}
    assert set(run.outcome.codes(node.name)) - tolerated == set(recipe.findings), run.entry(node)["findings"]
    assert set(run.outcome.codes(node.name, "info")) - tolerated == set(recipe.notes) - tolerated
    assert set(recipe.notes) <= set(run.outcome.codes(node.name, "info", "warning"))
    assert recipe.expected_status in (ANY, run.entry(node)["status"]), run.entry(node)["findings"]


@recipes(lambda recipe: recipe.explains)
def test_finding_explains_itself(diagnosed, recipe, node):
    text = "\n".join(f"{finding['message']} {finding['advice']}" for finding in diagnosed.entry(node)["findings"])
    assert re.search(recipe.explains, text), text


@recipes(lambda recipe: recipe.name == "healthy")
def test_missing_time_service_is_only_a_note_while_the_clock_is_right(diagnosed, recipe, node):
    assert diagnosed.outcome.codes(node.name, "info") == ["clock_not_synced"]


@recipes(lambda recipe: "clock_skew" in recipe.findings and "handshake_failed" not in recipe.findings)
def test_clock_offset_is_measured_against_the_ca(diagnosed, recipe, node):
    [skew] = [finding for finding in diagnosed.entry(node)["findings"] if finding["code"] == "clock_skew"]
    assert skew["evidence"]["offset_seconds"] == pytest.approx(diagnosed.before[node.name].clock_offset, abs=5)


@recipes(lambda recipe: "handshake_failed" in recipe.findings)
def test_failed_handshake_names_the_stage_reached(diagnosed, recipe, node):
    [failure] = [finding for finding in diagnosed.entry(node)["findings"] if finding["code"] == "handshake_failed"]
    assert failure["evidence"]["stage"]


@recipes(lambda recipe: recipe.fleet)
def test_fault_of_the_ca_is_in_the_fleets_findings_once(diagnosed, recipe, node):
    fleet = diagnosed.outcome.report["fleet"]
    assert [finding["code"] for finding in fleet if node.name in finding["evidence"].get("hosts", ())] == list(
        recipe.fleet
    )


@recipes(lambda recipe: {"duplicate_name", "shared_key"} & set(recipe.findings))
def test_other_holder_of_an_identity_is_told_too_and_left_alone(site, diagnosed, repaired, released, recipe, node):
    peer = site.companions[node.name]
    assert set(diagnosed.outcome.codes(peer.name)) == {"duplicate_name", "shared_key"} & set(recipe.findings)
    assert diagnosed.before[peer.name] == released.after[peer.name]


@recipes()
def test_diagnosis_changes_nothing(diagnosed, recipe, node):
    assert diagnosed.left_alone(node)


@recipes(is_run_twice)
def test_check_mode_changes_nothing(checked, recipe, node):
    assert checked.left_alone(node)
    assert checked.outcome.steps(node.name) == []


@recipes(lambda recipe: recipe.hold != ANY)
def test_repair_is_held_for_the_right_reason(repaired, recipe, node):
    assert set(repaired.outcome.holds(node.name)) == {recipe.hold} - {None}, repaired.entry(node)["held"]


@recipes(lambda recipe: recipe.hold != ANY and is_run_twice(recipe))
def test_check_mode_shows_the_true_holds_and_plan(checked, repaired, recipe, node):
    expected = {recipe.hold} - {None}
    # Whether a running agent ends in time shows only by waiting for it.
    assert set(checked.outcome.holds(node.name)) == expected - {"agent_busy"}, checked.entry(node)["held"]
    if not recipe.hold:
        assert checked.outcome.steps(node.name, "plan") == repaired.outcome.steps(node.name)


@recipes(lambda recipe: recipe.end == End.UNTOUCHED or recipe.lift)
def test_repair_leaves_alone_what_it_cannot_or_may_not_cure(repaired, recipe, node):
    assert repaired.before[node.name] == repaired.after[node.name]
    assert repaired.outcome.steps(node.name) == []


@healed
def test_report_shows_the_state_that_the_repair_left(cure, recipe, node):
    assert cure.entry(node)["status"] == "healthy", cure.entry(node)
    assert cure.outcome.steps(node.name)


@healed
def test_real_agent_works_after_the_repair(agents, recipe, node):
    assert agents[node.name].works, agents[node.name].output


@ending(End.CLOCK_SET)
def test_setting_the_clock_touches_no_file(cure, recipe, node):
    before, after = cure.before[node.name], cure.after[node.name]
    assert abs(after.clock_offset) <= 10
    clocks = {"clock": None, node.clock.hwclock_calls.name: None}
    assert {**after.files, **clocks} == {**before.files, **clocks}
    assert (after.record, after.record_revoked) == (before.record, False)


@ending(End.MENDED)
def test_smallest_repair_keeps_the_key_and_the_record(cure, recipe, node):
    before, after = cure.before[node.name], cure.after[node.name]
    assert after.public_key == before.public_key
    assert before.record in (None, after.record)


@ending(End.REENROLLED)
def test_reenrolment_replaces_the_key_and_revokes_the_old_certificate(diagnosed, cure, recipe, node):
    before, after = cure.before[node.name], cure.after[node.name]
    assert after.public_key != before.public_key
    assert not before.record or before.record.serial_number in node.ca.revoked_serials()


@ending(End.RENEWED)
def test_renewal_replaces_the_key_and_revokes_nothing(cure, recipe, node):
    before, after = cure.before[node.name], cure.after[node.name]
    assert after.public_key != before.public_key
    assert before.record.serial_number not in node.ca.revoked_serials()


@recipes()
def test_recap_fails_exactly_the_hosts_at_fault(diagnosed, repaired, recipe, node):
    at_fault = ("broken", "unknown", "unreachable")
    assert (node.name in diagnosed.outcome.failed) == (diagnosed.entry(node)["status"] in at_fault)
    is_undone = repaired.entry(node)["status"] in at_fault or bool(repaired.outcome.holds(node.name))
    assert (node.name in repaired.outcome.failed) == is_undone


@healed
def test_report_keeps_what_was_wrong(cure, recipe, node):
    assert set(recipe.findings) - {"duplicate_name", "identity_renamed", OTHER_KEY} <= {
        each["code"] for each in cure.entry(node)["findings_before"]
    }


@recipes(lambda recipe: "cert_wrong_name" in recipe.findings)
def test_key_of_another_name_is_not_used_again(cure, recipe, node):
    assert cure.after[node.name].public_key != cure.before[node.name].public_key


@ending(End.MENDED, End.ENROLLED, End.RENEWED, End.REENROLLED)
def test_node_ends_with_the_cas_certificate_and_its_trusted_facts(cure, recipe, node):
    before, after = cure.before[node.name], cure.after[node.name]
    assert (after.record, after.request, after.record_revoked) == (node.certificate, None, False)
    if recipe.facts or before.record:
        assert pki.trusted_facts(after.record) == (recipe.facts or pki.trusted_facts(before.record))


@healed
def test_no_file_is_lost_and_owners_and_modes_are_kept(cure, recipe, node):
    before, after = cure.before[node.name], cure.after[node.name]
    assert before.contents <= after.contents
    kept = [path for path in before.files if path in after.files]
    assert {path: after.files[path][:3] for path in kept} == {path: before.files[path][:3] for path in kept}


@healed
def test_no_private_key_is_open_to_other_users(cure, recipe, node):
    keys = [path for path in node.folder.rglob("*.pem") if b"PRIVATE KEY" in path.read_bytes()]
    assert keys
    assert [path for path in keys if path.stat().st_mode & 0o007] == []


@recipes(is_run_twice)
def test_second_repair_changes_nothing(repeated, recipe, node):
    assert repeated.before[node.name] == repeated.after[node.name]
    assert repeated.outcome.steps(node.name) == []
    assert re.search(rf"^{node.name} +: ok=\d+ +changed=0 ", repeated.outcome.output, re.MULTILINE)


def test_nothing_is_revoked_but_the_certificates_that_were_replaced(site, nodes, repaired, released):
    replaced = [
        (released if RECIPES[name].lift else repaired).before[node.name]
        for name, node in nodes.items()
        if RECIPES[name].end == End.REENROLLED
    ]
    allowed = {state.record.serial_number for state in replaced if state.record}
    # A kept server has other users, so only this site's certificates count.
    paths = [path for path in site.scratch.rglob("certs/*.pem") if path.name != "ca.pem"]
    ours = {record.serial_number for path in paths if (record := site.ca.certificate(path.stem))}
    ours |= {state.record.serial_number for state in repaired.before.values() if state.record}
    assert (repaired.revoked | released.revoked) & ours <= allowed


@pytest.mark.parametrize("run", RUNS)
def test_run_has_no_traceback_and_no_warning(request, run):
    assert complaints(request.getfixturevalue(run).outcome.output) == []


@pytest.mark.parametrize("run", RUNS)
def test_no_private_key_or_challenge_password_is_in_any_output(request, site, repeated, run):
    folder = request.getfixturevalue(run).outcome.folder
    written = "".join(path.read_text() for path in [folder / "output.log", *folder.glob("nodecert-report/*")])
    files = [site.ca.admin_key_file, *(path for path in site.scratch.rglob("*.pem") if path.is_file())]
    # Some recipes put a Latin-1 comment before the key.
    texts = [path.read_text(encoding="latin-1") for path in files]
    keys = [text[text.index("PRIVATE KEY") :].splitlines() for text in texts if "PRIVATE KEY" in text]
    # The first lines of an RSA key hold its public modulus; an EC key begins with its secret.
    secrets = {lines[10 if len(lines) > 10 else 1] for lines in keys}
    # Inside a request's PEM the password may start at any of three offsets.
    secrets |= {PASSWORD, *(base64.b64encode(PASSWORD[shift:][:21].encode()).decode() for shift in range(3))}
    assert [secret for secret in {*secrets, "PRIVATE KEY-----"} if secret in written] == []
