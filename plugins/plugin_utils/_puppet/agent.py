# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Puppet agent, as the fleet sees it. _fleet/registry.py describes each method."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Final

from ...module_utils._node.evidence import FilesToMatch
from ...module_utils._node.orders import Order
from ...module_utils._puppet.ca_reader import name_problem
from ...module_utils._puppet.ca_receipts import newest_of
from ...module_utils._puppet.ca_types import (
    CaAccess,
    CaQuestion,
    CaResult,
    HostQuestion,
    ListedName,
    ListedSerial,
)
from ...module_utils._puppet.evidence import PuppetEvidence
from .._model.findings import Finding, status_of
from .._model.goals import MOVE, RENAME
from .._model.identity import DescribedIdentity, DescribedRecord, DescribedRequest, Expiry
from .._model.pki import Certificate, Crl, crl_of, iso, load_certificates
from .._model.steps import AgentDiagnosis, AnswerSources, Outcome, Run
from .._model.unlisted import unlisted_names
from . import agent_rules, move_rules, overrides, recorded, rules
from .authority.evidence import survey
from .authority.rules import with_agents_findings
from .ca_record import CaAnswer, CaRecord, DelegateReading
from .case import Case, previous_name
from .catalogue import found
from .destination import Destination, probe_option
from .earlier import certificates_on, left_unrevoked, still_valid
from .evidence import PuppetInput, PuppetNode
from .goals import renew_authority, retire
from .kept_goal import claimed_previous_name, variables_to_keep
from .plan import plan_repair
from .script import ruby_script, steps_script
from .settings import PuppetPolicy
from .steps import agent_arguments, ca_arguments
from .unlisted import unlisted_entries, worth_reading

_OF_THE_LISTING: Final = ("certificates", "listing_problem", "is_listing_denied", "unrevoked", "puppetdb_answered")


class _Access(CaAccess):
    previous_bundle: str | None


class Puppet:
    asking_module = "puppet_ca_step"
    authority_evidence = staticmethod(survey)

    def probe_arguments(self, policy: PuppetPolicy) -> dict[str, object]:
        return {**agent_arguments(policy), "puppet_destination": probe_option(policy), "script": ruby_script()}

    def step_arguments(self) -> dict[str, object]:
        return {"script": steps_script()}

    def diagnose(self, given: PuppetInput) -> AgentDiagnosis:
        diagnosis = self._diagnose_agent(given)
        if not given.policy.renews_authority:
            return diagnosis
        findings, plan = renew_authority.diagnose(given)
        findings = with_agents_findings(findings, diagnosis.findings)
        return replace(diagnosis, findings=findings, plan=plan, question=None, needs_answer=False)

    def _diagnose_agent(self, given: PuppetInput) -> AgentDiagnosis:
        node, policy = _node_of(given), given.policy
        if not node:
            return AgentDiagnosis("puppet", [_configuration_finding(given.evidence)])
        destination = Destination.load(given, node)
        findings = [
            *rules.diagnose(node, policy, node.offset or given.controller_offset),
            *left_unrevoked(node, given.answer),
            *overrides.findings(node, policy),
            *move_rules.diagnose(node, destination, policy),
        ]
        plan = plan_repair(Case(node, findings, policy, given.answer, destination))

        is_renamed = bool(previous_name(node, policy)) or plan.goal is RENAME
        # What the node asks for is in a file that only the agent's library reads.
        follows_node = policy.puppet_extensions == "requested"
        # A forced re-enrolment has its steps again as soon as they are taken.
        may_change = is_renamed or (not given.is_proved and (bool(plan.steps) or follows_node))
        # The quick question checks no CRL, and a server may have changed its certificate since the agent's last run.
        is_in_doubt = status_of(findings) in ("broken", "unknown") or _own_crl_may_object(node)
        # Without the CA's CRL, or when the CA refuses it, the node cannot tell if it is revoked.
        may_be_revoked = not node.crls_at_ca or node.is_refused
        raw = given.evidence
        files: FilesToMatch = {"cert": raw["cert"], "key": raw["key"], "request": raw["request"]}
        return AgentDiagnosis(
            "puppet",
            findings,
            identity=_identity(node),
            details={"handshakes": node.handshakes, "files": files},
            offset=node.offset,
            now=node.now,
            windows=node.windows,
            plan=plan,
            works=node.works,
            can_ask_agent=not node.agent,
            needs_agent=not node.agent and (may_change or is_in_doubt),
            lease_holder=node.quarantine["holder"],
            question=_question(node, policy) or (_question(destination.node, policy) if destination else None),
            needs_answer=may_be_revoked or is_renamed or plan.goal is MOVE,
        )

    def diagnose_name(
        self,
        name: str,
        policy: PuppetPolicy,
        answer: CaAnswer | None,
        hosts: Sequence[PuppetInput],
        doubts: Sequence[str],
    ) -> AgentDiagnosis:
        """Diagnose a name that is to be retired. `hosts` has the evidence of those that may have that name."""
        named = [(node, host.policy) for host in hosts if (node := _node_of(host)) and node.name == name]
        plan = retire.plan(name, policy, answer, named, doubts)
        reading = DelegateReading.load(answer, name)
        findings, identity = [], None
        if not answer or not reading or not reading.record:
            message = plan.holds[0].message
            findings.append(found("ca_answer_unusable", message, advice="Nothing was changed."))
        elif any(step.at_authority for step in plan.steps):
            what = "a request" if reading.record.request and not reading.certificate else "a certificate"
            findings.append(found("not_retired", f"The CA holds {what} for {name}."))
            identity = _identity_at_ca(name, reading.record, answer, is_revoked=reading.is_revoked)
        elif plan.steps:
            findings.append(found("not_retired", f"An unfinished repair would enrol {name} again."))
        serials = [cert.serial for node, dummy in named for cert in certificates_on(node)]
        return AgentDiagnosis(
            "puppet",
            findings,
            identity=identity,
            plan=plan,
            question=HostQuestion(names=[name], serials=serials, tickets={}, variables={}),
            needs_answer=True,
        )

    def access(self, policy: PuppetPolicy) -> _Access:
        return {**ca_arguments(policy), "previous_bundle": policy.puppet_previous_bundle}

    def are_apart(self, first: PuppetPolicy, second: PuppetPolicy) -> bool:
        if first.puppet_ca_url or second.puppet_ca_url:
            return first.contradicts(second, "puppet_ca_url")
        return first.contradicts(second, "remote_delegate")

    def is_worth_listing(self, policy: PuppetPolicy) -> bool:
        return bool(policy.puppet_ca_cert or policy.remote_delegate) and not policy.renews_authority

    def reusable_part(self, answer: CaAnswer) -> Mapping[str, object]:
        return {field: answer[field] for field in _OF_THE_LISTING if field in answer}

    def question(
        self,
        access: _Access,
        parts: Sequence[HostQuestion],
        earlier: CaAnswer,
        *,
        repairs: bool,
    ) -> dict[str, object] | None:
        if earlier and not parts:
            return None
        names, serials, tickets, variables = set(), set(), {}, {}
        for part in parts:
            names.update(part["names"])
            serials.update(part["serials"])
            tickets.update(part["tickets"])
            variables.update(part["variables"])
        question: CaQuestion = {
            "names": sorted(names),
            "serials": sorted(serials),
            "tickets": tickets,
            "variables": variables,
            "previous_bundle": access["previous_bundle"],
            "listing": not earlier,
            "listed": _needed_of(earlier.get("certificates") or ()),
        }
        options = {name: value for name, value in access.items() if name != "previous_bundle"}
        return {**options, "question": question}

    def complete(
        self, answer: CaAnswer, options: Mapping[str, Any] | None, sources: AnswerSources[PuppetPolicy]
    ) -> None:
        if options is None:
            return
        if answer["records"]:
            recorded.complete(answer, options["question"], sources.changes_since, answer["asked"])
        listing = answer.get("certificates")
        if not (options["question"]["listing"] and listing and sources.names):
            return
        names = worth_reading(listing, set(sources.names), sources.unexamined_hosts())
        if names:
            # If this fails, unlisted.csv only lacks their trusted facts.
            result, dummy = sources.run(self.asking_module, {**options, "question": {"certificates_of": names}})
            for entry in listing:
                entry["encoded"] = result.get("encoded", {}).get(entry["name"])

    def authority_findings(
        self,
        answer: CaAnswer,
        known_names: Set[str],
    ) -> Iterator[Finding]:
        problem = answer.get("listing_problem")
        # Hosts that needed the answer already show its problem as their hold.
        if not problem and not answer["for_hosts"]:
            problem = answer.get("problem")
        if problem:
            yield found("ca_answer_unusable", f"The CA was not listed. {problem}", severity="info")

        unlisted = defaultdict(list)
        for entry in unlisted_entries(answer.get("certificates") or (), known_names):
            unlisted[entry["state"]].append(entry["name"])
        authority = authority_of(answer)
        for state, code in (("requested", "foreign_requests"), ("signed", "foreign_certificates")):
            yield from unlisted_names("puppet", code, unlisted[state], authority=authority)

    def take_authority_steps(self, run: Run, due: Mapping[str, Sequence[Order]]) -> Iterator[tuple[str, Outcome]]:
        """Starting a module costs more than all its requests, so one CA's hosts share a run."""
        hosts_by_access = defaultdict(list)
        for host, steps in due.items():
            access = json.dumps(steps[0]["arguments"]["access"], sort_keys=True)
            hosts_by_access[access].append(host)
        for access, hosts in hosts_by_access.items():
            orders = [due[host] for host in hosts]
            result, problem = run("puppet_ca_step", {**json.loads(access), "orders": orders})
            for number, host in enumerate(hosts):
                if problem:
                    yield host, Outcome(problem=problem, is_unknown=True)
                else:
                    outcome = result["outcomes"][number]
                    yield host, Outcome(**outcome, findings=list(_left_valid(outcome["done"], due[host])))


def _node_of(given: PuppetInput) -> PuppetNode | None:
    if given.evidence["config"]["state"] != "ok":
        return None
    return PuppetNode(given.evidence, given.answer, controller_time=given.controller_time)


def _left_valid(done: Sequence[CaResult], orders: Sequence[Order]) -> Iterator[Finding]:
    for result, order in zip(done, orders, strict=False):
        if result.get("still_valid"):
            yield replace(still_valid(order["arguments"]["name"], result["still_valid"]), agent="puppet")


def _needed_of(listing: Sequence[ListedName]) -> list[ListedSerial]:
    """Return what the delegate must know of an earlier listing: the records that are set aside, and the last serial."""
    newest = newest_of(entry["serial"] for entry in listing)
    needed = [entry for entry in listing if entry["replaces"] or entry["serial"] == format(newest, "x")]
    return [{"name": entry["name"], "serial": entry["serial"]} for entry in needed]


def _own_crl_may_object(node: PuppetNode) -> bool:
    """Each CA counts its own serials, so the first agent's is often that of the signing CA too."""
    for cert in filter(None, (node.cert, *node.server_certs, *node.links, *node.bundle)):
        for crl in node.crls:
            if cert.serial in crl.revoked:
                issuers = (cert,) if cert.is_root else node.chain_of(cert, node.bundle)
                if not issuers or crl.is_from(issuers[0]):
                    return True
    return False


def _configuration_finding(evidence: PuppetEvidence) -> Finding:
    config, agent = evidence["config"], evidence.get("agent")
    finding = rules.configuration(config)
    if agent and agent["state"] == "no_answer":
        # On Windows, nothing but the agent's library reads puppet.conf.
        return agent_rules.no_answer(agent["message"], [] if config["state"] == "unknown" else [finding])
    return finding


def _question(node: PuppetNode, policy: PuppetPolicy) -> HostQuestion | None:
    if not node.ca_server_cert or not _is_node_name(node.name):
        return None
    old_names = {previous_name(node, policy), claimed_previous_name(node)}
    certificates = [*certificates_on(node), *node.server_certs]
    return {
        "names": [node.name, *(name for name in old_names if name and _is_node_name(name))],
        "serials": [cert.serial for cert in certificates],
        "tickets": {node.name: node.quarantine["tickets"]},
        "variables": {node.name: variables_to_keep(policy, node.name)},
    }


def _is_node_name(name: str) -> bool:
    """Under the name `ca`, a CA serves its own certificate."""
    return name != "ca" and not name_problem(name)


def _identity_at_ca(
    name: str,
    record: CaRecord,
    answer: CaAnswer,
    *,
    is_revoked: bool,
) -> DescribedIdentity:
    """Return the report's entry for a name that has no node."""
    return {
        "agent": "puppet",
        "name": name,
        "authority": authority_of(answer),
        "key": {"path": "", "state": "unused", "sha256": None},
        "certificate": None,
        "record": _describe_record(record, is_revoked=is_revoked, is_verified=True),
        "expiries": [],
    }


def _describe_record(record: CaRecord, *, is_revoked: bool, is_verified: bool) -> DescribedRecord:
    state, certificate, request = "absent", None, None
    if record.request:
        state = "requested"
        request = DescribedRequest(key_sha256=record.request["key_sha256"], fingerprint=record.request["fingerprint"])
    if record.certificate:
        state = "revoked" if is_revoked else "signed"
        certificate = record.certificate.describe()
    return {"state": state, "verified": is_verified, "certificate": certificate, "request": request}


def authority_of(answer: CaAnswer) -> str | None:
    """A bundle may hold several CAs. The one that answered has signed the first CRL."""
    bundle = load_certificates(answer.get("bundle"))
    if not bundle:
        return None
    crls = answer["crl"]["crls"] if "crl" in answer else None
    if crls:
        first_crl = Crl.load(crls[0])
        for ca in bundle:
            if first_crl.is_from(ca):
                return ca.key_sha256[:16]
    return bundle[0].key_sha256[:16]


def _identity(node: PuppetNode) -> DescribedIdentity:
    chain: Sequence[Certificate] = ()
    leaf = node.ca_server_cert or node.cert
    if leaf:
        chain = node.chain_of(leaf, node.served_bundle or node.bundle)

    authority = None
    if chain:
        # The key names the authority, since one CA has many addresses and two can have one name.
        authority = chain[0].key_sha256[:16]
    elif node.ca_handshake:
        authority = node.ca_handshake.address

    record = None
    if node.record:
        is_revoked = node.cert_at_ca is not None and node.is_revoked(node.cert_at_ca)
        is_verified = node.record_is_verified
        record = _describe_record(node.record, is_revoked=is_revoked, is_verified=is_verified)
    return {
        "agent": "puppet",
        "name": node.name,
        "authority": authority,
        "key": node.key.describe(),
        "certificate": node.cert.describe() if node.cert else None,
        "record": record,
        "expiries": list(_expiries(node, chain)),
    }


def _expiries(node: PuppetNode, chain: Sequence[Certificate]) -> Iterator[Expiry]:
    if node.cert:
        yield _expiry("certificate", node.cert.subject, node.cert.not_after)
    for cert in node.server_certs:
        yield _expiry("server", cert.subject, cert.not_after)
    for ca in chain:
        yield _expiry("ca", ca.subject, ca.not_after)
    crls = node.record.crls if node.record else node.crls
    for ca in chain:
        crl = crl_of(ca, crls)
        if crl and crl.next_update:
            yield _expiry("crl", ca.subject, crl.next_update)


def _expiry(kind: str, subject: str, end: float) -> Expiry:
    return {"kind": kind, "subject": subject, "not_after": iso(end)}
