# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return the stages of its agent's TLS connection."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.node_action import NodeAction, findings_among
from ..plugin_utils._fleet.host import HostDiagnosis

_STAGES = ("resolve", "connect", "proxy", "tls_hello", "verify", "client_certificate", "http", "complete")
_FAILS_VERIFY = (
    *("server_name_mismatch", "ca_expired", "server_cert_expired", "server_cert_revoked", "ca_crl_expired"),
    "ca_pin_mismatch",
    *("ca_bundle_damaged", "ca_changed", "ca_bundle_outdated", "crl_unusable", "clock_skew"),
)


class ActionModule(NodeAction):
    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        handshakes = [(each.agent, one) for each in diagnosis.agents for one in each.details.get("handshakes", ())]
        unverified = {
            each.agent for each in diagnosis.findings if each.code in _FAILS_VERIFY and each.severity == "error"
        }
        # The probe goes on where the agent would stop, so the agent's stage is the earliest that fails.
        reached = [handshake.stage for dummy, handshake in handshakes]
        reached += ["verify" for agent, dummy in handshakes if agent in unverified]
        reached += [
            "client_certificate" for dummy, each in handshakes if each.client_certificate in ("refused", "not_loaded")
        ]
        stage = min(reached, key=_STAGES.index, default=None)
        return {
            "ok": None if stage is None else stage == "complete",
            "stage": stage,
            "handshakes": [{"agent": agent, **handshake.describe()} for agent, handshake in handshakes],
            "findings": findings_among(
                diagnosis, ("ca_unreachable", "handshake_failed", "ca_answer_unusable", *_FAILS_VERIFY)
            ),
        }
