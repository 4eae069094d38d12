# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A node and the CA host, both behind a real sshd and an unprivileged login."""

from __future__ import annotations

import pytest
from lab.playbooks import run_playbook
from lab.puppet.faults import RECIPES
from lab.puppet.faults.state import State
from lab.sshd import Sshd


@pytest.fixture(scope="module")
def hosts(site, ca):
    as_ca_host = ["sh", "-c", 'mount --bind "$0" /etc/puppet && exec "$@"', ca.config_file.parent]
    with Sshd(site.scratch / "ca-sshd", wrapper=as_ca_host) as ca_host, Sshd(site.scratch / "sshd") as sshd:
        nodes = {name: site.broken(name, RECIPES["key_replaced"]) for name in ("remote", "beyond-the-limit")}
        variables = {name: {**sshd.variables(), **node.variables} for name, node in nodes.items()}
        for each in variables.values():
            del each["ansible_connection"]
        yield nodes, {**variables, "ca-host": ca_host.variables()}


def test_delegate_on_the_ca_host_needs_no_other_setting_with_become_and_a_limit(site, ca, hosts):
    nodes, inventory = hosts
    before = {name: State.of(node) for name, node in nodes.items()}
    flags = ["--become", "--limit=remote", "-e", "nodecert_delegate=ca-host"]
    outcome = run_playbook("repair", inventory, *flags, scratch=site.scratch)

    assert (outcome.returncode, list(outcome.report["hosts"])) == (0, ["remote"]), outcome.output
    after = State.of(nodes["remote"])
    assert before["remote"].record.serial_number in ca.revoked_serials()
    assert all(after.files[path][:3] == entry[:3] for path, entry in before["remote"].files.items())
    assert nodes["remote"].run_agent().works
    assert State.of(nodes["beyond-the-limit"]) == before["beyond-the-limit"]


def test_fact_cache_on_the_ca_host_shows_a_twin_beyond_the_inventory(site, ca, hosts):
    twin, clone = site.enrolled("twin-elsewhere"), site.broken("its-clone", RECIPES["never_enrolled"])
    assert twin.run_agent().works
    clone.configure(certname=twin.name)
    inventory = {clone.name: {**clone.variables, "nodecert_name": twin.name}, "ca-host": hosts[1]["ca-host"]}
    flags = ["--become", "--limit=its-clone", "-e", "nodecert_delegate=ca-host"]
    outcome = run_playbook("repair", inventory, *flags, scratch=site.scratch)
    assert outcome.holds(clone.name) == ["name_in_use"], outcome.output
    assert not State.of(twin).record_revoked


@pytest.mark.thorough
def test_delegate_that_cannot_be_reached_holds_the_repair_and_the_report_is_written(site, hosts):
    nodes, inventory = hosts
    before = State.of(nodes["beyond-the-limit"])
    inventory = {**inventory, "ca-host": {**inventory["ca-host"], "ansible_port": 1}}
    flags = ["--become", "--limit=beyond-the-limit", "-e", "nodecert_delegate=ca-host"]
    outcome = run_playbook("repair", inventory, *flags, scratch=site.scratch)

    [hold] = outcome.report["hosts"]["beyond-the-limit"]["held"]
    assert hold["code"] == "authority_unusable"
    assert "refused" in hold["message"]
    assert State.of(nodes["beyond-the-limit"]) == before
