# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""When the probe may answer without starting the agent's Ruby, and when it may not."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.script import ruby_script
from lab.modules import run_module
from lab.puppet import pki
from lab.puppet.faults.servers import ANY_KEY
from lab.puppet.faults.site import Site, run_well
from lab.puppet.stand_in import StandInCa


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("quick")
    with StandInCa(scratch / "ca") as ca, Site(scratch, ca) as site:
        yield site


@pytest.fixture(scope="module")
def node(site):
    node = site.enrolled("quick")
    run_well(node)
    return node


def examine(node, **options):
    arguments = {"agents": ["puppet"], "puppet_config": str(node.config_file), "script": ruby_script()}
    return run_module("posix_examine", {**arguments, **options}, python=node.interpreter)["evidence"]["puppet"]


def test_node_that_is_as_at_its_last_good_run_costs_one_connection_and_no_ruby(site, node, monkeypatch):
    connections, make_context = [], site.ca.tls_context
    monkeypatch.setattr(site.ca, "tls_context", lambda: connections.append(None) or make_context())
    evidence = examine(node)
    assert ("agent" in evidence, evidence["proof"], len(connections)) == (False, 200, 1)


def test_quick_answer_says_what_the_agents_ruby_says(node):
    quick, full = examine(node), examine(node, ask_agent="always")
    for evidence in (quick, full):
        del evidence["uptime"], evidence["last_run_age"], evidence["authority"]["time"]
        # Only the library knows which folders a run would still have to make, and which modes to set.
        evidence["config"]["written_paths"] = evidence["config"]["written_paths"][:4]
    del full["config"]["wrong_modes"]
    settings = full["config"]["settings"]
    full["config"]["settings"] = {name: settings[name] for name in quick["config"]["settings"]}
    assert set(full) - set(quick) == {"agent", "digests", "extension_requests"}
    assert quick == {name: full[name] for name in quick}


def test_node_without_a_usable_ruby_has_the_quick_answer_and_else_its_files(site):
    node = site.enrolled("no-ruby")
    run_well(node)
    node.mount({"/usr/bin/ruby": Path("/bin/false")})
    assert examine(node)["proof"] == 200
    node.replace_key()
    evidence = examine(node)
    assert (evidence["agent"]["state"], evidence["proof"]) == ("no_answer", None)
    assert (evidence["cert"]["state"], evidence["key"]["state"]) == ("present", "present")


def test_agent_is_asked_once_its_disk_is_read_only(tmp_path, site, node):
    with Site(tmp_path, site.ca) as mounts:
        mounts.make_read_only(node.vardir)
        evidence = examine(node)
    assert ("agent" in evidence, len(evidence["unwritable"])) == (True, 1)


def test_agent_is_asked_once_a_folder_with_a_wrong_mode_is_read_only_by_itself(tmp_path, site, node):
    folder = node.ssldir / "public_keys"
    folder.chmod(0o700)
    with Site(tmp_path, site.ca) as mounts:
        mounts.callback(folder.chmod, 0o755)
        mounts.make_read_only(folder)
        assert [each["path"] for each in examine(node)["unwritable"]] == [str(folder)]


def test_agent_is_asked_once_the_server_denies_catalogs(site, node, monkeypatch):
    monkeypatch.setattr(site.ca, "intercept", lambda call: (403, "Forbidden") if "/catalog/" in call.path else None)
    evidence = examine(node)
    assert (evidence["proof"], evidence["agent"]["state"], evidence["agent"]["status"]) == (200, "fails", 403)


def test_agent_is_asked_once_the_server_has_a_weak_key(site, node):
    site.ca.ciphers = ANY_KEY
    site.ca.serve_with(pki.new_key(1024))
    try:
        evidence = examine(node)
    finally:
        site.ca.serve_with()
    assert (evidence["proof"], evidence["agent"]["state"]) == (200, "fails")


def test_agent_is_asked_once_a_folder_is_a_dead_link(node):
    link = node.vardir / "run"
    aside = link.rename(node.folder / "run-aside")
    link.symlink_to(node.folder / "volume")
    try:
        assert "agent" in examine(node)
    finally:
        link.unlink()
        aside.rename(link)


def test_agent_is_asked_once_it_has_new_routes(node):
    routes = node.confdir / "routes.yaml"
    routes.write_text("")
    try:
        assert "routes.yaml, which stops every run" in examine(node)["config"]["problem"]
    finally:
        routes.unlink()


@pytest.mark.parametrize(("setting", "path"), [("prerun_command", "hook"), ("graphdir", "graphs")])
def test_agent_is_asked_once_what_a_setting_names_is_gone(site, setting, path):
    node = site.enrolled(setting)
    volume = node.folder / "volume"
    volume.mkdir()
    (volume / "hook").symlink_to("/bin/true")
    node.configure(**{setting: volume / path})
    run_well(node)
    shutil.rmtree(volume)
    assert examine(node)["config"]["problem"].startswith(setting)
