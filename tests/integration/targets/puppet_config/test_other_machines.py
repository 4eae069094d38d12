# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nodes whose Python, resolver, time source or Ruby is not this machine's."""

from __future__ import annotations

import subprocess
from types import SimpleNamespace

import pytest
from lab.chrony import Chrony, DomainController
from lab.playbooks import ROOT, run_playbook
from lab.processes import wait_until
from lab.puppet import pki
from lab.puppet.node import Node, inventory
from lab.puppet.stand_in import StandInCa

pytestmark = pytest.mark.thorough

LAG = 1800


def under_a_second_intermediate(node):
    """Before 3.10, Python sees only the first certificate that a server sends."""
    second, key = pki.Issuer.create("Second", parent=node.ca.chain[1]), pki.new_key()
    chain = pki.pem(second.issue("localhost", key.public_key()), second.certificate, key)
    (node.ca.folder / "server.pem").write_bytes(chain)
    node.configure(certificate_revocation="false")
    node.enrol()
    oldest = ROOT / ".tools/python-3.8/bin/python"
    node.interpreter.write_text(node.interpreter.read_text().replace("/usr/bin/python3", str(oldest)))


def named_by_facter(node):
    node.configure(certname=None)
    (node.folder / "resolv.conf").write_text("nameserver 127.0.0.1\nsearch .\n")
    (node.folder / "hosts").write_text("127.0.0.1 localhost\n")
    mounts = {f"/etc/{name}": node.folder / name for name in ("resolv.conf", "hosts")}
    node.mount(mounts, hostname="web1")


def with_ruby(node, script):
    node.enrol()
    (node.bin / "other-ruby").write_text(f"#!/bin/sh\n{script}\n")
    (node.bin / "other-ruby").chmod(0o755)
    node.mount({"/usr/bin/ruby": node.bin / "other-ruby"})
    node.extra_variables["nodecert_timeout"] = 1


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("machines")
    with (
        StandInCa(scratch / "ca") as ca,
        StandInCa(scratch / "second") as second,
        DomainController() as source,
        Chrony(source_port=source.port, slow_by=LAG) as chrony,
    ):
        nodes = {name: Node(scratch, name, ca) for name in ("web1", "hangs", "floods", "slow")}
        nodes["old-python"] = Node(scratch, "old-python", second)
        under_a_second_intermediate(nodes["old-python"])
        named_by_facter(nodes["web1"])
        with_ruby(nodes["hangs"], "exec /bin/sleep 3600")
        with_ruby(nodes["floods"], "exec /usr/bin/yes")
        nodes["slow"].enrol()
        nodes["slow"].clock.offset = -LAG
        chrony.install_chronyc(nodes["slow"].bin)
        wait_until(lambda: ",377," in chrony.ask("-c", "sources"), what="chronyd's samples")
        variables = {**ca.variables, "nodecert_fix_clock": True}
        outcome = run_playbook("repair", inventory(*nodes.values()), scratch=scratch, variables=variables)
        yield SimpleNamespace(nodes=nodes, outcome=outcome, hosts=outcome.report["hosts"], ca=ca)


def test_old_python_does_not_take_a_second_intermediate_for_another_ca(fleet):
    assert fleet.nodes["old-python"].run_agent().works
    assert fleet.hosts["old-python"]["status"] == "healthy", fleet.hosts["old-python"]["findings"]


def test_name_that_facter_gives_is_the_one_that_is_judged_and_nothing_is_signed(fleet):
    node, entry = fleet.nodes["web1"], fleet.hosts["web1"]
    ask = ["puppet", "config", "print", "certname", f"--config={node.config_file}"]
    own = subprocess.check_output([node.interpreter, "-c", f"import subprocess; subprocess.run({ask})"], text=True)
    assert entry["identities"][0]["name"] == own.strip() == "web1."
    assert "search ." in str(entry["findings"] + entry["held"])
    assert (entry["done"], fleet.ca.certificate("web1."), fleet.ca.certificate("web1")) == ([], None, None)


@pytest.mark.parametrize(("name", "words"), [("hangs", "gave none within"), ("floods", "limit of 4 MiB")])
def test_agent_that_hangs_or_floods_is_unknown(fleet, name, words):
    assert (fleet.hosts[name]["status"], words in str(fleet.hosts[name]["findings"])) == ("unknown", True)


def test_clock_is_stepped_where_chrony_distrusts_its_source(fleet):
    assert (fleet.outcome.steps("slow"), abs(fleet.nodes["slow"].clock.offset) < 10) == (["set_clock"], True)
    assert "distrusts its source" in str(fleet.hosts["slow"]["findings_before"])
