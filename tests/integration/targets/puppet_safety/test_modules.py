# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The public modules alone in a play: the examples of their documentation, and what they return."""

from __future__ import annotations

import ast
import json
import re

import pytest
import yaml
from lab.playbooks import ROOT, run_playbook
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import State

pytestmark = pytest.mark.thorough

READING = ["enrolment_info", "clock_sync_info", "key_match_info", "csr_state_info", "handshake_info", "puppet_ca_info"]


def examples(module, places):
    """A module's examples, with the lab's places for those of the documentation."""
    tree = ast.parse((ROOT / "plugins/modules" / f"{module}.py").read_text())
    [text] = [
        each.value.value for each in tree.body if isinstance(each, ast.Assign) and each.targets[0].id == "EXAMPLES"
    ]
    for pattern, place in places.items():
        text = re.sub(pattern, str(place), text)
    # The lab's local nodes are root already.
    return [{**task, "become": False} for task in yaml.safe_load(text)]


def places_at(ca):
    return {
        "https://puppet.example.com:8140": ca.url,
        "/etc/nodecert/ca.pem": ca.bundle_file,
        "/etc/nodecert/admin.pem": ca.admin_cert_file,
        "/etc/nodecert/admin.key": ca.admin_key_file,
    }


def run_tasks(site, nodes, tasks, *flags):
    """Each host's registered values. A failed assertion of an example does not end the host's play."""
    names = sorted({task["register"] for task in tasks if "register" in task})
    values = "{{ {" + ", ".join(f"'{name}': {name}" for name in names) + "} | to_json }}"
    keep = {"copy": {"dest": f"{site.scratch}/{{{{ inventory_hostname }}}}.json", "content": values, "mode": "600"}}
    play = {
        "hosts": "all",
        "gather_facts": False,
        "tasks": [*({"ignore_errors": "ansible.builtin.assert" in task, **task} for task in tasks), keep],
    }
    outcome = run_playbook([play], site.inventory(*nodes), *flags, scratch=site.scratch)
    assert outcome.returncode == 0, outcome.output
    return {node.name: json.loads((site.scratch / f"{node.name}.json").read_text()) for node in nodes}


@pytest.fixture(scope="module")
def read(site, ca):
    names = ["healthy", "key_replaced", "slow_with_fresh_crl", "server_hangs_up", "other_request_pending"]
    nodes = [site.broken(f"alone-{name}", RECIPES[name]) for name in names]
    pair = {"/etc/ssl/certs/web.pem": nodes[0].cert_file, "/etc/ssl/private/web.key": nodes[1].key_file}
    results = run_tasks(site, nodes, [task for name in READING for task in examples(name, {**places_at(ca), **pair})])
    return dict(zip(names, results.values(), strict=True))


def test_enrolment_info_names_the_cause(read):
    assert read["healthy"]["enrolment"]["status"] == "healthy"
    codes = [each["code"] for each in read["key_replaced"]["enrolment"]["findings"] if each["severity"] == "error"]
    assert codes == ["ca_holds_other_key", "cert_key_mismatch"]


def test_clock_sync_info_measures_against_the_authority_and_else_the_controller(read):
    slow, cut_off = read["slow_with_fresh_crl"]["clock"], read["server_hangs_up"]["clock"]
    assert (slow["reference"], cut_off["reference"]) == ("authority", "controller")
    assert (slow["in_sync"], cut_off["in_sync"]) == (False, True)
    assert abs(slow["offset_seconds"] + 600) <= slow["uncertainty_seconds"] + 0.1
    assert abs(cut_off["offset_seconds"]) <= cut_off["uncertainty_seconds"] + 0.1


def test_key_match_info_is_true_false_or_null(read):
    matches = [read[name]["agent_pair"]["match"] for name in ("healthy", "key_replaced", "other_request_pending")]
    assert matches == [True, False, None]
    assert read["healthy"]["web_pair"]["match"] is False


def test_csr_state_info_says_whose_key_the_record_carries(read):
    states = [(each["record"]["state"], each["record"]["key_matches"]) for each in read.values()]
    assert states == [("signed", True), ("signed", False), ("signed", True), ("unknown", None), ("requested", False)]


def test_handshake_info_gives_the_stage(read):
    healthy, cut_off = read["healthy"]["handshake"], read["server_hangs_up"]["handshake"]
    assert (healthy["ok"], healthy["stage"], healthy["handshakes"][0]["protocol"]) == (True, "complete", "TLSv1.3")
    assert (cut_off["ok"], cut_off["stage"]) == (False, "tls_hello")


def test_puppet_ca_info_lists_the_ca(read):
    states = {each["name"]: each["state"] for each in read["healthy"]["ca"]["certificates"]}
    assert (states["alone-healthy"], states["alone-other-request-pending"]) == ("signed", "requested")


def test_puppet_ca_certificate_changes_only_the_expected_record_and_only_once(site, ca):
    node = site.broken("by-hand", RECIPES["own_request_pending"])
    read_key, sign = examples("puppet_ca_certificate", places_at(ca))
    module = "nodecert.enrolment.puppet_ca_certificate"

    def variant(register, arguments, **keywords):
        return {**sign, module: {**sign[module], **arguments}, "register": register, **keywords}

    tasks = [
        read_key,
        variant("stranger", {"key_sha256": "0" * 64}, ignore_errors=True),
        variant("checked", {}, check_mode=True),
        *(variant(name, {}) for name in ("signed", "signed_again")),
        variant("removed", {"state": "absent"}),
        variant("removed_again", {"state": "absent", "key_sha256": None}),
    ]
    results = run_tasks(site, [node], tasks)[node.name]
    assert "Nothing was changed" in results["stranger"]["msg"]
    assert [
        (results[task["register"]]["previous_state"], results[task["register"]]["changed"]) for task in tasks[2:]
    ] == [
        ("requested", True),
        ("requested", True),
        ("signed", False),
        ("signed", True),
        ("absent", False),
    ]
    assert int(results["signed"]["serial"], 16) in ca.revoked_serials()


def test_quarantine_restore_undoes_a_repair_and_keeps_what_it_replaces(site):
    node = site.broken("undone", RECIPES["bundle_ends_sooner"], RECIPES["certificate_missing"])
    before = State.of(node)
    repair = run_playbook("repair", site.inventory(node), scratch=site.scratch)
    repaired = State.of(node)
    [folder] = {step["quarantine"] for step in repair.report["hosts"]["undone"]["done"] if "quarantine" in step}

    [task] = examples("quarantine_restore", {r"/etc/puppetlabs/\S+": folder})
    results = run_tasks(site, [node], [{**task, "register": name} for name in ("first", "second")])[node.name]

    after = State.of(node)
    assert results["first"]["restored"] == sorted([str(node.bundle_file), str(node.cert_file)])
    assert not results["second"]["changed"]
    assert {path: entry for path, entry in after.files.items() if "quarantine" not in path} == before.files
    assert repaired.contents <= after.contents
