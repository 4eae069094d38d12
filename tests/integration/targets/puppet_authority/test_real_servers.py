# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The real Puppet Server and PuppetDB are renewed, and real agents judge."""

from __future__ import annotations

import contextlib
import hashlib
import http.client
import re
import shutil
import ssl
import threading
import time
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from lab.playbooks import complaints, run_playbook
from lab.puppet import pki
from lab.puppet.infrastructure import real, stand_ins
from lab.puppet.infrastructure.ageing import age
from lab.puppet.infrastructure.checks import certificates, days_left, entries, inventory, inventory_line, without_dates
from lab.puppet.node import Node
from lab.puppet.packaged.machine import PUPPET_8
from lab.puppet.packaged.node import PackagedNode

thorough = pytest.mark.thorough
SERVERS = {7: real.server7, 8: real.server8}


def new_agent(version, scratch, name, ca):
    return Node(scratch, name, ca) if version == 7 else PackagedNode(scratch, name, ca, PUPPET_8)


def enrol_at_server(node):
    """Only the server's own certificates name their CA by its serial."""
    node.submit_request()
    node.ca.sign(node.certname)
    node.write(node.cert_file, pki.pem(node.ca.certificate(node.certname)))
    node.request_file.unlink()


def administer_as(host):
    host.ca.admin_cert_file, host.ca.admin_key_file = host.cert_file, host.key_file


@pytest.fixture(scope="module", params=[7, pytest.param(8, marks=thorough)], ids="server{}".format)
def ended(request, tmp_path_factory, follow):
    """Everything ended yesterday, and the server is down. The operator has only the old bundle."""
    scratch = tmp_path_factory.mktemp("ended")
    with SERVERS[request.param](scratch) as host:
        ca = host.ca
        web, banned = (new_agent(request.param, scratch, name, ca) for name in ("web", "banned"))
        web.enrol()
        revoked = ca.chain[0].crl([banned.enrol().serial_number])
        ca.crl_file.write_bytes(pki.pem(revoked, pki.load_crls(ca.crl_file.read_bytes())[1]))
        age(ca, [host], -1)
        for node in (web, banned):
            node.trust()
        web.configure(ca_fingerprint=hashlib.sha256(ca.bundle_file.read_bytes()).hexdigest())
        old_bundle = shutil.copy(ca.bundle_file, scratch / "old-bundle.pem")
        site = SimpleNamespace(host=host, ca=ca, web=web, banned=banned, old_cas=certificates(ca.bundle_file))
        site.old_server, site.old_entries = host.certificate, entries(ca.crl_file)

        hosts = inventory(host, web, banned)
        site.diagnosis = run_playbook("diagnose", inventory(web), scratch=scratch)
        site.renewal = follow(re.search("  Next: (.*)", site.diagnosis.output)[1], hosts, scratch)
        assert site.renewal.returncode == 0, site.renewal.output
        variables = {
            "nodecert_puppet_ca_url": ca.url,
            "nodecert_puppet_ca_bundle": old_bundle,
            "nodecert_max_reenrol": 0,
        }
        site.repair = run_playbook("repair", hosts, scratch=scratch, variables=variables)
        yield site


def test_fleet_comes_back_with_two_commands(ended):
    assert ended.repair.failed == {"banned"}, ended.repair.output
    assert complaints(ended.renewal.output + ended.repair.output) == []
    run = ended.web.run_agent()
    assert run.works, run.output


def test_only_the_cas_dates_change(ended):
    renewed = certificates(ended.ca.bundle_file)
    assert list(map(without_dates, renewed)) == list(map(without_dates, ended.old_cas))
    assert min(days_left(ended.ca.bundle_file)) >= 15 * 365 - 2
    assert without_dates(ended.host.certificate)[1:] == without_dates(ended.old_server)[1:]


def test_every_crl_is_renewed_with_its_entries(ended):
    paths = list(ended.ca.cadir.glob("*_crl.pem"))
    assert {path.name for path in paths} == {"ca_crl.pem", "infra_crl.pem"}
    assert min(days for path in paths for days in days_left(path)) > 4 * 365
    assert entries(ended.ca.crl_file) == ended.old_entries


def test_each_renewal_is_in_the_record_of_changes(ended):
    def fingerprints(lines, side):
        return {line[side]["fingerprint"] for line in lines}

    def of(certs):
        return {cert.fingerprint(hashes.SHA256()).hex() for cert in certs}

    cas, servers = ended.renewal.recorded("extend_ca"), ended.renewal.recorded("renew_certificate")
    assert fingerprints(cas, "old") == of(ended.old_cas)
    assert fingerprints(cas, "new") == of(certificates(ended.ca.bundle_file))
    assert fingerprints(servers, "old") == of([ended.old_server])
    assert fingerprints(servers, "new") == of([ended.host.certificate])
    crls = {line["details"]["path"].rpartition("/")[2] for line in ended.renewal.recorded("renew_crl")}
    assert crls >= {"ca_crl.pem", "infra_crl.pem"}


def test_revoked_node_stays_out(ended):
    assert "revoked_on_purpose" in ended.repair.holds("banned")
    # Even with the new bundle, and with no CRL of its own to stop it.
    ended.banned.trust()
    run = ended.banned.run_agent("--certificate_revocation=false")
    assert not run.works
    assert "alert certificate" in run.output


def test_stale_pin_is_reported_with_its_new_value(ended):
    [finding] = [each for each in ended.repair.report["hosts"]["web"]["findings"] if each["severity"] != "info"]
    assert (finding["code"], finding["severity"]) == ("ca_pin_mismatch", "warning")
    ended.web.configure(ca_fingerprint=re.search("ca_fingerprint = ([0-9a-f]+)", finding["advice"])[1])
    ended.web.bundle_file.unlink()
    assert ended.web.run_agent().works


@pytest.fixture(scope="module", params=[7, 8], ids="server{}".format)
def ending(request, tmp_path_factory):
    """Everything ends in 20 days, and an agent runs without a pause. Server 8 also has a compiler."""
    scratch, version = tmp_path_factory.mktemp("ending"), request.param
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(SERVERS[version](scratch))
        ca = host.ca
        hosts = [host, *([stack.enter_context(real.compiler8(scratch, "compiler", ca))] if version == 8 else [])]
        age(ca, hosts, 20)
        for each in hosts:
            each.systemctl("start")
        administer_as(host)
        web, banned, late = (new_agent(version, scratch, name, ca) for name in ("web", "banned", "late"))
        for node in (web, banned):
            enrol_at_server(node)
        ca.revoke("banned")
        site = SimpleNamespace(hosts=hosts, ca=ca, web=web, banned=banned, late=late, scratch=scratch, runs=[])
        site.old = [each.certificate for each in hosts]
        done = threading.Event()

        def keep_running():
            while not done.is_set():
                began = time.time()
                site.runs.append((began, web.run_agent(), time.time()))

        runner = threading.Thread(target=keep_running)
        runner.start()
        try:
            site.renewal = run_playbook("renew_authority", inventory(*hosts), scratch=scratch)
        finally:
            done.set()
            runner.join()
        assert site.renewal.returncode == 0, site.renewal.output
        yield site


@thorough
def test_no_agent_run_is_lost_but_during_the_reload(ending):
    [(down, up)] = ending.hosts[0].reloads()
    outside = [(began > up, run) for began, run, end in ending.runs if end < down or began > up]
    assert {is_after for is_after, run in outside} == {False, True}
    assert [run.output for is_after, run in outside if not run.works] == []
    assert days_left(ending.web.bundle_file) == [20, 20]


@thorough
def test_every_server_presents_its_renewed_certificate_to_a_real_agent(ending):
    for host, old in zip(ending.hosts, ending.old, strict=True):
        served = x509.load_pem_x509_certificate(ssl.get_server_certificate(("127.0.0.1", host.port)).encode())
        assert served == host.certificate == ending.ca.certificate(host.certname)
        assert without_dates(served)[1:] == without_dates(old)[1:]
        assert min(*days_left(host.cert_file), *days_left(host.bundle_file), *days_left(host.crl_file)) > 4 * 365
        flags = (f"--serverport={host.port}", f"--ca_port={ending.ca.port}")
        assert ending.web.run_agent(*flags).works
        assert not ending.banned.run_agent(*flags).works


@thorough
def test_server_goes_on_counting_and_revoking(ending):
    enrol_at_server(ending.late)
    assert ending.late.certificate.serial_number == ending.hosts[-1].certificate.serial_number + 1
    lines = (ending.ca.cadir / "inventory.txt").read_text().splitlines()
    assert set(map(inventory_line, ending.hosts)) < set(lines)
    assert len({line.split()[0] for line in lines}) == len(lines)
    ending.ca.revoke("late")
    assert ending.ca.revoked_serials() == {node.certificate.serial_number for node in (ending.banned, ending.late)}


@thorough
def test_repair_hands_out_bundle_and_crl_through_the_ca_host(ending):
    hosts = inventory(*ending.hosts, ending.web)
    revoked = ending.ca.revoked_serials()
    repair = run_playbook("repair", hosts, scratch=ending.scratch, variables={"nodecert_delegate": "ca"})
    assert repair.returncode == 0, repair.output
    assert min(*days_left(ending.web.bundle_file), *days_left(ending.web.crl_file)) > 4 * 365
    assert ending.ca.revoked_serials() == revoked
    assert ending.web.run_agent().works


@thorough
def test_puppetdb_gets_its_copies_and_serves_them(tmp_path):
    with stand_ins.ca_host(tmp_path, "ca") as ca, real.puppetdb(tmp_path, "database", ca.ca) as database:
        age(ca.ca, [ca, database], -1)
        database.systemctl("start", "puppetdb")
        renewal = run_playbook("renew_authority", inventory(ca, database), scratch=tmp_path)
        assert renewal.returncode == 0, renewal.output
        assert len(database.reloads("puppetdb")) == 1

        context = ssl.create_default_context(cafile=ca.bundle_file)
        context.load_cert_chain(ca.cert_file, ca.key_file)
        with contextlib.closing(http.client.HTTPSConnection("localhost", database.port, context=context)) as client:
            client.request("GET", "/pdb/query/v4/nodes")
            answer = client.getresponse()
            assert (answer.status, answer.read().split()) == (200, [b"[]"])
