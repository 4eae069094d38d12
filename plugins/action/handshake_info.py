# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return the stages of its agent's TLS connection."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.node_action import NodeAction, findings_among
from ..plugin_utils._fleet.host import HostDiagnosis

_STAGES = (
    "resolve",
    "connect",
    "proxy",
    "tls_hello",
    "verify",
    "client_certificate",
    "http",
    "complete",
)
# With one of these as an error, the agent does not accept the server's certificate.
_VERIFY_CODES = (
    "server_name_mismatch",
    "ca_expired",
    "server_cert_expired",
    "server_cert_revoked",
    "ca_crl_expired",
    "ca_pin_mismatch",
    "ca_bundle_damaged",
    "ca_changed",
    "ca_bundle_outdated",
    "crl_unusable",
    "clock_skew",
)
_CODES = ("ca_unreachable", "handshake_failed", "ca_answer_unusable", *_VERIFY_CODES)


class ActionModule(NodeAction):
    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        handshakes = []
        stops = []
        for agent in diagnosis.agents:
            for handshake in agent.details.get("handshakes", ()):
                handshakes.append({"agent": agent.agent, **handshake.describe()})
                stops.append(handshake.stage)
                if _rejects_server(diagnosis, agent.agent):
                    stops.append("verify")
                if handshake.client_certificate in ("refused", "not_loaded"):
                    stops.append("client_certificate")

        # The probe goes on where the agent would stop, so the earliest failure is the agent's.
        stage = min(stops, key=_STAGES.index, default=None)
        return {
            "ok": None if stage is None else stage == "complete",
            "stage": stage,
            "handshakes": handshakes,
            "findings": findings_among(diagnosis, _CODES),
        }


def _rejects_server(diagnosis: HostDiagnosis, agent: str) -> bool:
    errors = [finding for finding in diagnosis.findings if finding.severity == "error"]
    return any(error.agent == agent and error.code in _VERIFY_CODES for error in errors)
