# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Plan the smallest repair of a kubelet: keep a good pair, else link one, else get a new one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._node.x509 import to_pem
from .._model.changes import change
from .._model.findings import Finding, found
from .._model.goals import ENROL, REISSUE, RENEW, TRUST
from .._model.holds import is_blocked
from .._model.pki import DAY, iso
from .._model.settings import Policy
from .._model.steps import BUNDLE_FAULTS, Approval, Effect, Plan, Step, non_empty
from . import holds as kubelet_holds
from .evidence import KINDS, KubeletNode
from .request_rules import latest
from .verdicts import JudgedRequest, standing_denials
from .vouching import Sources, lies_in_prefix

# A younger certificate is never renewed. Otherwise every run would renew where the signer's
# certificates are shorter than nodecert_renew_within.
_JUST_ISSUED = DAY

# A fault is the code of a finding, and the kind of certificate that it is about.
_Faults = set[tuple[str, str | None]]


@dataclass
class _Changes:
    new_key: bool = False
    # This maps a kind to the file to which its link is to lead.
    relink: dict[str, str] = field(default_factory=dict)
    discard_serving: bool = False
    point_kubeconfig: bool = False
    bundle: bool = False
    restart: bool = False
    # The kubelet's own requests of these kinds are to be approved.
    approve: list[str] = field(default_factory=list)

    @property
    def touches_files(self) -> bool:
        return any((self.new_key, self.relink, self.discard_serving, self.point_kubeconfig, self.bundle))


def cluster_arguments(policy: Policy) -> dict[str, Any]:
    given = {
        "kubeconfig": policy.kubeconfig,
        "context": policy.kube_context,
        "serving_bundle": policy.kubelet_serving_bundle,
    }
    return non_empty({**given, "allow_unverified_tls": policy.kube_allow_unverified_tls})


def agent_arguments(policy: Policy) -> dict[str, Any]:
    names = ("kubelet_kubeconfig", "kubelet_bootstrap_kubeconfig", "kubelet_cert_dir")
    return {name: getattr(policy, name) for name in names}


def plan_repair(
    node: KubeletNode,
    findings: Sequence[Finding],
    judged: Sequence[JudgedRequest],
    policy: Policy,
    problem: str | None,
) -> Plan:
    """`problem` is why the delegate could not read the cluster."""
    holds = list(kubelet_holds.authority(node, policy, problem))
    asked = None
    if policy.forces(node.name):
        asked = REISSUE
    elif _renewal_is_due(node):
        asked = RENEW
    if policy.renews_authority:
        return Plan()
    if node.manages_itself or _is_blocked(node, findings):
        return Plan(asked, holds=holds)
    changes = _changes(node, findings, judged, policy)
    if not changes.restart and not changes.approve:
        return Plan(asked, holds=holds)
    would_not_start = node.lacks_client_ca and not _replaces_client_ca(node, changes)
    if changes.restart and would_not_start:
        return Plan(asked, holds=holds)

    only_trust = changes.bundle and not changes.new_key
    plan = Plan(
        asked or (TRUST if only_trust else ENROL),
        steps=list(_Steps(node, policy, changes).all()),
        holds=[*holds, *_holds(node, changes)],
    )
    old = node.good_certificates.get("client")
    if old and asked is REISSUE:
        still_valid = _still_valid(node, old.not_after, changes)
        return replace(plan, approval=Approval(details=["reissue"]), afterwards=[still_valid])
    if old and asked is RENEW:
        return replace(plan, deadline=old.not_after)
    return plan


def _effects(node: KubeletNode, changes: _Changes) -> Iterator[Effect]:
    had_identity = node.pair("client").exists or node.stores["client"].form != "missing"
    if changes.new_key and had_identity:
        yield "replaces_identity"
    if changes.discard_serving:
        yield "replaces_serving_certificate"
    if changes.new_key or node.quarantine["unfinished"]:
        yield "changes_key"
    if node.config["control_plane"] or (changes.restart and node.works):
        yield "risks_outage"


def _is_blocked(node: KubeletNode, findings: Sequence[Finding]) -> bool:
    if node.starts_own_server:
        # The repair itself brings that server back.
        findings = [finding for finding in findings if finding.code != "ca_unreachable"]
    return is_blocked(findings)


def _holds(node: KubeletNode, changes: _Changes) -> kubelet_holds.Holds:
    needs = list(changes.approve)
    if changes.new_key:
        needs += ["submit", "client"]
        yield from kubelet_holds.denied(node)
    if changes.bundle:
        yield from kubelet_holds.unfit_bundle(node)
    yield from kubelet_holds.permissions(node, needs)


def _renewal_is_due(node: KubeletNode) -> bool:
    if node.config["rotates_client"] or node.manages_itself:
        return False  # The kubelet renews its own certificate.
    cert = node.good_certificates.get("client")
    if not cert or node.now - cert.not_before < _JUST_ISSUED:
        return False
    return cert.not_after - node.now < (node.policy.renew_within or 0) * DAY


def _still_valid(node: KubeletNode, end: float, changes: _Changes) -> Finding:
    message = f"Kubernetes cannot revoke. Whoever has the old key can act as {node.name} until {iso(end)}."
    has_serving_key = node.own_serving or "serving" in node.kinds
    if has_serving_key and not changes.discard_serving:
        message += " The key of its serving certificate was not replaced."
    return replace(found("old_key_still_valid", message), agent="kubelet")


def _replaces_client_ca(node: KubeletNode, changes: _Changes) -> bool:
    """The clientCAFile is replaced along with the bundle only where it was a copy of it."""
    if not node.client_ca_file or not node.bundle_file:
        return False
    is_copy = node.client_ca_file.path == node.bundle_file.path or node.client_ca == node.bundle
    return changes.bundle and is_copy


def _serving_request_would_pass(node: KubeletNode) -> bool:
    if "serving" not in node.kinds or node.serves_own_file:
        return False
    if not node.cluster:
        return False
    if not node.node_object or not node.ip_addresses:
        return False
    if standing_denials(node.cluster, node.name, "serving", node.known):
        return False
    return not Sources(node.cluster, node.name, node.known).unvouched(node.node_object.addresses)


def _lacks_serving(node: KubeletNode) -> bool:
    """Whether the kubelet has no good serving pair, and would ask for one."""
    if "serving" not in node.kinds:
        return False
    # A kubelet without an address never asks, and one that serves tlsCertFile need not.
    if node.has_no_address or node.serves_own_file:
        return False
    return not node.good_pair("serving")


def _changes(
    node: KubeletNode,
    findings: Sequence[Finding],
    judged: Sequence[JudgedRequest],
    policy: Policy,
) -> _Changes:
    faults = {(finding.code, finding.evidence.get("kind")) for finding in findings}
    changes = _Changes()
    changes.bundle = not node.route or any(finding.code in BUNDLE_FAULTS for finding in findings)
    for kind in node.kinds:
        good = node.good_pair(kind)
        if good and ("cert_link_broken", kind) in faults:
            changes.relink[kind] = good.cert_file.path
    if "client" in node.kinds:
        changes.new_key = _needs_new_key(node, faults, policy)
        changes.point_kubeconfig = ("kubeconfig_stale", None) in faults
    if changes.new_key:
        # The link must lead to the new pair, and not back to the old one.
        changes.relink.pop("client", None)
        bypasses_link = node.own_client is not None or node.kubeconfig["state"] == "missing"
        if bypasses_link:
            changes.point_kubeconfig = True
    if _must_discard_serving(node, faults, policy):
        changes.discard_serving = True
        changes.relink.pop("serving", None)
    _add_restart_and_approval(changes, node, faults, _open_verdicts(node, judged))
    return changes


def _needs_new_key(node: KubeletNode, faults: _Faults, policy: Policy) -> bool:
    if not node.good_pair("client"):
        return True
    if ("key_unusable", "client") in faults and node.is_good(node.pair("client")):
        return True  # The pair looks good, but OpenSSL cannot load it.
    return policy.forces(node.name) or _renewal_is_due(node)


def _must_discard_serving(node: KubeletNode, faults: _Faults, policy: Policy) -> bool:
    if not _lacks_serving(node):
        return policy.forces(node.name) and _serving_request_would_pass(node)
    if not node.pair("serving").exists:
        return False
    # A kubelet replaces an expired certificate by itself. It keeps, or fails on, any other bad one.
    for code, kind in faults:
        is_about_pair = kind == "serving" and code.startswith(("cert_", "key_"))
        if is_about_pair and code != "cert_expired":
            return True
    return False


def _open_verdicts(node: KubeletNode, judged: Sequence[JudgedRequest]) -> dict[str, str]:
    """Return, by kind, the verdict on the request that the kubelet is still waiting for."""
    verdicts = {}
    for kind in node.awaited_kinds:
        current = latest(judged, kind)
        if current and current.verdict != "issued":
            verdicts[kind] = current.verdict
    return verdicts


def _add_restart_and_approval(
    changes: _Changes,
    node: KubeletNode,
    faults: _Faults,
    verdicts: dict[str, str],
) -> None:
    wants_serving = _lacks_serving(node)
    if not wants_serving and ("cert_lacks_address", "serving") in faults:
        wants_serving = _serving_request_would_pass(node)
    has_asked = "serving" in verdicts
    # A request's key is only in the memory of the kubelet that made it.
    lost_its_key = node.is_down and verdicts.get("serving") == "approvable"
    must_ask = wants_serving and (not has_asked or lost_its_key)
    changes.restart = changes.touches_files or must_ask or bool(node.quarantine["unfinished"])

    if changes.restart:
        will_ask = wants_serving or changes.discard_serving or has_asked
        if will_ask:
            changes.approve = ["serving"]
    elif not node.is_down:
        worth_trying = ["approvable"]
        if node.policy.machine_wait:
            worth_trying.append("csr_unknown_address")
        changes.approve = [kind for kind, verdict in verdicts.items() if verdict in worth_trying]


class _Steps:
    def __init__(self, node: KubeletNode, policy: Policy, changes: _Changes) -> None:
        self._node, self._policy, self._changes = node, policy, changes

    def all(self) -> Iterator[Step]:
        changes = self._changes
        yield self._quarantine()
        if changes.new_key:
            message = f"Submit and approve the client request that {self._node.name} has just made"
            sign = self._at_cluster("sign", message, gives=("certificate",), takes=("request",))
            yield replace(sign, changes=[change("sign", self._node.name)])
        if changes.touches_files:
            yield self._install()
        if changes.restart:
            yield self._on_node(
                "restart",
                "Restart the kubelet",
                gives=("restarted_at", "restart_uptimes"),
                restart_command=self._policy.kubelet_restart_command,
            )
        if changes.approve:
            yield self._approve()
        prove = self._on_node(
            "prove",
            "Prove that the kubelet runs, and that the API server accepts it",
            takes=("restart_uptimes", "serving_fingerprint"),
            is_last=True,
        )
        yield replace(prove, effects=list(_effects(self._node, changes)))
        yield self._on_node("release", "Release the node")

    def _quarantine(self) -> Step:
        message = "Check that the repair can finish"
        if self._changes.new_key:
            message += ", and make a new key"
        fingerprints = {}
        for kind in KINDS:
            cert = self._node.stores[kind].current.cert
            fingerprints[kind] = cert.fingerprint if cert else None
        return self._on_node(
            "quarantine",
            message,
            gives=("request",),
            expected=fingerprints,
            new_key=self._changes.new_key,
            will_restart=self._changes.restart,
            restart_command=self._policy.kubelet_restart_command,
        )

    def _install(self) -> Step:
        changes, node = self._changes, self._node
        parts = []
        if changes.new_key:
            parts.append("install the new pair")
        for kind in changes.relink:
            parts.append(f"link {node.stores[kind].link} to a good pair")
        if changes.discard_serving:
            parts.append("move the serving certificate aside")
        if changes.point_kubeconfig:
            parts.append(f"point {node.kubeconfig['path']} at the link")
        if changes.bundle:
            parts.append("install the operator's CA bundle")
        return self._on_node(
            "install",
            f"Keep the old files, and {'; '.join(parts)}",
            takes=("certificate",) if changes.new_key else (),
            certificate=None,
            relink=changes.relink,
            discard_serving=changes.discard_serving,
            replace_client_ca=_replaces_client_ca(node, changes),
        )

    def _approve(self) -> Step:
        changes, node, known = self._changes, self._node, self._node.known
        serving = node.good_pair("serving")
        # Other hosts' addresses matter only where one of this node's prefixes covers them.
        others = {}
        for address, names in known.others.items():
            if lies_in_prefix(address, known.addresses or ()):
                others[address] = names
        return self._at_cluster(
            "approve",
            f"Approve the kubelet's {' and '.join(changes.approve)} request, if it passes",
            gives=("serving_fingerprint", "answer"),
            takes=("restarted_at",) if changes.restart else (),
            kinds=changes.approve,
            addresses=known.addresses,
            others=others,
            settled=known.settled,
            answer=node.cluster.answer_on(node.name) if node.cluster else None,
            must_ask=not serving or changes.discard_serving,
            serving_certificate=serving.cert.encoded if serving and serving.cert else None,
            machine_namespace=self._policy.machine_namespace,
            machine_wait=self._policy.machine_wait,
        )

    def _kubeconfig_arguments(self) -> dict[str, Any]:
        cluster = self._node.cluster
        bundle = server = None
        if cluster and self._changes.bundle:
            bundle = to_pem(cert.encoded for cert in cluster.bundle)
        if cluster and not self._node.route:
            server = cluster.server
        return {
            "point_kubeconfig": self._changes.point_kubeconfig,
            "bundle": bundle,
            "server": server,
        }

    def _on_node(
        self,
        step: str,
        message: str,
        *,
        gives: Sequence[str] = (),
        takes: Sequence[str] = (),
        **own_arguments: Any,
    ) -> Step:
        arguments = {
            "name": self._node.name,
            "timeout": 3 * self._policy.timeout,
            "starts_own_server": self._node.starts_own_server,
            **agent_arguments(self._policy),
            **self._kubeconfig_arguments(),
            **own_arguments,
        }
        takes = ("holder", "supersedes", *takes)
        is_cleanup = step == "release"
        return Step(
            step,
            "kubelet",
            message,
            arguments,
            gives=gives,
            takes=takes,
            cleanup=is_cleanup,
        )

    def _at_cluster(
        self,
        step: str,
        message: str,
        *,
        gives: Sequence[str],
        takes: Sequence[str],
        **own_arguments: Any,
    ) -> Step:
        arguments = {
            "step": step,
            "node": self._node.name,
            "access": cluster_arguments(self._policy),
            # A repair cannot go on without its certificate, so it always waits.
            "issue_timeout": self._policy.issue_timeout or 60,
            **own_arguments,
        }
        return Step(
            step,
            "kubelet",
            message,
            arguments,
            at_authority=True,
            gives=gives,
            takes=takes,
        )
