# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Chains are judged by keys, and names as a TLS client judges them."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import x509
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.certificate_rules import ends_soon
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.pki import (
    DAY,
    Crl,
    crl_of,
    issuers_of,
    load_certificates,
)
from lab.puppet import pki

SIGNER, ROOT = pki.new_chain()
KEY = pki.new_key()


def load(*certificates):
    return load_certificates(x509.certificates(pki.pem(*certificates)))


def leaf(name="web", issuer=SIGNER, **options):
    return load(issuer.issue(name, KEY.public_key(), **options))[0]


BUNDLE = load(SIGNER.certificate, ROOT.certificate)


def test_chain_reaches_the_root_in_any_order():
    assert issuers_of(leaf(), BUNDLE[::-1]) == BUNDLE


def test_ca_of_the_same_name_with_another_key_is_another_ca():
    assert issuers_of(leaf(issuer=pki.Issuer.create(SIGNER.name, parent=ROOT)), BUNDLE) is None


def test_server_may_supply_a_link_but_never_the_root():
    assert issuers_of(leaf(), BUNDLE[1:], links=BUNDLE[:1]) == BUNDLE
    assert issuers_of(leaf(), BUNDLE[:1], links=BUNDLE[1:]) is None


def test_intermediate_is_an_anchor_only_where_no_root_is_needed():
    assert issuers_of(leaf(), BUNDLE[:1], needs_root=False) == BUNDLE[:1]


def test_nodes_certificate_cannot_issue_another():
    node = pki.Issuer(SIGNER.issue("node", KEY.public_key()), KEY)
    assert issuers_of(leaf(issuer=node), BUNDLE, links=load(node.certificate)) is None


def test_crl_counts_only_if_the_issuers_key_signed_it():
    forged = pki.Issuer.create(SIGNER.name).crl([7])
    crls = [Crl.load(each) for each in x509.crl_summaries(pki.pem(forged, SIGNER.crl([8])), ["7", "8"])]
    assert crl_of(BUNDLE[0], crls).revoked == {"8"}


@pytest.mark.parametrize(
    ("host", "served"), [("WEB.", True), ("a.example.com", True), ("a.b.example.com", False), ("example.com", False)]
)
def test_wildcard_covers_one_label_and_case_does_not_matter(host, served):
    assert leaf(alt_names=["*.example.com"]).serves(host) == served


@pytest.mark.parametrize(
    ("life", "left", "soon"), [(60, 30, False), (60, 5, True), (1825, 170, True), (5475, 200, False)]
)
def test_notice_of_expiry_goes_by_share_of_lifetime(life, left, soon):
    assert ends_soon(0, life * DAY, (life - left) * DAY) == soon
