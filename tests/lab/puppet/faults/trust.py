# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a node's copies of the CA bundle and the CRL."""

from __future__ import annotations

from collections.abc import Sequence

from .. import pki
from ..node import Node
from .identity import indent
from .recipe import WORKS, End, Part, recipe
from .site import Site, forget

NO_ISSUER = "unable to get local issuer certificate"
MENDED_BUNDLE = {"end": End.MENDED, "part": Part.BUNDLE}
MENDED_CRL = {"end": End.MENDED, "part": Part.CRL}


@recipe(NO_ISSUER, "ca_changed", end=End.ENROLLED)
def ca_regenerated(node: Node, site: Site) -> None:
    """Enrolled at an earlier CA of the same name"""
    forget(node)
    earlier = pki.new_chain()
    _trust(node, earlier)
    node.write(node.cert_file, pki.pem(earlier[0].issue(node.certname, node.replace_key().public_key())))


@recipe(NO_ISSUER, "ca_changed", also=["cert_wrong_issuer"], end=End.MENDED)
def trusts_another_ca(node: Node, site: Site) -> None:
    """Its certificate is good, but its bundle and CRL are another CA's"""
    _trust(node, pki.new_chain())


@recipe("Failed to parse CA certificates", "ca_bundle_damaged", **MENDED_BUNDLE)
def bundle_empty(node: Node, site: Site) -> None:
    node.write(node.bundle_file, b"")


@recipe("The issuer .* is missing", "ca_bundle_damaged", **MENDED_BUNDLE)
def bundle_cut(node: Node, site: Site) -> None:
    node.write(node.bundle_file, node.ca.bundle_file.read_bytes()[:-300])


@recipe("The issuer .* is missing", "ca_bundle_damaged", **MENDED_BUNDLE)
def bundle_without_root(node: Node, site: Site) -> None:
    node.write(node.bundle_file, pki.pem(node.ca.chain[0].certificate))


@recipe(NO_ISSUER, "ca_bundle_damaged", **MENDED_BUNDLE)
def bundle_without_intermediate(node: Node, site: Site) -> None:
    node.write(node.bundle_file, pki.pem(node.ca.chain[-1].certificate))


@recipe(WORKS, "ca_bundle_outdated", **MENDED_BUNDLE)
def bundle_ends_sooner(node: Node, site: Site) -> None:
    node.write(node.bundle_file, pki.pem(*(link.certificate for link in pki.redated(node.ca.chain, (-3650, 10)))))


@recipe("certificate 'CN=Puppet .*' has expired", "ca_bundle_outdated", **MENDED_BUNDLE)
def bundle_has_ended(node: Node, site: Site) -> None:
    node.write(node.bundle_file, pki.pem(*(link.certificate for link in pki.redated(node.ca.chain, (-3650, -1)))))


@recipe("Failed to parse CRLs", "crl_unusable", **MENDED_CRL)
def crl_empty(node: Node, site: Site) -> None:
    node.write(node.crl_file, b"")


@recipe("CRL issued by .* has expired", "crl_unusable", **MENDED_CRL)
def crl_expired(node: Node, site: Site) -> None:
    date_crl(node, (-365, -1))


@recipe("CRL issued by .* is not yet valid", "crl_unusable", **MENDED_CRL)
def crl_from_the_future(node: Node, site: Site) -> None:
    date_crl(node, (30, 365))


@recipe("CRL issued by .* is missing", "crl_unusable", **MENDED_CRL)
def crl_without_root(node: Node, site: Site) -> None:
    node.write(node.crl_file, pki.pem(node.ca.chain[0].crl()))


@recipe(WORKS)
def crl_without_root_in_leaf_mode(node: Node, site: Site) -> None:
    crl_without_root.build(node, site)
    node.configure(certificate_revocation="leaf")


@recipe("PEM_read_bio_X509|nested asn1|bad end line", "ca_bundle_damaged", end=End.MENDED)
def bundle_indented(node: Node, site: Site) -> None:
    indent(node, node.bundle_file)


@recipe(WORKS, "crl_expiring", end=End.MENDED)
def crl_ends_in_three_days(node: Node, site: Site) -> None:
    date_crl(node, (-1, 3))


@recipe("did not match expected digest", "ca_pin_mismatch", "not_enrolled")
def pinned_to_another_ca(node: Node, site: Site) -> None:
    forget(node)
    node.configure(ca_fingerprint="ab" * 32)


def date_crl(node: Node, days: pki.Days) -> None:
    signing, *others = node.ca.chain
    node.write(node.crl_file, pki.pem(signing.crl(days=days), *(link.crl() for link in others)))


def _trust(node: Node, chain: Sequence[pki.Issuer]) -> None:
    node.write(node.bundle_file, pki.pem(*(link.certificate for link in chain)))
    node.write(node.crl_file, pki.pem(*(link.crl() for link in chain)))
