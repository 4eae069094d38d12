# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One bare run on a whole inventory: a CA, a compiler, PuppetDB and an agent. The services are stand-ins."""

from __future__ import annotations

import contextlib
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from lab.playbooks import complaints, run_playbook
from lab.puppet import pki
from lab.puppet.infrastructure import stand_ins
from lab.puppet.infrastructure.ageing import age
from lab.puppet.infrastructure.checks import certificates, days_left, inventory, inventory_line, without_dates
from lab.puppet.node import Node
from lab.reports import validate

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Its CA has one tier and an EC key, and everything ends in 20 days."""
    scratch = tmp_path_factory.mktemp("site")
    with contextlib.ExitStack() as stack:
        chain = [pki.Issuer.create("Puppet CA: ca", key=ec.generate_private_key(ec.SECP384R1()))]
        ca = stack.enter_context(stand_ins.ca_host(scratch, "ca", chain))
        compiler = stack.enter_context(stand_ins.compiler(scratch, "compiler", ca.ca))
        database = stack.enter_context(stand_ins.puppetdb(scratch, "database", ca.ca))
        hosts = [ca, compiler, database]
        age(ca.ca, hosts, 20)
        ca.systemctl("start")
        compiler.systemctl("start")
        database.systemctl("start", "puppetdb")
        agent = Node(scratch, "web", ca.ca)
        agent.enrol()

        def run(*flags):
            return run_playbook("renew_authority", inventory(*hosts, agent), *flags, scratch=scratch)

        def snapshot():
            return [each.snapshot() for each in (*hosts, agent)]

        site = SimpleNamespace(ca=ca, compiler=compiler, database=database, hosts=hosts, agent=agent, run=run)
        site.old = {host.name: host.certificate for host in hosts}
        site.snapshot, site.before = snapshot, snapshot()
        site.dry = run("--check", "--diff")
        site.after_dry = snapshot()
        site.real = run()
        yield site


def test_dry_run_shows_old_and_new_dates_and_changes_nothing(site):
    assert (site.dry.returncode, site.after_dry) == (0, site.before), site.dry.output
    diff = [line for line in site.dry.output.splitlines() if line.startswith("+ ")]
    renewed = {"Extend the CA": certificates(site.ca.bundle_file)[0]}
    renewed.update({f"certificate of {host.certname},": host.certificate for host in site.hosts})
    for words, cert in renewed.items():
        [line] = [line for line in diff if words in line]
        assert f"ends {site.old['ca'].not_valid_after_utc:%Y-%m-%d}" in line
        assert f"then {cert.not_valid_after_utc:%Y-%m-%d}" in line


def test_run_is_green_and_leaves_the_agent_alone(site):
    assert (site.real.returncode, complaints(site.real.output)) == (0, []), site.real.output
    report = validate(site.real.report)
    assert {name: entry["status"] for name, entry in report["hosts"].items()} == dict.fromkeys(site.old, "healthy")
    [note] = report["fleet"]
    assert (note["code"], note["hosts"]) == ("not_an_authority", 1)
    assert site.agent.snapshot() == site.before[-1]
    assert "run the repair playbook" in site.real.output


def test_every_copy_is_renewed_and_keeps_its_access(site):
    for host, before in zip(site.hosts, site.before, strict=False):
        assert host.bundle_file.read_bytes() == site.ca.ca.bundle_file.read_bytes()
        assert days_left(host.bundle_file) == [15 * 365]
        assert days_left(host.crl_file) == [5 * 365 - 1]
        assert days_left(host.cert_file) == [5 * 365]
        assert without_dates(host.certificate)[1:] == without_dates(site.old[host.name])[1:]
        assert site.ca.ca.certificate(host.certname) == host.certificate
        assert all(copy.read_bytes() == original.read_bytes() for copy, original in host.copies.items())
        assert {path: access[:3] for path, access in host.snapshot().items()} == {
            path: access[:3] for path, access in before.items()
        }


def test_serials_are_counted_and_listed(site):
    cadir = site.ca.ca.cadir
    assert sorted(host.certificate.serial_number for host in site.hosts) == [2, 3, 4]
    assert (cadir / "serial").read_text() == "0005"
    assert sorted((cadir / "inventory.txt").read_text().splitlines()) == sorted(map(inventory_line, site.hosts))


def test_services_are_reloaded_one_at_a_time_and_the_ca_first(site):
    times = [*site.ca.reloads(), *sorted([*site.compiler.reloads(), *site.database.reloads("puppetdb")])]
    moments = [moment for reload in times for moment in reload]
    assert len(times) == 3
    assert moments == sorted(moments)


def test_old_files_are_in_the_quarantine_and_no_key_is_anywhere_else(site):
    for host in site.hosts:
        kept = [path.read_bytes() for path in host.quarantine.rglob("*") if path.is_file()]
        assert pki.pem(site.old[host.name]) in kept
        assert not any(b"PRIVATE KEY" in content for content in kept)
    assert "PRIVATE KEY" not in site.real.output + str(site.real.report)


def test_agent_with_the_old_bundle_works_with_the_compiler(site):
    assert days_left(site.agent.bundle_file) == [20]
    assert site.agent.run_agent(f"--serverport={site.compiler.port}").works


def test_second_run_changes_nothing_although_the_parts_are_named(site):
    before = site.snapshot()
    second = site.run("-e", "nodecert_renew_authority=ca,crl,server")
    assert second.returncode == 0, second.output
    assert site.snapshot() == before
    assert len(site.ca.reloads()) == 1
