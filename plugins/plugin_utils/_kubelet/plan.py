# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The smallest repair of a kubelet: keep a good pair, else link one, else make a new key and approve its request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils._node.x509 import to_pem
from .._model.findings import Finding, found
from .._model.holds import is_blocked
from .._model.pki import DAY, iso
from .._model.settings import Policy
from .._model.steps import BUNDLE_FAULTS, Plan, Step, non_empty
from . import holds as kubelet_holds
from .evidence import KINDS, KubeletNode
from .request_rules import latest
from .verdicts import JudgedRequest, last_denial
from .vouching import Sources, lies_in_prefix

# With a signer whose certificates are shorter than nodecert_renew_within, every run would otherwise renew.
_JUST_ISSUED = DAY


@dataclass
class _Changes:
    new_key: bool = False
    # By kind, the file to which the link is to lead.
    relink: dict[str, str] = field(default_factory=dict)
    discard_serving: bool = False
    point_kubeconfig: bool = False
    bundle: bool = False
    restart: bool = False
    # The kinds of the kubelet's own requests that are to be approved.
    approve: list[str] = field(default_factory=list)

    @property
    def touch_files(self) -> bool:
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
    node: KubeletNode, findings: Sequence[Finding], judged: Sequence[JudgedRequest], policy: Policy, problem: str | None
) -> Plan:
    """`problem` is why the delegate could not read the cluster."""
    holds = list(kubelet_holds.authority(node, policy, problem))
    nothing = Plan(holds=holds, is_wanted=policy.forces(node.name) or _is_due(node))
    in_the_way = [each for each in findings if not (each.code == "ca_unreachable" and node.starts_own_server)]
    if node.manages_itself or is_blocked(in_the_way):
        return nothing
    changes = _changes(node, findings, judged, policy)
    if not changes.restart and not changes.approve:
        return nothing
    if changes.restart and node.lacks_client_ca and not _replaces_client_ca(node, changes):
        return nothing  # The kubelet would not come back.
    needs = list(changes.approve)
    if changes.new_key:
        needs += ["submit", "client"]
        holds += kubelet_holds.denied(node)
    if changes.bundle:
        holds += kubelet_holds.unfit_bundle(node)
    holds += kubelet_holds.permissions(node, needs)
    had_identity = node.pair("client").exists or node.stores["client"].form != "missing"
    drastic = (changes.new_key and had_identity) or changes.discard_serving
    changes_key = changes.new_key or bool(node.quarantine["unfinished"])
    steps = list(_Steps(node, policy, changes).all())
    plan = Plan(steps, holds, drastic, changes_key, is_wanted=nothing.is_wanted)
    plan.risks_outage = node.config["control_plane"] or (changes.restart and node.works)
    old = node.good_certificates.get("client")
    if old and policy.forces(node.name):
        plan.pins.append("reissue")
        plan.afterwards.append(_still_valid(node, old.not_after, changes))
    elif old and _is_due(node) and not changes.discard_serving:
        plan.renews_before = old.not_after
    return plan


def _is_due(node: KubeletNode) -> bool:
    """A kubelet that rotates renews its own certificate."""
    cert = node.good_certificates.get("client")
    if not cert or node.config["rotates_client"] or node.manages_itself or node.now - cert.not_before < _JUST_ISSUED:
        return False
    return cert.not_after - node.now < (node.policy.renew_within or 0) * DAY


def _still_valid(node: KubeletNode, end: float, changes: _Changes) -> Finding:
    message = f"Kubernetes cannot revoke. Whoever has the old key can act as {node.name} until {iso(end)}."
    if not changes.discard_serving and (node.own_serving or "serving" in node.kinds):
        message += " The key of its serving certificate was not replaced."
    return replace(found("old_key_still_valid", message), agent="kubelet")


def _replaces_client_ca(node: KubeletNode, changes: _Changes) -> bool:
    """The file with which the kubelet checks its own clients follows the bundle only where it was a copy of it."""
    file = node.client_ca_file
    is_copy = file and node.bundle_file and (file.path == node.bundle_file.path or node.client_ca == node.bundle)
    return changes.bundle and bool(is_copy)


def _would_serve_again(node: KubeletNode) -> bool:
    """Whether a new serving request would pass."""
    if "serving" not in node.kinds or node.serves_own_file or not node.cluster or not node.ip_addresses:
        return False
    addresses = node.node_object.addresses if node.node_object else ()
    is_denied = last_denial(node.cluster, node.name, "serving", node.known)
    return not is_denied and not Sources(node.cluster, node.name, node.known).unvouched(addresses)


def _changes(
    node: KubeletNode, findings: Sequence[Finding], judged: Sequence[JudgedRequest], policy: Policy
) -> _Changes:
    codes = {(each.code, each.evidence.get("kind")) for each in findings}
    changes = _Changes(bundle=not node.route or any(code in BUNDLE_FAULTS for code, dummy in codes))
    for kind in node.kinds:
        good = node.good_pair(kind)
        if good and ("cert_link_broken", kind) in codes:
            changes.relink[kind] = good.cert_file.path
    if "client" in node.kinds:
        unloadable = ("key_unusable", "client") in codes and node.is_good(node.pair("client"))
        changes.new_key = unloadable or not node.good_pair("client") or policy.forces(node.name) or _is_due(node)
        astray = node.own_client is not None or node.kubeconfig["state"] == "missing"
        changes.point_kubeconfig = (changes.new_key and astray) or ("kubeconfig_stale", None) in codes
    # Without an address the kubelet never asks, and neither does it while it has a valid tlsCertFile.
    may_ask = "serving" in node.kinds and not node.has_no_address
    lacks_serving = may_ask and not node.good_pair("serving") and not node.serves_own_file
    if policy.forces(node.name) and not lacks_serving and _would_serve_again(node):
        changes.discard_serving = True
        changes.relink.pop("serving", None)
    if lacks_serving:
        # A kubelet replaces an expired certificate by itself, but stumbles over or keeps any other bad one.
        faults = {code for code, kind in codes if kind == "serving" and code.startswith(("cert_", "key_"))}
        changes.discard_serving = node.pair("serving").exists and bool(faults - {"cert_expired"})
    asked = {
        kind: each.verdict for kind in node.awaited_kinds if (each := latest(judged, kind)) and each.verdict != "issued"
    }
    # A request's key is only in the memory of the kubelet that made it.
    wants_serving = lacks_serving or (("cert_lacks_address", "serving") in codes and _would_serve_again(node))
    must_ask = wants_serving and ("serving" not in asked or (node.is_down and asked["serving"] == "approvable"))
    changes.restart = changes.touch_files or must_ask or bool(node.quarantine["unfinished"])
    worth_trying = ("approvable", "csr_unknown_address") if policy.machine_wait else ("approvable",)
    if changes.restart:
        is_expected = wants_serving or changes.discard_serving or "serving" in asked
        changes.approve = ["serving"] if is_expected else []
    elif not node.is_down:
        changes.approve = [kind for kind, verdict in asked.items() if verdict in worth_trying]
    return changes


class _Steps:
    def __init__(self, node: KubeletNode, policy: Policy, changes: _Changes) -> None:
        self._node, self._policy, self._changes = node, policy, changes

    def all(self) -> Iterator[Step]:
        changes, name = self._changes, self._node.name
        yield self._quarantine()
        if changes.new_key:
            message = f"Submit and approve the client request that {name} has just made"
            yield self._at_cluster("sign", message, gives=("certificate",), takes=("request",))
        if changes.touch_files:
            yield self._install()
        if changes.restart:
            command = self._policy.kubelet_restart_command
            yield self._on_node(
                "restart", "Restart the kubelet", gives=("restarted_at", "restart_uptimes"), restart_command=command
            )
        if changes.approve:
            yield self._approve()
        takes = ["restart_uptimes", "serving_fingerprint"]
        yield self._on_node(
            "prove", "Prove that the kubelet runs, and that the API server accepts it", takes=takes, is_last=True
        )
        yield self._on_node("release", "Release the node")

    def _quarantine(self) -> Step:
        changes, certificates = self._changes, {kind: self._node.stores[kind].current.cert for kind in KINDS}
        message = "Check that the repair can finish"
        if changes.new_key:
            message += ", and make a new key"
        return self._on_node(
            "quarantine",
            message,
            gives=("request",),
            expected={kind: each and each.fingerprint for kind, each in certificates.items()},
            new_key=changes.new_key,
            will_restart=changes.restart,
            restart_command=self._policy.kubelet_restart_command,
        )

    def _install(self) -> Step:
        changes, node = self._changes, self._node
        parts = {
            "install the new pair": changes.new_key,
            **{f"link {node.stores[kind].link} to a good pair": True for kind in changes.relink},
            "move the serving certificate aside": changes.discard_serving,
            f"point {node.kubeconfig['path']} at the link": changes.point_kubeconfig,
            "install the operator's CA bundle": changes.bundle,
        }
        return self._on_node(
            "install",
            f"Keep the old files, and {'; '.join(part for part, is_due in parts.items() if is_due)}",
            takes=("certificate",) if changes.new_key else (),
            certificate=None,
            relink=changes.relink,
            discard_serving=changes.discard_serving,
            replace_client_ca=_replaces_client_ca(node, changes),
        )

    def _approve(self) -> Step:
        changes, node, policy = self._changes, self._node, self._policy
        serving, known = node.good_pair("serving"), node.known
        return self._at_cluster(
            "approve",
            f"Approve the kubelet's {' and '.join(changes.approve)} request, if it passes",
            gives=("serving_fingerprint", "answer"),
            takes=("restarted_at",) if changes.restart else (),
            kinds=changes.approve,
            addresses=known.addresses,
            others={each: names for each, names in known.others.items() if lies_in_prefix(each, known.addresses or ())},
            settled=known.settled,
            answer=node.cluster and node.cluster.answer_on(node.name),
            must_ask=not serving or changes.discard_serving,
            serving_certificate=serving and serving.cert and serving.cert.encoded,
            machine_namespace=policy.machine_namespace,
            machine_wait=policy.machine_wait,
        )

    def _kubeconfig(self) -> dict[str, Any]:
        node, cluster = self._node, self._node.cluster
        return {
            "point_kubeconfig": self._changes.point_kubeconfig,
            "bundle": to_pem(each.encoded for each in cluster.bundle) if cluster and self._changes.bundle else None,
            "server": cluster.server if cluster and not node.route else None,
        }

    def _on_node(
        self, step: str, message: str, *, gives: Sequence[str] = (), takes: Sequence[str] = (), **more: Any
    ) -> Step:
        arguments = {"name": self._node.name, "timeout": 3 * self._policy.timeout}
        arguments["starts_own_server"] = self._node.starts_own_server
        arguments.update(agent_arguments(self._policy), **self._kubeconfig(), **more)
        takes = ("holder", "supersedes", *takes)
        return Step(step, "kubelet", message, arguments, gives=gives, takes=takes, cleanup=step == "release")

    def _at_cluster(self, step: str, message: str, *, gives: Sequence[str], takes: Sequence[str], **more: Any) -> Step:
        policy = self._policy
        # A repair cannot go on without its certificate, so it always waits.
        shared = {"access": cluster_arguments(policy), "issue_timeout": policy.issue_timeout or 60}
        arguments = {"step": step, "node": self._node.name, **shared, **more}
        return Step(step, "kubelet", message, arguments, at_authority=True, gives=gives, takes=takes)
