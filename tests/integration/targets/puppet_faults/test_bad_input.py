# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Bad input gets a finding or an error that names the cause: no traceback, and no change."""

from __future__ import annotations

import json
import re

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import run_playbook
from lab.processes import free_port
from lab.puppet import listeners, pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import State


def file_with(node, content):
    path = node.folder / "given.pem"
    path.write_bytes(content)
    return path


def foreign_credential(node, site):
    key = pki.new_key()
    certificate = pki.new_chain()[0].issue("admin", key.public_key(), facts={"pp_cli_auth": "true"})
    return dict.fromkeys(["cert", "key"], file_with(node, pki.pem(certificate, key)))


# The wrong nodecert_puppet_ca_* values of a rebuilt node, and a pattern for the cause.
BAD_ACCESS = {
    "port-closed": (lambda node, site: {"url": f"https://localhost:{free_port()}"}, "refused"),
    "no-tls": (lambda node, site: {"url": f"https://localhost:{site.listen(listeners.speak_plain_http)}"}, "TLS"),
    "wrong-scheme": (lambda node, site: {"url": f"http://localhost:{site.ca.port}"}, "https://"),
    "port-in-words": (lambda node, site: {"url": "https://localhost:puppet"}, "localhost:puppet"),
    "name-not-in-certificate": (lambda node, site: {"url": f"https://127.0.0.1:{site.ca.port}"}, r"127\.0\.0\.1"),
    "bundle-missing": (lambda node, site: {"bundle": node.folder / "nowhere.pem"}, r"nowhere\.pem"),
    "bundle-empty": (lambda node, site: {"bundle": file_with(node, b"")}, r"given\.pem"),
    "certificate-is-a-folder": (lambda node, site: {"cert": node.home}, "/home"),
    "key-missing": (lambda node, site: {"key": node.folder / "nowhere.pem"}, r"nowhere\.pem"),
    "key-empty": (lambda node, site: {"key": file_with(node, b"")}, r"given\.pem"),
    "key-of-another": (lambda node, site: {"key": file_with(node, pki.pem(pki.new_key()))}, r"given\.pem"),
    "credential-of-another-ca": (foreign_credential, "credential|certificate"),
}


def folder_at(path):
    path.unlink()
    path.mkdir()
    return path


# What is wrong with an enrolled node, returning the path that the report must name.
BAD_FILES = {
    "config-is-a-folder": lambda node: folder_at(node.config_file),
    "bundle-is-a-folder": lambda node: folder_at(node.bundle_file),
    "crl-is-a-folder": lambda node: folder_at(node.crl_file),
}

BAD_OPTIONS = {
    "nodecert_agents": ["chef"],
    "nodecert_fail_on": "sometimes",
    "nodecert_fix_clock": "perhaps",
    "nodecert_max_reenrol": "many",
    "nodecert_batch": 0,
    "nodecert_puppet_ca_allows": ["everything"],
}


@pytest.fixture(scope="module")
def nodes(site):
    nodes = {name: site.broken(name, RECIPES["rebuilt"]) for name in BAD_ACCESS}
    for name, node in nodes.items():
        wrong = BAD_ACCESS[name][0](node, site)
        node.extra_variables.update({f"nodecert_puppet_ca_{option}": value for option, value in wrong.items()})
    return nodes


@pytest.fixture(scope="module")
def damaged(site):
    nodes = {name: site.enrolled(name) for name in BAD_FILES}
    return {name: (node, BAD_FILES[name](node)) for name, node in nodes.items()}


@pytest.fixture(scope="module")
def before(nodes, damaged):
    return {node.name: State.of(node) for node in [*nodes.values(), *(node for node, path in damaged.values())]}


@pytest.fixture(scope="module")
def outcome(site, nodes, damaged, before):
    hosts = site.inventory(*nodes.values(), *(node for node, path in damaged.values()))
    return run_playbook("repair", hosts, "-vvv", scratch=site.scratch, variables={"nodecert_max_reenrol": len(hosts)})


def test_run_fails_without_a_traceback(outcome):
    assert outcome.returncode != 0
    assert "Traceback" not in outcome.output, outcome.folder


@pytest.mark.parametrize("name", BAD_ACCESS)
def test_wrong_url_or_credential_holds_the_repair_and_names_the_cause(nodes, before, outcome, name):
    node = nodes[name]
    held = outcome.report["hosts"][node.name]["held"]
    code = "authority_unusable" if name in ("port-closed", "no-tls") else "ca_access_missing"
    assert [hold["code"] for hold in held] == [code], held
    assert re.search(BAD_ACCESS[name][1], held[0]["message"]), held
    assert State.of(node) == before[node.name]


@pytest.mark.parametrize("name", BAD_FILES)
def test_unreadable_file_is_named_and_costs_no_certificate(damaged, before, outcome, name):
    node, path = damaged[name]
    entry = outcome.report["hosts"][node.name]
    assert entry["status"] in ("unknown", "broken")
    assert str(path) in json.dumps(entry["findings"])
    assert State.of(node) == before[node.name]


@pytest.mark.parametrize("option", BAD_OPTIONS if THOROUGH else ["nodecert_max_reenrol"])
def test_unknown_option_value_is_named_and_nothing_changes(site, option):
    node = site.broken(option, RECIPES["rebuilt"])
    state = State.of(node)
    outcome = run_playbook(
        "repair", site.inventory(node), scratch=site.scratch, variables={option: BAD_OPTIONS[option]}
    )
    assert outcome.returncode != 0
    assert option in outcome.output
    assert "Traceback" not in outcome.output
    assert State.of(node) == state
