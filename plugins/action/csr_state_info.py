# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return what its authority holds for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..plugin_utils._ansible.node_action import NodeAction, findings_among
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._model.catalogue import FINDINGS

_REQUEST_CODES = [code for code in FINDINGS if code.startswith("csr_")]
_CODES = (
    *_REQUEST_CODES,
    "ca_unreachable",
    "handshake_failed",
    "ca_answer_unusable",
    "ca_holds_other_key",
    "cert_revoked",
    "not_enrolled",
    "cert_not_fetched",
    "cert_unknown_to_ca",
    "bootstrap_missing",
    "identity_rejected",
)


class ActionModule(NodeAction):
    lists_requests = True

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        identity, details = _first_identity(diagnosis)
        record = identity.get("record") or {}
        findings = findings_among(diagnosis, _CODES)
        if identity:
            # The other agent's findings are left out. Those of the host itself have no agent.
            findings = [each for each in findings if each["agent"] in (None, identity["agent"])]
        return {
            "agent": identity.get("agent"),
            "name": identity.get("name"),
            "state": record.get("state", "unknown"),
            "key_matches": details.get("key_matches", _key_matches(identity, record)),
            "verified": bool(record.get("verified")),
            "certificate": record.get("certificate"),
            "request": record.get("request"),
            "requests": [each.describe() for each in details.get("requests", ())],
            "findings": findings,
        }


def _first_identity(diagnosis: HostDiagnosis) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
    """Return the identity and the details of the first agent that has an identity."""
    for agent in diagnosis.agents:
        if agent.identity:
            return agent.identity, agent.details
    return {}, {}


def _key_matches(identity: Mapping[str, Any], record: Mapping[str, Any]) -> bool | None:
    at_authority = record.get("certificate") or record.get("request")
    if not at_authority:
        return None
    key = identity["key"]
    # A missing key matches nothing, but one that cannot be read may be the right one.
    if not key["sha256"] and key["state"] != "missing":
        return None
    return at_authority["key_sha256"] == key["sha256"]
