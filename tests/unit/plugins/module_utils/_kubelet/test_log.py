# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which of a kubelet's errors say that its API server refuses it."""

from __future__ import annotations

import json

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.log import errors_in, last_refusal

REFUSALS = [
    '"Unable to register node with API server" err="Unauthorized" node="web"',
    'Unable to register node "web" with API server: Unauthorized',
    '"Failed to ensure lease exists, will retry" err="dial tcp 10.0.0.1:6443: connect: connection refused"',
    '"Error updating node status, will retry" err="error getting node \\"web\\": Unauthorized"',
    '"Unhandled Error" err="Failed while requesting a signed certificate from the control plane: Unauthorized"',
]
LOOK_ALIKES = [
    '"PullImage from image service failed" err="tls: failed to verify certificate: x509: unknown authority"',
    '"Error syncing pod, skipping" err="failed to pull image: 401 Unauthorized"',
    '"Unable to authenticate the request due to an error" err="x509: certificate has expired"',
    '"Failed creating a mirror pod" err="pods \\"web\\" is forbidden: violates PodSecurity"',
    '"Probe errored" err="dial tcp 10.244.0.5:8080: connect: connection refused"',
    '"Error syncing pod, skipping" err="the container said: Unable to register node"',
]


def log_of(*errors):
    return "".join(f"E0101 00:00:00.000000      15 file.go:1] {error}\n" for error in errors)


@pytest.mark.parametrize("refusal", REFUSALS)
def test_refusal_is_found_among_errors_with_the_same_reasons(refusal):
    summary = '"Unable to update node status" err="update node status exceeds retry count"'
    assert last_refusal(errors_in(log_of(refusal, summary, *LOOK_ALIKES))) == refusal


def test_errors_about_others_are_no_refusal():
    assert last_refusal(errors_in(log_of(*LOOK_ALIKES))) is None


def test_json_log_gives_only_its_errors():
    entries = [{"msg": "Unable to register node", "err": "Unauthorized"}, {"msg": "Retrying", "v": 0, "err": "busy"}]
    assert errors_in("\n".join([*map(json.dumps, entries), "{cut"])) == ["Unable to register node: Unauthorized"]


@pytest.mark.parametrize("secret", ["abcdef.0123456789abcdef", "eyJhbGciOi-JSUzI1.eyJpc3Mi-OiJrdWJl.c2ln-bmF0dXJl"])
def test_token_is_masked(secret):
    assert errors_in(log_of(f"refused {secret} again")) == ["refused ******** again"]
