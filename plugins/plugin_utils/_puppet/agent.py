# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Puppet agent, as the fleet's judgement sees it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any

from ...module_utils._puppet.ca_reader import name_problem
from .._model.findings import Finding, found
from .._model.pki import Crl, crl_of, iso, issuers_of, load_certificates
from .._model.settings import Policy
from .._model.steps import AgentDiagnosis, AgentEvidence
from .._model.unlisted import unlisted_names
from . import rules
from .evidence import PuppetNode
from .plan import agent_arguments, ca_arguments, plan_repair


class Puppet:
    asking_module = "puppet_ca_info"
    once_a_run: Sequence[str] = ("certificates", "listing_problem")

    def probe_arguments(self, policy: Policy) -> dict[str, Any]:
        return agent_arguments(policy)

    def searched(self, evidence: Mapping[str, Any]) -> Sequence[str] | None:
        return evidence["config"]["searched"] if evidence["config"]["state"] == "not_found" else None

    def assess(self, case: AgentEvidence) -> AgentDiagnosis:
        if case.evidence["config"]["state"] != "ok":
            return AgentDiagnosis("puppet", [rules.configuration(case.evidence["config"])])
        node = PuppetNode(case.evidence, case.answer, controller_time=case.controller_time)
        findings = rules.diagnose(node, case.policy, node.offset or case.controller_offset)
        plan = plan_repair(node, findings, case.policy, case.answer)
        askable = node.ca and node.ca.leaf and node.name != "ca" and not name_problem(node.name)
        return AgentDiagnosis(
            "puppet",
            findings,
            identity=_identity(node),
            details=_details(node, case.evidence),
            offset=node.offset,
            now=node.now,
            windows=node.windows,
            steps=plan.steps,
            holds=plan.holds,
            replaces_identity=any(each.step == "sign" for each in plan.steps) and bool(node.held_cert or node.cert),
            changes_key=plan.new_key or bool(plan.steps and node.quarantine["unfinished"]),
            max_lag=case.policy.max_clock_skew if plan.hands_crl else None,
            lease_holder=node.quarantine["holder"],
            question={"name": node.name, "serial": node.cert and node.cert.serial} if askable else None,
            needs_answer=not (node.record and node.record.crls),
        )

    def access(self, policy: Policy) -> dict[str, Any]:
        previous = {"previous_bundle": policy.puppet_previous_bundle} if policy.puppet_previous_bundle else {}
        return {**ca_arguments(policy), **previous}

    def are_apart(self, first: Policy, second: Policy) -> bool:
        has_url = first.puppet_ca_url or second.puppet_ca_url
        return first.contradicts(second, "puppet_ca_url" if has_url else "remote_delegate")

    def can_survey(self, policy: Policy) -> bool:
        return bool(policy.puppet_ca_cert or policy.remote_delegate)

    def question(self, parts: Sequence[Mapping[str, Any]], *, first: bool) -> dict[str, Any]:
        return {
            "names": sorted({part["name"] for part in parts}),
            "serials": sorted({part["serial"] for part in parts if part["serial"]}),
            "check_access": True,
            "listing": "if_allowed" if first else "never",
        }

    def survey(self, answer: Mapping[str, Any], known_names: Set[str]) -> Iterator[Finding]:
        # Hosts that needed the answer show its problem as their hold.
        problem = answer.get("listing_problem") or (None if answer["for_hosts"] else answer.get("problem"))
        if problem:
            yield found("ca_answer_unusable", f"The CA was not listed. {problem}", severity="info")
        unknown = [each for each in answer.get("certificates") or () if each["name"] not in known_names]
        for state, code in (("requested", "foreign_requests"), ("signed", "foreign_certificates")):
            names = (each["name"] for each in unknown if each["state"] == state)
            yield from unlisted_names("puppet", code, names, authority=_authority_of(answer))


def _authority_of(answer: Mapping[str, Any]) -> str | None:
    """A bundle may hold several CAs. The one that answered signs the first CRL."""
    bundle = load_certificates(answer.get("bundle"))
    crls = [Crl.load(each) for each in answer.get("crl", {}).get("crls") or ()][:1]
    own = [each for each in bundle if crl_of(each, crls)] or bundle
    return own[0].key_sha256[:16] if own else None


def _record_state(node: PuppetNode) -> str:
    if node.held_cert:
        return "revoked" if node.is_revoked(node.held_cert) else "signed"
    return "requested" if node.pending else "absent"


def _identity(node: PuppetNode) -> dict[str, Any]:
    anchor = (node.ca and node.ca.leaf) or node.cert
    chain = (anchor and issuers_of(anchor, node.served_bundle or node.bundle, node.links)) or ()
    crls = node.record.crls if node.record else node.crls
    ends = [
        *(("certificate", cert.subject, cert.not_after) for cert in [node.cert] if cert),
        *(("server", each.leaf.subject, each.leaf.not_after) for each in node.handshakes if each.leaf),
        *(("ca", issuer.subject, issuer.not_after) for issuer in chain),
        *(("crl", ca.subject, crl.next_update) for ca in chain if (crl := crl_of(ca, crls)) and crl.next_update),
    ]
    record = node.record and {
        "state": _record_state(node),
        "verified": node.record_is_verified,
        "certificate": node.held_cert and node.held_cert.describe(),
        "request": node.pending and {name: node.pending[name] for name in ("key_sha256", "fingerprint")},
    }
    return {
        "agent": "puppet",
        "name": node.name,
        # By key, since one CA has many addresses and two CAs can have one name.
        "authority": chain[0].key_sha256[:16] if chain else node.ca and node.ca.address,
        "key": node.key.describe(),
        "certificate": node.cert and node.cert.describe(),
        "record": record,
        "expiries": [{"kind": kind, "subject": subject, "not_after": iso(end)} for kind, subject, end in ends],
    }


def _details(node: PuppetNode, evidence: Mapping[str, Any]) -> dict[str, Any]:
    files = {name: evidence[name] for name in ("cert", "key", "request")}
    return {"handshakes": node.handshakes, "files": files}
