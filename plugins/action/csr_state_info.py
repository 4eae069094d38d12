# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Probe a host and return what its authority holds for it."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._ansible.node_action import NodeAction, findings_among
from ..plugin_utils._fleet.catalogue import FINDINGS
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._model.identity import DescribedIdentity, DescribedRecord
from ..plugin_utils._model.steps import Details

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


_UNKNOWN: DescribedRecord = {"state": "unknown", "verified": False, "certificate": None, "request": None}


class ActionModule(NodeAction):
    lists_requests = True

    def show(self, diagnosis: HostDiagnosis) -> dict[str, Any]:
        identity, details = _first_identity(diagnosis)
        record = (identity["record"] if identity else None) or _UNKNOWN
        findings = findings_among(diagnosis, _CODES)
        if identity:
            # The other agent's findings are left out. Those of the host itself have no agent.
            findings = [each for each in findings if each["agent"] in (None, identity["agent"])]
        return {
            "agent": identity and identity["agent"],
            "name": identity and identity["name"],
            "state": record["state"],
            "key_matches": details.get("key_matches", _key_matches(identity, record)),
            "verified": bool(record["verified"]),
            "certificate": record["certificate"],
            "request": record["request"],
            "requests": [each.describe() for each in details.get("requests", ())],
            "findings": findings,
        }


def _first_identity(diagnosis: HostDiagnosis) -> tuple[DescribedIdentity | None, Details]:
    """Return the identity and the details of the first agent that has an identity."""
    for agent in diagnosis.agents:
        if agent.identity:
            return agent.identity, agent.details
    return None, {}


def _key_matches(identity: DescribedIdentity | None, record: DescribedRecord) -> bool | None:
    at_authority = record["certificate"] or record["request"]
    if not identity or not at_authority:
        return None
    key = identity["key"]
    # A missing key matches nothing, but one that cannot be read may be the right one.
    if not key["sha256"] and key["state"] != "missing":
        return None
    return at_authority["key_sha256"] == key["sha256"]
