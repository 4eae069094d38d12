# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The delegate's steps at a CA, with orders that do not fit and a CA that fails."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import x509
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_access import CaError, open_access
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_admin import CaAdmin
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.ca_repair import carry_out
from cryptography.hazmat.primitives import hashes
from lab.puppet import pki
from lab.puppet.stand_in import StandInCa

STEPS = ["revoke", "delete", "request", "sign"]


@pytest.fixture
def ca(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with StandInCa(tmp_path / "ca") as running:
        yield running


def order_for(ca, name, **changes):
    old, request = ca.issue(name, pki.new_key()), pki.pem(pki.new_request(name, pki.new_key()))
    new = {"key_sha256": x509.request_summary(request)["key_sha256"], "extensions": {}, "alt_names": []}
    fingerprint = old.fingerprint(hashes.SHA256()).hex()
    arguments = {
        "name": name,
        "fingerprint": fingerprint,
        "request": request.decode(),
        "earlier": [],
        "retires": False,
        "renews": False,
    }
    return [{"id": at, "step": step, "arguments": {**arguments, **new, **changes}} for at, step in enumerate(STEPS)]


def outcomes(ca, *orders):
    access = {name.removeprefix("nodecert_puppet_"): str(value) for name, value in ca.variables.items()}
    return list(carry_out(orders, lambda: CaAdmin(open_access({**access, "timeout": 30}))))


@pytest.mark.parametrize(
    ("changes", "objection"),
    [
        ({"request": pki.pem(pki.new_request("admin", pki.new_key())).decode()}, "is for another name"),
        ({"request": pki.pem(pki.new_request("web", pki.new_key())).decode()}, "is for the key"),
        ({"extensions": {"1.3.6.1.4.1.34380.1.1.13": "db"}}, "differs in the trusted facts pp_role"),
        ({"request": "\udc80 no request"}, "is unusable"),
        ({"request": None}, "is unusable"),
        ({"key_sha256": None}, "key must be a SHA-256 digest"),
        ({"fingerprint": "damaged"}, "fingerprint must be a SHA-256 digest"),
        ({"fingerprint": "0" * 64}, "has the fingerprint"),
    ],
)
def test_order_that_does_not_fit_revokes_nothing_and_stops_no_other(ca, changes, objection):
    orders = order_for(ca, "web", **changes), order_for(ca, "next")
    kept, replaced = ca.certificate("web"), ca.certificate("next")
    refused, finished = outcomes(ca, *orders)
    assert (refused["done"], objection in refused["problem"]) == ([], True)
    assert (len(finished["done"]), finished["problem"]) == (4, None)
    assert finished["done"][-1]["certificate"] == pki.pem(ca.certificate("next")).decode()
    assert (ca.certificate("web"), set(ca.revoked_serials())) == (kept, {replaced.serial_number})


def test_order_without_a_fingerprint_leaves_the_names_certificate(ca):
    """Its revocation is about earlier certificates alone, so it is the deletion that refuses."""
    order = order_for(ca, "web", fingerprint=None)
    kept = ca.certificate("web")
    (refused,) = outcomes(ca, order)
    assert refused["done"] == [{"id": 0, "changed": False}]
    assert "fingerprint must be a SHA-256 digest" in refused["problem"]
    assert (ca.certificate("web"), set(ca.revoked_serials())) == (kept, set())


def test_ca_that_revokes_and_cannot_issue_costs_one_certificate(ca):
    ca.intercept = lambda call: (400, "No") if call.method == "PUT" and "certificate_request" in call.path else None
    first, second = outcomes(ca, order_for(ca, "web"), order_for(ca, "next"))
    assert (len(first["done"]), first["problem"]) == (2, "The CA refused the request with HTTP 400.")
    assert (second["done"], "since web has lost" in second["problem"], len(ca.revoked_serials())) == ([], True, 1)


def test_request_is_sent_again_after_a_passing_fault(ca):
    faults = iter([(500, "Stale file handle")])
    ca.intercept = lambda call: next(faults, None) if call.body.startswith(b"-----") else None
    [outcome] = outcomes(ca, order_for(ca, "web"))
    assert (len(outcome["done"]), list(faults)) == (4, [])


def test_ca_that_is_gone_is_tried_once():
    tries = []

    def connect():
        tries.append(1)
        raise CaError("It is gone.")

    assert list(carry_out([[], [], []], connect)) == [{"done": [], "problem": "It is gone.", "hold": None}] * 3
    assert len(tries) == 1


def test_step_that_nothing_knows_fails(ca):
    [outcome] = outcomes(ca, [{"id": 1, "step": "take", "arguments": {"name": "web"}}])
    assert outcome["problem"] == "A Puppet CA has no step take."
