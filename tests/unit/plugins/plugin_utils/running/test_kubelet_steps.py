# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The delegate submits nothing but a client request in the node's own name."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils.running.kubelet_approval import ClusterProblem
from ansible_collections.nodecert.enrolment.plugins.plugin_utils.running.kubelet_steps import sign
from lab.kubernetes import pki

USER = "system:node:web"


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (pki.request_pem("system:node:control-plane"), "another node"),
        (pki.request_pem(USER, "system:node:control-plane"), "exactly one CN"),
        (pki.request_pem(USER, organisations=["system:nodes", "system:masters"]), "organisation"),
        (pki.request_pem(USER, alt_names=["kubernetes"]), "no SANs"),
        (pki.request_pem("system:node:db") + pki.request_pem(USER), "more than one PEM block"),
        (None, "not a readable"),
    ],
    ids=lambda value: value if value and "BEGIN" not in value else "",
)
def test_request_for_more_than_the_node_never_reaches_the_cluster(sent, cause):
    calls = []
    with pytest.raises(ClusterProblem, match=cause):
        sign(lambda *call: calls.append(call), node="web", access={}, request=sent, issue_timeout=1)
    assert calls == []
