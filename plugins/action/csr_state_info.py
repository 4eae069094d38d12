# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return what its authority holds for it."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.node_action import NodeAction, findings_among
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._model.catalogue import FINDINGS

_CODES = (
    *(code for code in FINDINGS if code.startswith("csr_")),
    *("ca_unreachable", "handshake_failed", "ca_answer_unusable", "ca_holds_other_key", "cert_revoked"),
    *("not_enrolled", "cert_not_fetched", "cert_unknown_to_ca", "bootstrap_missing", "identity_rejected"),
)


class ActionModule(NodeAction):
    lists_requests = True

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        identity, details = next(
            ((each.identity, each.details) for each in diagnosis.agents if each.identity), ({}, {})
        )
        record = identity.get("record") or {}
        held = record.get("certificate") or record.get("request")
        key = identity.get("key", {})
        comparable = held and (key["sha256"] or key["state"] == "missing")
        matches = held["key_sha256"] == key["sha256"] if held and comparable else None
        findings = findings_among(diagnosis, _CODES)
        return {
            "agent": identity.get("agent"),
            "name": identity.get("name"),
            "state": record.get("state", "unknown"),
            "key_matches": details.get("key_matches", matches),
            "verified": bool(record.get("verified")),
            "certificate": record.get("certificate"),
            "request": record.get("request"),
            "requests": [each.describe() for each in details.get("requests", ())],
            "findings": [each for each in findings if not identity or each["agent"] in (None, identity["agent"])],
        }
