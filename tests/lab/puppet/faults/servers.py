# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The server changes its keys or its answers. Each recipe has a stand-in of its own."""

from __future__ import annotations

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.x509.oid import ExtendedKeyUsageOID

from .. import pki
from ..node import Node
from ..stand_in import Answer, Call, StandInCa
from .recipe import WORKS, recipe
from .site import Site, run_well

ANY_KEY = "DEFAULT:@SECLEVEL=0"
NO_HELP = "Re-enrolling would not help"


def failure(text: str) -> Answer:
    return 500, {"message": f"Server Error: {text}", "issue_kind": "RUNTIME_ERROR"}


def classify(ca: StandInCa, *, needs_only_facts: bool) -> None:
    """Give the server a classifier that fails: for good, or like Foreman's until a catalog request brings facts."""

    def intercept(call: Call) -> Answer | None:
        kind, name = call.path.split("/")[-2:]
        has_facts = any(each.path == f"/puppet/v3/catalog/{name}" for each in ca.calls)
        if kind not in ("node", "catalog") or not call.client or (needs_only_facts and has_facts):
            return None
        place = f"Failed when searching for node {name}: " if kind == "catalog" else ""
        return failure(f"{place}Failed to find {name} via exec: Execution of '/etc/puppet/node.rb {name}' returned 1")

    ca.intercept = intercept


def after_a_good_run(node: Node, site: Site) -> StandInCa:
    ca = site.move_to_stand_in(node)
    run_well(node)
    return ca


@recipe("key too weak", "cert_too_weak", explains=f"server certificate .* 1024 bits(?s:.*){NO_HELP}")
def server_changes_to_a_weak_key(node: Node, site: Site) -> None:
    ca = after_a_good_run(node, site)
    ca.ciphers = ANY_KEY
    ca.serve_with(pki.new_key(1024))


@recipe("key too weak", "cert_too_weak", "not_enrolled", explains="CA certificate .* 1024 bits")
def new_node_meets_a_ca_with_a_weak_key(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node, chain=[pki.Issuer.create("Puppet CA: old", key=pki.new_key(1024))])
    ca.ciphers = ANY_KEY
    (ca.cadir / "signed" / f"{node.certname}.pem").unlink()
    node.wipe()


@recipe("not yet valid", "cert_not_yet_valid", explains=f"server certificate of localhost(?s:.*){NO_HELP}")
def server_certificate_not_yet_valid(node: Node, site: Site) -> None:
    after_a_good_run(node, site).serve_with(days=(2, 365))


@recipe(WORKS)
def server_certificate_is_only_for_clients(node: Node, site: Site) -> None:
    """The agent checks no purpose, although the probe's strict handshake does"""
    after_a_good_run(node, site).serve_with(purposes=[ExtendedKeyUsageOID.CLIENT_AUTH])


@recipe("unhandled critical extension", "handshake_failed", explains="chain of localhost.*critical extension")
def server_certificate_has_an_unknown_critical_extension(node: Node, site: Site) -> None:
    ca, key = site.move_to_stand_in(node), pki.new_key()
    usual = ca.issue("localhost", key)
    start, end = (each.replace(tzinfo=None) for each in (usual.not_valid_before_utc, usual.not_valid_after_utc))
    builder = x509.CertificateBuilder(usual.issuer, usual.subject, key.public_key(), 2, start, end, [*usual.extensions])
    unknown = x509.UnrecognizedExtension(x509.ObjectIdentifier("2.999.1"), b"\x05\x00")
    certificate = builder.add_extension(unknown, critical=True).sign(ca.chain[0].key, hashes.SHA256())
    (ca.folder / "server.pem").write_bytes(pki.pem(certificate, key))


@recipe("alert", "handshake_failed", explains="lacks clientAuth")
def certificate_is_only_for_servers(node: Node, site: Site) -> None:
    site.move_to_stand_in(node)
    node.enrol(purposes=[ExtendedKeyUsageOID.SERVER_AUTH])


@recipe("alert handshake failure", "handshake_failed", explains="setting ciphers")
def server_drops_the_agents_only_cipher(node: Node, site: Site) -> None:
    node.configure(ciphers="ECDHE-RSA-AES256-GCM-SHA384")
    after_a_good_run(node, site).ciphers = "ECDHE-RSA-AES128-GCM-SHA256"


@recipe(WORKS, "server_fails", explains="classifier(?s:.*)sends its facts")
def classifier_has_not_seen_the_facts(node: Node, site: Site) -> None:
    classify(site.move_to_stand_in(node), needs_only_facts=True)


@recipe("Error 500 on SERVER", "server_fails", explains=f"classifier fails.*node.rb(?s:.*){NO_HELP}")
def classifier_fails_after_a_good_run(node: Node, site: Site) -> None:
    classify(after_a_good_run(node, site), needs_only_facts=False)


@recipe("Error 500 on SERVER", "server_fails", explains="password is too weak")
def server_error_has_the_words_of_another_fault(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    words = "ee key too small, and the password is too weak"
    ca.intercept = lambda call: failure(words) if call.path.startswith("/puppet/") else None


@recipe("Error 502 on SERVER", "server_fails", explains="load balancer")
def balancer_has_lost_its_servers(node: Node, site: Site) -> None:
    ca = after_a_good_run(node, site)
    ca.intercept = lambda call: (502, "Bad Gateway") if call.path.startswith("/puppet/") else None


@recipe("resulted in 404", "server_fails", explains="Error 404(?s:.*)lead to a Puppet server")
def balancer_leads_to_another_service(node: Node, site: Site) -> None:
    ca = after_a_good_run(node, site)
    ca.intercept = lambda call: (404, "<html>Not Found</html>") if call.path.startswith("/puppet/") else None


@recipe("Error 500 on SERVER", "server_fails", status="warning", explains="no catalog.*Could not find class 'web'")
def catalog_does_not_compile(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    error = failure(f"Evaluation Error: Could not find class 'web' for {node.certname} (file: site.pp, line: 3)")
    ca.intercept = lambda call: error if "/catalog/" in call.path else None
    node.run_agent("--report")


@recipe("Error 500 on SERVER", "server_fails", status="warning", explains="no catalog.*keeps no report")
def catalog_fails_and_no_report_is_kept(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    ca.intercept = lambda call: failure("PuppetDB is down") if "/catalog/" in call.path else None
    node.run_agent()


@recipe("Error 403 on SERVER", "identity_rejected", explains="Asked for a catalog(?s:.*)auth.conf")
def server_denies_catalogs_only(node: Node, site: Site) -> None:
    ca = after_a_good_run(node, site)
    ca.intercept = lambda call: (403, "Forbidden request") if "/catalog/" in call.path else None


@recipe("Error 503 on SERVER", "server_fails", explains="Asked for a catalog(?s:.*)load balancer")
def balancer_has_lost_its_compilers(node: Node, site: Site) -> None:
    ca = after_a_good_run(node, site)
    ca.intercept = lambda call: (503, "No server is available") if "/catalog/" in call.path else None


@recipe(WORKS)
def server_denies_the_record_only(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    ca.intercept = lambda call: (403, "Forbidden request") if "/node/" in call.path else None


@recipe("Could not select a functional", "server_fails", explains="server_list.*HTTP 403(?s:.*)auth.conf")
def listed_server_hides_its_status(node: Node, site: Site) -> None:
    node.configure(server_list="localhost")
    ca = after_a_good_run(node, site)
    ca.intercept = lambda call: (403, "Forbidden request") if call.path.startswith("/status/") else None


@recipe(WORKS, notes=["cert_wrong_issuer"], explains="trusts beside its own")
def certificate_from_a_second_ca(node: Node, site: Site) -> None:
    ca, second = site.move_to_stand_in(node), pki.Issuer.create("Second CA")
    ca.trust_also(second)
    ca.delete(node.certname)
    node.write(node.cert_file, pki.pem(second.issue(node.certname, node.key.public_key())))


@recipe(WORKS, "ca_holds_other_key", notes=["cert_wrong_issuer"])
def second_ca_beside_an_old_record(node: Node, site: Site) -> None:
    ca, second = site.move_to_stand_in(node), pki.Issuer.create("Second CA")
    ca.trust_also(second)
    node.write(node.cert_file, pki.pem(second.issue(node.certname, node.replace_key().public_key())))
    node.write(node.bundle_file, node.bundle_file.read_bytes() + pki.pem(second.certificate))
    node.write(node.crl_file, node.crl_file.read_bytes() + pki.pem(second.crl()))
