# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a node's key and certificate, and of the CA's record of them."""

from __future__ import annotations

import textwrap
from pathlib import Path

from .. import pki
from ..node import Node
from .recipe import WORKS, End, Part, recipe, setting
from .site import FACTS, PASSWORD, Site, forget

MISMATCH = "does not match its private key"
UNSIGNED = "you might still need to sign"
REFUSED = "alert certificate unknown"


def allow_revoked(node: Node) -> None:
    node.extra_variables["nodecert_reenrol_revoked"] = [node.certname]


REVOKED_ON_PURPOSE = {"hold": "revoked_on_purpose", "lift": allow_revoked, "end": End.REENROLLED}


@recipe(UNSIGNED, "not_enrolled", end=End.ENROLLED)
def never_enrolled(node: Node, site: Site) -> None:
    """Never enrolled"""
    forget(node)


@recipe(UNSIGNED, "csr_pending", end=End.MENDED, part=Part.RECORD)
def own_request_pending(node: Node, site: Site) -> None:
    """Its own request is pending"""
    forget(node)
    node.submit_request(password=PASSWORD)


@recipe(UNSIGNED, "csr_key_mismatch", end=End.ENROLLED, part=Part.RECORD)
def other_request_pending(node: Node, site: Site) -> None:
    """A request for another key is pending"""
    forget(node)
    node.ca.submit(node.certname, pki.new_request(node.certname, pki.new_key(), password=PASSWORD))
    node.trust()
    node.replace_key()


@recipe(MISMATCH, "ca_holds_other_key", end=End.REENROLLED, part=Part.RECORD)
def rebuilt(node: Node, site: Site) -> None:
    """Rebuilt under its old name"""
    node.wipe()


@recipe(MISMATCH, "ca_holds_other_key", end=End.REENROLLED)
def rebuilt_without_attributes(node: Node, site: Site) -> None:
    """Rebuilt without csr_attributes.yaml, and the agent has run since"""
    node.wipe()
    (node.confdir / "csr_attributes.yaml").unlink()
    node.trust()
    node.replace_key()


@recipe(MISMATCH, "cert_key_mismatch", "ca_holds_other_key", end=End.REENROLLED)
def previous_certificate_cached(node: Node, site: Site) -> None:
    """Configured by puppet.network, and holds the certificate of its previous key"""
    certificate = node.cert_file.read_bytes()
    node.wipe()
    node.config_file = node.config_file.rename(node.confdir / "puppet.network")
    node.configure(hostcert="$ssldir/host_cert.pem", hostprivkey="$ssldir/host_key.pem")
    node.trust()
    node.replace_key()
    node.write(node.cert_file, certificate)


@recipe(MISMATCH, "cert_key_mismatch", "ca_holds_other_key", end=End.REENROLLED, part=Part.KEY)
def key_replaced(node: Node, site: Site) -> None:
    node.replace_key()


@recipe(MISMATCH, "key_unusable", end=End.REENROLLED, part=Part.KEY)
def key_missing(node: Node, site: Site) -> None:
    node.key_file.unlink(missing_ok=True)


@recipe("Could not parse PKey", "key_unusable", end=End.REENROLLED, part=Part.KEY)
def key_cut(node: Node, site: Site) -> None:
    node.write(node.key_file, pki.pem(pki.new_key())[:900])


@recipe(MISMATCH, "cert_key_mismatch", end=End.MENDED, part=Part.CERTIFICATE)
def certificate_stale(node: Node, site: Site) -> None:
    """The CA's copy fits the key, and the node's does not"""
    node.write(node.cert_file, pki.pem(node.ca.chain[0].issue(node.certname, pki.new_key().public_key(), facts=FACTS)))


@recipe("no start line", "cert_damaged", end=End.MENDED, part=Part.CERTIFICATE)
def certificate_empty(node: Node, site: Site) -> None:
    node.write(node.cert_file, b"")


@recipe("bad end line", "cert_damaged", end=End.MENDED)
def certificate_cut(node: Node, site: Site) -> None:
    node.write(node.cert_file, node.cert_file.read_bytes()[:700])


@recipe(WORKS, "cert_not_fetched", end=End.MENDED, part=Part.CERTIFICATE)
def certificate_missing(node: Node, site: Site) -> None:
    node.cert_file.unlink(missing_ok=True)


@recipe("certificate 'CN=.*' has expired", "cert_expired", end=End.REENROLLED, part=Part.RECORD)
def certificate_expired(node: Node, site: Site) -> None:
    node.enrol(days=(-365, -0.05), facts=FACTS)


@recipe("certificate 'CN=.*' is not yet valid", "cert_not_yet_valid", end=End.REENROLLED, part=Part.RECORD)
def certificate_from_the_future(node: Node, site: Site) -> None:
    node.enrol(days=(30, 365), facts=FACTS)


@recipe(WORKS, "cert_expiring", lift=setting(nodecert_renew_within=30), end=End.RENEWED)
def certificate_expiring(node: Node, site: Site) -> None:
    node.enrol(days=(-5 * 365, 10), facts=FACTS)


@recipe("Forbidden request", "cert_wrong_name", end=End.ENROLLED)
def image_holds_another_identity(node: Node, site: Site) -> None:
    forget(node)
    _take_identity(node, site.enrolled(f"donor-of-{node.name}"))


@recipe("Forbidden request", "cert_wrong_name", also=["ca_holds_other_key"], end=End.REENROLLED)
def overwritten_by_another_identity(node: Node, site: Site) -> None:
    _take_identity(node, site.enrolled(f"donor-of-{node.name}"))


@recipe(REFUSED, "cert_wrong_issuer", end=End.ENROLLED)
def certificate_of_another_ca(node: Node, site: Site) -> None:
    forget(node)
    node.trust()
    node.write(node.cert_file, pki.pem(pki.new_chain()[0].issue(node.certname, node.replace_key().public_key())))


@recipe(REFUSED, "cert_wrong_issuer", end=End.REENROLLED)
def record_of_an_earlier_ca(node: Node, site: Site) -> None:
    """The node has lost its certificate, and the CA serves one for its key that another CA has signed"""
    certificate = pki.new_chain()[0].issue(node.certname, node.key.public_key(), facts=FACTS)
    (node.ca.cadir / "signed" / f"{node.certname}.pem").write_bytes(pki.pem(certificate))
    node.cert_file.unlink()


@recipe(REFUSED, "cert_revoked", part=Part.RECORD, **REVOKED_ON_PURPOSE)
def revoked_unawares(node: Node, site: Site) -> None:
    """Revoked, and its copy of the CRL is older"""
    node.ca.revoke(node.certname)


@recipe("Certificate 'CN=.*' is revoked", "cert_revoked", **REVOKED_ON_PURPOSE)
def revoked_and_aware(node: Node, site: Site) -> None:
    node.ca.revoke(node.certname)
    node.trust()


@recipe(REFUSED, "cert_revoked", part=Part.RECORD, **REVOKED_ON_PURPOSE)
def cleaned_at_the_ca(node: Node, site: Site) -> None:
    node.ca.revoke(node.certname)
    node.ca.delete(node.certname)


@recipe(REFUSED, "cert_revoked", also=["cert_not_fetched"], end=End.MENDED)
def revoked_with_a_successor(node: Node, site: Site) -> None:
    node.ca.revoke(node.certname)
    node.ca.issue(node.certname, node.key, facts=FACTS)


@recipe(WORKS, "cert_unknown_to_ca")
def deleted_without_revocation(node: Node, site: Site) -> None:
    node.ca.delete(node.certname)


@recipe("no start line", "cert_damaged", end=End.MENDED)
def certificate_indented(node: Node, site: Site) -> None:
    """Pasted from YAML"""
    indent(node, node.cert_file)


@recipe("key too small", "cert_too_weak", end=End.REENROLLED)
def key_of_1024_bits(node: Node, site: Site) -> None:
    node.configure(keylength=1024)
    node.enrol(pki.new_key(1024), facts=FACTS)


@recipe("is revoked", "ca_holds_other_key", **REVOKED_ON_PURPOSE)
def revoked_and_rebuilt(node: Node, site: Site) -> None:
    node.ca.revoke(node.certname)
    node.wipe()


@recipe(UNSIGNED, "csr_pending", end=End.ENROLLED, facts=FACTS)
def attributes_written_after_the_request(node: Node, site: Site) -> None:
    forget(node)
    node.submit_request()
    node.write_csr_attributes(FACTS)
    node.extra_variables["nodecert_puppet_extensions"] = "requested"


@recipe(WORKS, "identity_drift", lift=setting(nodecert_fix_drift=True), end=End.REENROLLED, facts={"pp_role": "db"})
def role_changed(node: Node, site: Site) -> None:
    node.extra_variables["nodecert_puppet_extensions"] = {"pp_role": "db"}


@recipe(WORKS, "identity_drift", lift=setting(nodecert_fix_drift=True), end=End.REENROLLED, explains="3072")
def key_length_changed(node: Node, site: Site) -> None:
    node.configure(keylength=3072)


@recipe(WORKS, lift=setting(nodecert_force_reenrol=True), end=End.REENROLLED)
def key_has_leaked(node: Node, site: Site) -> None:
    """Healthy, but its key has leaked"""


def indent(node: Node, path: Path) -> None:
    node.write(path, textwrap.indent(path.read_text(), "    ").encode())


def _take_identity(node: Node, donor: Node) -> None:
    node.trust()
    node.replace_key(donor.key)
    node.write(node.cert_file, donor.cert_file.read_bytes())
