# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Puppet agent, as the fleet's judgement sees it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

from ...module_utils._puppet.ca_reader import name_problem
from .._model.findings import Finding, found, status_of
from .._model.pki import Crl, crl_of, iso, issuers_of, load_certificates
from .._model.settings import Policy
from .._model.steps import AgentDiagnosis, AgentEvidence
from .._model.unlisted import unlisted_names
from . import agent_rules, authority_steps, rules
from .evidence import Operator, PuppetNode
from .plan import Planner, previous_name
from .retirement import plan_retirement
from .script import ruby_script
from .steps import agent_arguments, ca_arguments


class Puppet:
    asking_module = "puppet_ca_step"
    take_authority_steps = staticmethod(authority_steps.take)

    def probe_arguments(self, policy: Policy) -> dict[str, Any]:
        return {**agent_arguments(policy), "script": ruby_script()}

    def step_arguments(self) -> dict[str, Any]:
        return {"script": ruby_script()}

    def load(self, case: AgentEvidence) -> PuppetNode | None:
        if case.evidence["config"]["state"] != "ok":
            rules.configuration(case.evidence["config"])
            return None
        return PuppetNode(case.evidence, case.answer, controller_time=case.controller_time)

    def diagnose(self, case: AgentEvidence) -> AgentDiagnosis:
        node, policy = self.load(case), case.policy
        if not node:
            finding, word = rules.configuration(case.evidence["config"]), case.evidence.get("agent")
            if word and word["state"] == "no_answer":
                finding = agent_rules.no_answer(word["message"], [finding])
            return AgentDiagnosis("puppet", [finding])
        findings = rules.diagnose(node, policy, node.offset or case.controller_offset)
        plan = Planner(node, findings, policy, case.answer).plan()
        # What the node asks for is in a file that only the agent's library reads.
        follows_node = policy.puppet_extensions == "requested" and not case.is_proved
        has_work = plan.steps or previous_name(node, policy) or follows_node
        return AgentDiagnosis(
            "puppet",
            findings,
            identity=_identity(node),
            details=_details(node, case.evidence),
            offset=node.offset,
            now=node.now,
            windows=node.windows,
            plan=plan,
            works=node.works,
            can_ask_agent=not node.agent,
            needs_agent=not node.agent and bool(has_work or status_of(findings) in ("broken", "unknown")),
            lease_holder=node.quarantine["holder"],
            question=_question(node, policy),
            needs_answer=not (node.record and node.record.crls) or node.is_refused or bool(previous_name(node, policy)),
        )

    def diagnose_name(self, name: str, policy: Policy, answer: Mapping[str, Any] | None) -> AgentDiagnosis:
        """For a name that is to be retired, whether or not it has a host."""
        plan, operator = plan_retirement(name, policy, answer), Operator.load(answer, name)
        findings, identity = [], None
        if not answer or not operator or not operator.record:
            findings.append(found("ca_answer_unusable", plan.holds[0].message, advice="Nothing was changed."))
        elif plan.steps:
            what = "a certificate" if operator.record.certificate else "a request"
            findings.append(found("not_retired", f"The CA holds {what} for {name}."))
            identity = _identity_at_ca(name, operator, answer)
        elif not operator.was_retired:
            plan.mistake = f"nodecert_decommission names {name}, which the CA does not know."
        question = {"names": [name], "serials": [], "tickets": {}}
        return AgentDiagnosis("puppet", findings, identity=identity, plan=plan, question=question, needs_answer=True)

    def access(self, policy: Policy) -> dict[str, Any]:
        return {**ca_arguments(policy), "previous_bundle": policy.puppet_previous_bundle}

    def are_apart(self, first: Policy, second: Policy) -> bool:
        has_url = first.puppet_ca_url or second.puppet_ca_url
        return first.contradicts(second, "puppet_ca_url" if has_url else "remote_delegate")

    def is_worth_listing(self, policy: Policy) -> bool:
        return bool(policy.puppet_ca_cert or policy.remote_delegate)

    def lasting(self, answer: Mapping[str, Any]) -> dict[str, Any]:
        return {field: answer[field] for field in ("certificates", "listing_problem") if field in answer}

    def question(
        self,
        access: Mapping[str, Any],
        parts: Sequence[Mapping[str, Any]],
        lasting: Mapping[str, Any],
        *,
        repairs: bool,
    ) -> dict[str, Any] | None:
        if lasting and not parts:
            return None
        options = dict(access)
        question = {
            "names": sorted({name for part in parts for name in part["names"]}),
            "serials": sorted({serial for part in parts for serial in part["serials"]}),
            "tickets": {name: tickets for part in parts for name, tickets in part["tickets"].items()},
            "previous_bundle": options.pop("previous_bundle"),
            "listing": not lasting,
        }
        return {**options, "question": question}

    def from_inventory(self, policies: Iterable[Policy]) -> Mapping[str, Any]:
        return {}

    def authority_findings(self, answer: Mapping[str, Any], known_names: Set[str]) -> Iterator[Finding]:
        # Hosts that needed the answer show its problem as their hold.
        problem = answer.get("listing_problem") or (None if answer["for_hosts"] else answer.get("problem"))
        if problem:
            yield found("ca_answer_unusable", f"The CA was not listed. {problem}", severity="info")
        listed = answer.get("certificates") or ()
        unlisted = [each for each in listed if each["name"] not in known_names and not each["is_infrastructure"]]
        for state, code in (("requested", "foreign_requests"), ("signed", "foreign_certificates")):
            names = (each["name"] for each in unlisted if each["state"] == state)
            yield from unlisted_names("puppet", code, names, authority=_authority_of(answer))


def _question(node: PuppetNode, policy: Policy) -> dict[str, Any] | None:
    names = [
        name for name in (node.name, previous_name(node, policy)) if name and name != "ca" and not name_problem(name)
    ]
    if not (node.ca and node.ca.leaf and node.name in names):
        return None
    certificates = [node.cert, *(each.leaf for each in node.handshakes), *(cert for cert, dummy in node.other_pairs)]
    return {
        "names": names,
        "serials": [cert.serial for cert in certificates if cert],
        "tickets": {node.name: node.quarantine["tickets"]},
    }


def _identity_at_ca(name: str, operator: Operator, answer: Mapping[str, Any]) -> dict[str, Any]:
    cert = operator.record and operator.record.certificate
    request = operator.record and operator.record.request
    state = "requested"
    if cert:
        state = "revoked" if operator.is_revoked else "signed"
    return {
        "agent": "puppet",
        "name": name,
        "authority": _authority_of(answer),
        "key": {"path": "", "state": "unused", "sha256": None},
        "certificate": None,
        "record": _record(state, True, cert, request),
        "expiries": [],
    }


def _record(state: str, verified: bool, cert: Any, request: Any) -> dict[str, Any]:
    return {
        "state": state,
        "verified": verified,
        "certificate": cert and cert.describe(),
        "request": request and {name: request[name] for name in ("key_sha256", "fingerprint")},
    }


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
    record = node.record and _record(_record_state(node), node.record_is_verified, node.held_cert, node.pending)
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
