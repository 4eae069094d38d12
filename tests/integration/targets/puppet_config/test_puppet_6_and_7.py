# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Repairs where the proof or the daemon differ. Puppet 7.23 stands in for older releases, with their ways put back."""

from __future__ import annotations

import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from lab.playbooks import run_playbook
from lab.processes import Daemon, wait_until
from lab.puppet.faults import machines
from lab.puppet.faults.servers import classify
from lab.puppet.faults.site import Site, forget
from lab.puppet.node import RUBY_CACHE
from lab.puppet.stand_in import StandInCa

LIBRARY = Path("/usr/lib/ruby/vendor_ruby/puppet")
# Up to 7.16, the daemon loads its SSL files before it starts, and every run gets that context.
LOADS_ONCE = """
require 'puppet'
require 'puppet/agent'
require 'puppet/daemon'
Puppet::Agent.prepend(Module.new { def wait_for_certificates(*) = (@loaded ||= super) })
Puppet::Daemon.prepend(Module.new { def start = (agent.send(:wait_for_certificates, {}) && super) })
"""
# In 6.13 and 6.14, a request takes no `options`.
NO_OPTIONS = """
Puppet::HTTP::Client.prepend(Module.new { def get(url, headers: {}, params: {}, &block) = super })
"""


def pose_as(node, version, *, client=""):
    """Only Ansible's modules see these files. The lab's cache of bytecode would bring the real ones back."""
    texts = {
        "version.rb": re.sub(
            "PUPPETVERSION = '.*'", f"PUPPETVERSION = '{version}'", (LIBRARY / "version.rb").read_text()
        ),
        "http/client.rb": (LIBRARY / "http/client.rb").read_text() + client,
    }
    for name, text in texts.items():
        (node.folder / Path(name).name).write_text(text)
    node.interpreter.write_text(re.sub(r".*RUBYOPT.*\n", "", node.interpreter.read_text()))
    node.mount({str(LIBRARY / name): node.folder / Path(name).name for name in texts})


def start_old_daemon(node, site):
    pose_as(node, "7.16.0")
    (node.folder / "loads_once.rb").write_text(LOADS_ONCE)
    command = [word for word in node.agent_command("--no-daemonize", "--logdest=console") if word != "-t"]
    environment = {"RUBYOPT": f"{RUBY_CACHE['RUBYOPT']} -r{node.folder}/loads_once", "HOME": str(node.home)}
    daemon = Daemon(command, log=site.scratch / f"{node.name}.log", env=environment)
    site.callback(daemon.kill)
    return daemon


def catalogs_for(node):
    """The certificates with which the node has got a catalog."""
    return [call.client for call in node.ca.calls if call.path == f"/puppet/v3/catalog/{node.name}"]


def await_idle(node):
    lock = node.vardir / "state" / "agent_catalog_run.lock"
    wait_until(lambda: catalogs_for(node) and not lock.exists(), what=f"a run of {node.name}")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("six-and-seven")
    with StandInCa(scratch / "ca") as ca, Site(scratch, ca) as site:
        names = ("reissued", "changed-by-hand", "puppet-613", "unclassified", "encrypted")
        nodes = {name: site.enrolled(name) for name in names}
        daemons = {name: start_old_daemon(nodes[name], site) for name in names[:2]}
        pose_as(nodes["puppet-613"], "6.13.0", client=NO_OPTIONS)
        nodes["puppet-613"].key_file.unlink()
        classify(site.move_to_stand_in(nodes["unclassified"]), needs_only_facts=True)
        forget(nodes["unclassified"])
        machines.key_encrypted_and_no_openssl.build(nodes["encrypted"], site)
        for name in daemons:
            await_idle(nodes[name])

        ca.revoke("changed-by-hand")
        nodes["changed-by-hand"].enrol(facts={"pp_role": "web"})
        daemons["changed-by-hand"].process.send_signal(signal.SIGUSR1)
        log = daemons["changed-by-hand"].log
        wait_until(lambda: "certificate revoked" in log.read_text(), what="the daemon to fail with its old certificate")
        await_idle(nodes["changed-by-hand"])

        old = {name: nodes[name].certificate for name in ("reissued", "changed-by-hand", "encrypted")}
        variables = {"nodecert_force_reenrol": ["reissued", "encrypted"]}
        repair = run_playbook("repair", site.inventory(*nodes.values()), scratch=scratch, variables=variables)
        yield SimpleNamespace(nodes=nodes, old=old, repair=repair, hosts=repair.report["hosts"])


def test_repair_succeeds(fleet):
    assert fleet.repair.returncode == 0, fleet.repair.output


@pytest.mark.parametrize("name", ["reissued", "changed-by-hand"])
def test_old_daemon_gets_its_catalog_with_the_certificate_that_is_in_its_files(fleet, name):
    node = fleet.nodes[name]
    wait_until(lambda: node.certificate in catalogs_for(node), what="the daemon to use the new certificate", timeout=60)
    assert fleet.hosts[name]["status"] == "healthy"


def test_daemon_that_kept_an_old_certificate_is_named_and_only_restarted(fleet):
    errors = [each["code"] for each in fleet.hosts["changed-by-hand"]["findings_before"] if each["severity"] == "error"]
    assert errors == ["serves_old_cert"]
    assert fleet.nodes["changed-by-hand"].certificate == fleet.old["changed-by-hand"]


@pytest.mark.parametrize("name", ["puppet-613", "unclassified", "encrypted"])
def test_new_certificate_is_proved_and_installed(fleet, name):
    assert "swap" in fleet.repair.steps(name), fleet.hosts[name]
    assert fleet.nodes[name].run_agent().works
