# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""An authority in its last 30 days fails a run."""

from __future__ import annotations

import time

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import x509
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.authority_rules import ExpiryNotice, expiries
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.findings import with_ignores
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.pki import load_certificates
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.outcome import fleet_reasons
from cryptography.hazmat.primitives.asymmetric import ec
from lab.puppet import pki


@pytest.mark.parametrize(
    ("days", "variables", "warns", "fails"),
    [
        ((-5000, 200), {}, False, False),
        ((-5000, 31), {}, True, False),
        ((-5000, 29), {}, True, True),
        ((-30, 29), {}, True, True),
        ((-5000, 29), {"warn_within": 10}, False, False),
        ((-5000, 1), {"fail_on": "unreachable"}, True, False),
        ((-5000, 1), {"ignore": "ca_expiring"}, True, False),
    ],
)
def test_end_of_a_puppet_ca(days, variables, warns, fails):
    ca = pki.Issuer.create("CA", days=days, key=ec.generate_private_key(ec.SECP256R1()))
    issuers = load_certificates(x509.certificates(pki.pem(ca.certificate)))
    policy = HostPolicy.parse("host", variables)
    findings = with_ignores(
        expiries(None, issuers, time.time(), ExpiryNotice.for_puppet(policy)), policy.ignore, "2000-01-01"
    )
    assert bool(findings) == warns
    assert bool(fleet_reasons([finding.describe() for finding in findings], policy.fail_on)) == fails
