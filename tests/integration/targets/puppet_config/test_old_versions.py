# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Stand-ins for a Puppet 3 master, made after the tagged source, and for old agents: Puppet 7 under their version."""

from __future__ import annotations

import http.client
import re
import ssl
from pathlib import Path
from types import SimpleNamespace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.node import Node, inventory
from lab.puppet.old_master import OldMaster, only_tls_1_0
from lab.puppet.stand_in import StandInCa

ROLE = x509.ObjectIdentifier(pki.TRUSTED_FACTS["pp_role"])
OLD_OPENSSL = """\
openssl_conf = init
[init]
ssl_conf = ssl
[ssl]
system_default = defaults
[defaults]
MinProtocol = TLSv1
CipherString = DEFAULT:@SECLEVEL=0
"""
FINDINGS = {
    "healthy3": [],
    "new3": ["not_enrolled"],
    "rebuilt3": ["ca_holds_other_key", "cert_key_mismatch"],
    "revoked3": ["cert_revoked"],
    "crl3": ["crl_unusable"],
}


def version_file(node, version):
    real = Path("/usr/lib/ruby/vendor_ruby/puppet/version.rb")
    (node.folder / "version.rb").write_text(
        re.sub("PUPPETVERSION = '.*'", f"PUPPETVERSION = '{version}'", real.read_text())
    )
    # The lab's cache of bytecode would bring the real one back.
    node.interpreter.write_text(re.sub(r".*RUBYOPT.*\n", "", node.interpreter.read_text()))
    return {str(real): node.folder / "version.rb"}


def puppet3_node(scratch, name, master):
    """Found in Puppet 3's own layout. The library that stands in for it has another ssldir, and a stricter OpenSSL."""
    node = Node(scratch, name, master)
    node.configure(ssldir=node.confdir / "ssl")
    node.config_file.write_text(
        f"[main]\ncertname = {name}\nserver = localhost\nmasterport = {master.port}\nkeylength = 2048\n"
        "ssldir = $confdir/ssl\n"
    )
    (node.folder / "openssl.cnf").write_text(OLD_OPENSSL)
    folders = {"/etc/puppet": node.confdir, "/var/lib/puppet": node.vardir}
    node.mount({**version_file(node, "3.8.7"), **folders, "/etc/ssl/openssl.cnf": node.folder / "openssl.cnf"})
    node.extra_variables.update(master.variables, nodecert_puppet_config="")
    return node


def enrol_as_puppet3(node):
    """Its trusted facts are bare text, with no DER around it."""
    request = (
        x509.CertificateSigningRequestBuilder()
        .subject_name(x509.Name([]))
        .add_extension(x509.UnrecognizedExtension(ROLE, b"web"), critical=False)
        .sign(node.replace_key(), hashes.SHA256())
    )
    node.trust()
    node.write(node.cert_file, pki.pem(node.ca.certify(node.name, request)))


def puppet5_node(scratch, name, ca):
    node = Node(scratch, name, ca)
    node.configure(serverport=None, masterport=ca.port)
    node.mount(version_file(node, "5.5.22"))
    node.extra_variables.update(ca.variables)
    return node


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("old")
    with (
        OldMaster(scratch / "master") as master,
        StandInCa(scratch / "two-tiers") as two_tiers,
    ):
        nodes = {name: puppet3_node(scratch, name, master) for name in FINDINGS if name.endswith("3")}
        for name in ("healthy3", "rebuilt3", "revoked3", "crl3"):
            enrol_as_puppet3(nodes[name])
        # An old agent with a new key caches the certificate that the master still holds.
        nodes["rebuilt3"].replace_key()
        master.write_crl([nodes["revoked3"].certificate.serial_number], days=pki.USUAL_LIFE)
        nodes["crl3"].crl_file.write_text("")
        nodes["two-tiers5"] = puppet5_node(scratch, "two-tiers5", two_tiers)
        nodes["two-tiers5"].enrol()
        old_serial = nodes["rebuilt3"].certificate.serial_number

        hosts, options = inventory(*nodes.values()), {"scratch": scratch}
        options["variables"] = {"nodecert_reenrol_revoked": ["revoked3"]}
        diagnosis = run_playbook("diagnose", hosts, **options)
        repair = run_playbook("repair", hosts, **options)
        yield SimpleNamespace(master=master, nodes=nodes, old_serial=old_serial, diagnosis=diagnosis, repair=repair)


def faults(outcome, name):
    """This master signs every certificate with SHA-1."""
    return [code for code in outcome.codes(name) if code != "cert_too_weak"]


@pytest.mark.parametrize("name", FINDINGS)
def test_old_node_gets_its_true_finding(fleet, name):
    assert faults(fleet.diagnosis, name) == FINDINGS[name]


def test_certificate_signed_with_sha1_is_only_a_warning_while_the_agent_works(fleet):
    assert fleet.diagnosis.codes("healthy3") == ["cert_too_weak"]
    assert fleet.diagnosis.report["hosts"]["healthy3"]["status"] == "warning"


def test_every_old_node_ends_without_a_fault(fleet):
    assert [name for name in FINDINGS if faults(fleet.repair, name)] == [], fleet.repair.output


def test_agent_that_reads_one_crl_is_told_the_setting_for_a_two_tier_ca_and_left_alone(fleet):
    entry = fleet.repair.report["hosts"]["two-tiers5"]
    assert (fleet.repair.codes("two-tiers5"), entry["plan"], entry["done"]) == (["crl_unusable"], [], [])
    assert any("certificate_revocation to leaf" in finding["advice"] for finding in entry["findings"])


@pytest.mark.parametrize("name", ["new3", "rebuilt3", "revoked3", "crl3"])
def test_master_accepts_the_repaired_node_over_tls_1_0(fleet, name):
    node = fleet.nodes[name]
    context = only_tls_1_0(ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    context.load_cert_chain(node.cert_file, node.key_file)
    context.load_verify_locations(node.bundle_file)
    context.load_verify_locations(node.crl_file)
    context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    connection = http.client.HTTPSConnection("localhost", fleet.master.port, context=context, timeout=60)
    connection.request("GET", f"/production/node/{name}", headers={"Accept": "pson"})
    assert connection.getresponse().status == 200
    connection.close()


def test_replaced_certificate_is_on_the_masters_crl(fleet):
    assert fleet.old_serial in fleet.master.revoked_serials()


def test_trusted_fact_stays_bare_text_for_a_master_that_would_misread_der(fleet):
    certificate = fleet.nodes["rebuilt3"].certificate
    assert certificate.serial_number != fleet.old_serial
    assert certificate.extensions.get_extension_for_oid(ROLE).value.value == b"web"
