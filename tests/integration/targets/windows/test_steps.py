# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps of a repair, one by one: ACLs, the service, the lease, a server that is not to be trusted, and bad luck."""

from __future__ import annotations

import contextlib
import json
import subprocess
from pathlib import Path

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.request_script import REQUEST_SCRIPT
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from lab.puppet import pki
from lab.puppet.faults.site import PASSWORD
from lab.puppet.old_master import OldMaster
from lab.puppet.stand_in import StandInCa
from lab.windows.system import acls

ROLE = "1.3.6.1.4.1.34380.1.1.13"
AWKWARD_ROLE = "café \"a\" 'b' <c> $(d) %e% \\f"
NEW_KEY = {"identity": {"extensions": {ROLE: AWKWARD_ROLE}, "alt_names": []}}
SERVICE_ACCOUNT = "S-1-5-21-1-2-3-1104"
OWN_ACL = f"O:{SERVICE_ACCOUNT}G:SYD:P(A;;FA;;;SY)(A;;FR;;;{SERVICE_ACCOUNT})"
ENDED = (-365, -1)


class Repair:
    def __init__(self, powershell, host):
        self.powershell, self.host, self.node = powershell, host, host.node

    def attempt(self, step, **arguments):
        route = {"host": "localhost", "port": self.node.ca.port}
        usual = {"name": self.node.certname, "holder": "controller:1:first", "ca": route, "server": route}
        usual.update(bundle=self.node.ca.bundle_file.read_text(), request_script=REQUEST_SCRIPT, timeout=60)
        if step == "quarantine" and "expected" not in arguments:
            usual["expected"] = self.expected()
        return self.powershell.run("win_puppet_agent_step", self.host, step=step, **{**usual, **arguments})

    def take(self, step, **arguments):
        result = self.attempt(step, **arguments)
        assert not result.get("failed"), result["msg"]
        return result

    def refusal(self, step, **arguments):
        """The result of a step that must fail, and leave the agent's files as they were."""
        before = self.files()
        result = self.attempt(step, **arguments)
        assert result["failed"]
        assert self.files() == before
        assert self.host.state["services"]["puppet"] == "Running"
        return result

    def expected(self):
        key = self.powershell.probe(self.host, gather=[])["puppet"]["key"]["sha256"]
        certificate = self.node.cert_file.is_file() and self.node.certificate
        return {
            "key_sha256": key,
            "fingerprint": certificate.fingerprint(hashes.SHA256()).hex() if certificate else None,
        }

    def files(self):
        return {path: path.read_bytes() for path in self.node.ssldir.rglob("*") if path.is_file()}


@pytest.fixture
def repair(powershell, new_host):
    return Repair(powershell, new_host())


def stored(result, original):
    folder = Path(result["quarantine"])
    entries = json.loads((folder / "manifest.json").read_text())["files"]
    return next(folder / entry["stored"] for entry in entries if entry["path"] == str(original))


def test_replaced_and_quarantined_files_keep_their_acl(repair):
    acls.write(repair.node.key_file, OWN_ACL)
    old_key, readers = repair.node.key_file.read_bytes(), acls.trustees(repair.node.cert_file)
    result = repair.take("quarantine", **NEW_KEY)
    kept = stored(result, repair.node.key_file)
    assert kept.read_bytes() == old_key != repair.node.key_file.read_bytes()
    assert acls.read(kept) == acls.read(repair.node.key_file) == OWN_ACL
    # The certificate had only inherited its entries.
    assert acls.trustees(stored(result, repair.node.cert_file)) == readers == {"SY", "BA", "BU"}


def test_first_key_and_the_quarantine_are_closed_to_users(powershell, new_host):
    repair = Repair(powershell, new_host("rebuilt"))
    folder = Path(repair.take("quarantine", **NEW_KEY)["quarantine"])
    for path in (repair.node.key_file, repair.node.key_file.parent, folder.parent, folder, folder / "request.pem"):
        assert acls.trustees(path) == {"SY", "BA"}, path
    assert "BU" in acls.trustees(repair.node.ssldir)


def test_request_has_the_vouched_facts_and_the_challenge_password(repair):
    result = repair.take("quarantine", **NEW_KEY)
    request = x509.load_pem_x509_csr(Path(result["quarantine"], "request.pem").read_bytes())
    assert request.public_key() == repair.node.key.public_key()
    assert pki.trusted_facts(request) == {"pp_role": AWKWARD_ROLE}
    assert request.attributes.get_attribute_for_oid(x509.oid.AttributeOID.CHALLENGE_PASSWORD).value == PASSWORD.encode()
    assert PASSWORD not in json.dumps(result)
    assert result["request"] is None


def test_request_that_is_handed_over_has_no_challenge_password(repair):
    request = x509.load_pem_x509_csr(repair.take("quarantine", hand_over=True, **NEW_KEY)["request"].encode())
    assert request.public_key() == repair.node.key.public_key()
    assert PASSWORD.encode() not in request.tbs_certrequest_bytes


def test_step_that_fails_names_those_that_were_done_in_its_run(site, repair):
    repair.take("quarantine")
    site.move_to_stand_in(repair.node).intercept = lambda call: (403, "") if "/node/" in call.path else None
    result = repair.attempt("install_trust", install=["bundle"], then=["prove"])
    assert ("HTTP 403" in result["msg"], len(result["earlier"])) == (True, 1)


def test_rebuilt_node_with_an_ec_key_enrols_and_a_repeated_request_does_no_harm(powershell, new_host):
    repair = Repair(powershell, new_host("never_enrolled"))
    node = repair.node
    node.configure(key_type="ec")
    repair.take("quarantine", identity={"extensions": {}, "alt_names": []})
    repair.take("request")
    repair.take("request")
    node.ca.sign(node.certname)
    repair.take("fetch", certificate=pki.pem(node.ca.certificate(node.certname)).decode())
    repair.take("install_trust", install=["bundle", "crl"])
    repair.take("prove")
    assert isinstance(node.key, ec.EllipticCurvePrivateKey)
    assert powershell.probe(repair.host, gather=[])["puppet"]["quarantine"] == dict.fromkeys(
        ("holder", "unfinished", "certificates")
    )
    assert node.run_agent().works


class MasterWithModernTls(OldMaster):
    """Only Windows' own TLS could show that version 1.0, and a client certificate with SHA-1, work."""

    tls_context = StandInCa.tls_context


def test_node_reenrols_at_a_puppet_3_master(powershell, site, repair):
    node = repair.node
    node.ca = site.enter_context(MasterWithModernTls(site.scratch / "old-master"))
    node.configure(serverport=node.ca.port)
    repair.take("quarantine", identity={"extensions": {ROLE: "web"}, "alt_names": []})
    repair.take("request")
    request = node.ca.request(node.certname)
    certificate = node.ca.issue(node.certname, node.key)
    repair.take("fetch", certificate=pki.pem(certificate).decode())
    repair.take("install_trust", install=["bundle", "crl"])
    repair.take("prove")
    assert request.extensions.get_extension_for_oid(x509.ObjectIdentifier(ROLE)).value.value == b"web"
    assert node.ca.calls[-1].path == f"/production/node/{node.certname}"
    assert powershell.probe(repair.host, timeout=60)["puppet"]["authority"]["crl"]["state"] == "present"


def test_cut_repair_shows_its_old_certificate_to_the_next_probe(powershell, repair):
    before = powershell.probe(repair.host, gather=[])["puppet"]["cert"]["certificates"]
    folder = repair.take("quarantine", certificate=repair.node.cert_file.read_text(), **NEW_KEY)["quarantine"]
    journal = powershell.probe(repair.host, gather=[])["puppet"]["quarantine"]
    assert journal == {"holder": "controller:1:first", "unfinished": folder, "certificates": before}


def test_restore_puts_back_files_and_acls_once(powershell, repair):
    acls.write(repair.node.key_file, OWN_ACL)
    before, security = repair.files(), {path: acls.read(path) for path in repair.files()}
    folder = repair.take("quarantine", **NEW_KEY)["quarantine"]
    # The manifest now has the key twice.
    repair.take("quarantine", **NEW_KEY)
    repair.take("release")
    acls.write(repair.node.key_file, "O:BAG:SYD:P(A;;FA;;;BA)")
    repaired = repair.files()

    predicted = powershell.run("win_quarantine_restore", repair.host, path=folder, _ansible_check_mode=True)
    assert (predicted["changed"], repair.files()) == (True, repaired)
    result = powershell.run("win_quarantine_restore", repair.host, path=folder)
    assert result["restored"] == predicted["restored"] == [str(repair.node.cert_file), str(repair.node.key_file)]
    assert repair.files() == before
    assert {path: acls.read(path) for path in before} == security
    assert stored(result, repair.node.key_file).read_bytes() == repaired[repair.node.key_file]
    assert not powershell.run("win_quarantine_restore", repair.host, path=folder)["changed"]


@pytest.mark.parametrize(
    ("state", "changes"),
    [("Running", ["Suspend-Service puppet", "Resume-Service puppet"]), ("Paused", []), ("Stopped", []), (None, [])],
)
def test_service_is_paused_for_the_change_and_left_as_it_was(repair, state, changes):
    services = {"puppet": state, "w32time": "Running"}
    repair.host.configure(services=services)
    repair.take("quarantine", **NEW_KEY)
    assert (repair.host.state["changes"], repair.host.state["services"]) == (changes, services)


def test_pause_that_a_cut_step_left_is_reported_and_then_ended(powershell, repair):
    repair.take("quarantine")
    (repair.node.quarantine / "service-paused").write_text("puppet")
    repair.host.configure(services={"puppet": "Paused"})
    assert powershell.probe(repair.host, gather=[])["puppet"]["disabled"] == "the service puppet is paused"
    repair.take("quarantine")
    assert repair.host.state["services"] == {"puppet": "Running"}


def test_running_agent_holds_the_repair(site, repair):
    (repair.node.vardir / "state/agent_catalog_run.lock").write_text(str(site.keep_running("ruby", "-e", "sleep")))
    assert repair.refusal("quarantine", lock_timeout=1, **NEW_KEY)["hold"] == "agent_busy"


def test_changed_key_or_name_holds_the_repair(repair):
    expected = repair.expected()
    assert repair.refusal("quarantine", expected=expected, name="other", **NEW_KEY)["hold"] == "plan_changed"
    repair.node.replace_key()
    assert repair.refusal("quarantine", expected=expected, **NEW_KEY)["hold"] == "plan_changed"


def test_two_repairs_do_not_interleave(repair):
    second = {"holder": "controller:2:second", "expected": repair.expected()}
    repair.take("quarantine")
    assert repair.refusal("quarantine", **second, **NEW_KEY)["hold"] == "agent_busy"
    repair.take("quarantine", **second, supersedes="controller:1:first")
    assert "taken over" in repair.refusal("install_trust", install=["bundle"])["msg"]


def test_certificate_for_another_key_is_not_installed(site, repair):
    repair.take("quarantine")
    other = pki.pem(site.ca.chain[0].issue(repair.node.certname, pki.new_key().public_key())).decode()
    assert "no longer the key" in repair.refusal("fetch", certificate=other)["msg"]


def test_crl_from_the_nodes_far_future_is_not_installed(powershell, new_host):
    repair = Repair(powershell, new_host("slow_with_old_crl"))
    repair.node.ca.revoke(new_host().node.certname)
    repair.node.clock.offset = -600
    repair.take("quarantine")
    assert "Fix the clock first" in repair.refusal("install_trust", install=["crl"])["msg"]


@pytest.mark.parametrize(
    ("options", "objection"),
    [
        ({"server_name": "other.example"}, "not valid for localhost"),
        ({"server_days": ENDED}, "has expired"),
        ({}, "issuer is not in the bundle"),
    ],
)
def test_server_must_verify_against_the_operators_bundle(site, repair, options, objection):
    ca = site.move_to_stand_in(repair.node, **options)
    bundle = (ca if options else site.ca).bundle_file.read_text()
    assert objection in repair.refusal("quarantine", bundle=bundle, **NEW_KEY)["msg"]
    assert ca.calls == []


@pytest.mark.parametrize("forger", ["ordinary_node", "namesake_of_the_ca"])
def test_server_certificate_from_no_true_ca_is_refused(site, repair, forger):
    ca, key = site.move_to_stand_in(repair.node), pki.new_key()
    node = pki.Issuer(repair.node.certificate, repair.node.key)
    issuer = node if forger == "ordinary_node" else pki.Issuer.create(ca.chain[0].name, parent=node)
    chain = [issuer.issue("localhost", key.public_key()), *dict.fromkeys([issuer.certificate, node.certificate])]
    (ca.folder / "server.pem").write_bytes(pki.pem(*chain, key))
    assert "does not verify" in repair.refusal("quarantine", **NEW_KEY)["msg"]
    assert ca.calls == []


def test_ca_that_fails_stops_the_repair_before_any_change(site, repair):
    site.move_to_stand_in(repair.node).intercept = lambda call: (500, "Internal Server Error")
    assert "is no use as a CA" in repair.refusal("quarantine", **NEW_KEY)["msg"]


BAD_CRLS = {
    "is revoked": lambda ca: [ca.chain[0].crl([ca.certificate("localhost").serial_number]), ca.chain[1].crl()],
    "has expired": lambda ca: [ca.chain[0].crl(days=ENDED), ca.chain[1].crl()],
    "an issuer is missing": lambda ca: [ca.chain[0].crl()],
    "is missing": lambda ca: [pki.Issuer.create(ca.chain[0].name).crl(), ca.chain[1].crl()],
}


@pytest.mark.parametrize("objection", BAD_CRLS)
def test_proof_checks_the_server_against_the_nodes_crl(site, repair, objection):
    ca = site.move_to_stand_in(repair.node)
    repair.node.write(repair.node.crl_file, pki.pem(*BAD_CRLS[objection](ca)))
    repair.take("quarantine")
    assert objection in repair.refusal("prove")["msg"]


def test_proof_fails_for_another_names_certificate(powershell, new_host):
    repair = Repair(powershell, new_host("image_holds_another_identity"))
    repair.take("quarantine")
    assert "HTTP 403" in repair.refusal("prove")["msg"]


@pytest.mark.parametrize("planted", ["private_keys", "certs/ca.pem", "../nodecert-quarantine"])
def test_link_is_not_followed(repair, tmp_path, planted):
    link, expected = repair.node.ssldir / planted, repair.expected()
    target = link.rename(tmp_path / "target") if link.exists() else tmp_path
    link.symlink_to(target)
    before = sorted(tmp_path.rglob("*"))
    assert "is a link or junction" in repair.refusal("quarantine", expected=expected, **NEW_KEY)["msg"]
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("sddl", ["O:BAG:SYD:AI", f"O:{SERVICE_ACCOUNT}G:SYD:P(A;OICI;FA;;;BA)"])
def test_quarantine_that_a_user_may_change_is_not_used(repair, sddl):
    repair.node.quarantine.mkdir()
    acls.write(repair.node.quarantine, sddl)
    assert "must belong to SYSTEM and Administrators" in repair.refusal("quarantine", **NEW_KEY)["msg"]


def test_login_that_is_no_administrator_is_told_so(repair):
    repair.host.configure(administrator=False)
    before = sorted(repair.node.folder.rglob("*"))
    assert "takes an administrator" in repair.refusal("quarantine", **NEW_KEY)["msg"]
    assert sorted(repair.node.folder.rglob("*")) == before


@contextlib.contextmanager
def read_only(folder):
    subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], check=True)
    yield
    subprocess.run(["umount", folder], check=True)


@contextlib.contextmanager
def nearly_full(folder):
    files = {path: path.read_bytes() for path in folder.iterdir()}
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k", "none", folder], check=True)
    for path, content in files.items():
        path.write_bytes(content)
    yield
    subprocess.run(["umount", folder], check=True)


@pytest.mark.parametrize("trouble", [read_only, nearly_full])
def test_folder_that_cannot_be_written_stops_the_repair_before_any_change(repair, trouble):
    with trouble(repair.node.cert_file.parent):
        message = repair.refusal("quarantine", **NEW_KEY)["msg"]
    assert f"Cannot write in {repair.node.cert_file.parent}" in message
    assert not (repair.node.quarantine / "lease.json").exists()
