# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of the CA itself, each on a stand-in of its own."""

from __future__ import annotations

from .. import pki
from ..node import Node
from .recipe import WORKS, recipe
from .site import Site
from .trust import date_crl

ENDED = (-5 * 365, -1)
ENDING = (-5 * 365, 5)
RENEWAL = "ansible-playbook nodecert.enrolment.renew_authority"


@recipe("certificate 'CN=Puppet .*' has expired", "ca_expired", fleet=["ca_expired"], explains=RENEWAL)
def ca_expired(node: Node, site: Site) -> None:
    site.move_to_stand_in(node, chain=pki.new_chain(days=ENDED))


@recipe("has expired for CN=localhost", "server_cert_expired", fleet=["server_cert_expired"], explains=RENEWAL)
def server_certificate_expired(node: Node, site: Site) -> None:
    site.move_to_stand_in(node, server_days=ENDED)


@recipe("alert certificate", "ca_crl_expired", fleet=["ca_crl_expired"], explains=RENEWAL)
def ca_crl_expired(node: Node, site: Site) -> None:
    """The CA refuses every client, though the node's copy of the CRL is good"""
    site.move_to_stand_in(node, crl_days=ENDED)
    date_crl(node, pki.USUAL_LIFE)


@recipe(WORKS, fleet=["ca_expiring"])
def ca_expiring(node: Node, site: Site) -> None:
    site.move_to_stand_in(node, chain=pki.new_chain(days=ENDING))


@recipe(WORKS, fleet=["server_cert_expiring"])
def server_certificate_expiring(node: Node, site: Site) -> None:
    site.move_to_stand_in(node, server_days=ENDING)


@recipe("certificate revoked|is revoked", "server_cert_revoked", fleet=["server_cert_revoked"])
def server_certificate_revoked(node: Node, site: Site) -> None:
    site.move_to_stand_in(node).revoke("localhost")
    node.trust()


@recipe("Forbidden", "identity_rejected", explains="load balancer")
def balancer_passes_no_identity_on(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    ca.intercept = lambda call: (403, "Forbidden request") if call.path.startswith("/puppet/") else None


@recipe("Error 500 on SERVER", "server_fails", explains="classifier is down")
def classifier_fails(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    ca.intercept = lambda call: (500, "The classifier is down") if call.path.startswith("/puppet/") else None


@recipe(WORKS, notes=["revocation_check_off"], also=["ca_answer_unusable"])
def certificates_from_an_outside_ca(node: Node, site: Site) -> None:
    ca = site.move_to_stand_in(node)
    ca.intercept = lambda call: (404, "Not Found") if call.path.startswith(("/puppet-ca/", "/production/")) else None
    node.configure(certificate_revocation="false")


@recipe(WORKS, "crl_expiring", fleet=["ca_crl_expiring"])
def ca_crl_expiring(node: Node, site: Site) -> None:
    site.move_to_stand_in(node, crl_days=ENDING)
