# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The smallest change that leaves a kubelet with good files: keep a pair, else link one, else have it ask."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._model.steps import BUNDLE_FAULTS
from .case import Case
from .evidence import KubeletNode
from .request_rules import latest
from .startup import obstacles
from .verdicts import standing_denials
from .vouching import Sources


@dataclass(frozen=True)
class Changes:
    new_key: bool = False
    # This maps a kind to the file to which its link is to lead.
    relink: Mapping[str, str] = field(default_factory=dict)
    discard_serving: bool = False
    discard_self_signed: bool = False
    point_kubeconfig: bool = False
    bundle: bool = False
    replace_client_ca: bool = False
    restart: bool = False
    # The kubelet's own requests of these kinds are to be approved.
    approve: Sequence[str] = ()

    @property
    def touches_files(self) -> bool:
        discards = self.discard_serving or self.discard_self_signed
        return any((self.new_key, self.relink, discards, self.point_kubeconfig, self.bundle))


def changes_for(case: Case, *, new_key: bool = False, new_serving_key: bool = False) -> Changes:
    """Only the goal decides on the keys. The rest follows from the findings."""
    node = case.node
    new_key = new_key and "client" in node.kinds
    discard_serving = _has_bad_serving_pair(case) or (new_serving_key and _can_replace_serving_pair(node))
    relink = {}
    for kind, is_replaced in (("client", new_key), ("serving", discard_serving)):
        good = node.good_pair(kind)
        if good and not is_replaced and case.has("cert_link_broken", kind):
            relink[kind] = good.cert_file.path
    bypasses_link = node.own_client is not None or node.kubeconfig["state"] == "missing"
    bundle = needs_bundle(case)
    changes = Changes(
        new_key=new_key,
        relink=relink,
        discard_serving=discard_serving,
        discard_self_signed=node.is_down and any(each.about == "self_signed" for each in obstacles(node)),
        point_kubeconfig=case.has("kubeconfig_stale") or (new_key and bypasses_link),
        bundle=bundle,
        replace_client_ca=bundle and _client_ca_is_a_copy(node),
    )
    return _with_restart_and_approval(changes, case)


def needs_bundle(case: Case) -> bool:
    return not case.node.kubeconfig_in_effect or any(fault.code in BUNDLE_FAULTS for fault in case.faults)


def would_start_after(node: KubeletNode, changes: Changes) -> bool:
    serves_client_pair = node.own_serving is not None and node.own_serving.key.path == node.stores["client"].link
    is_removed = {
        "client_ca": changes.replace_client_ca,
        "self_signed": changes.discard_self_signed,
        "serving_files": serves_client_pair and changes.new_key,
    }
    return all(is_removed.get(obstacle.about) for obstacle in obstacles(node))


def _client_ca_is_a_copy(node: KubeletNode) -> bool:
    """On a control plane node the file is the CA itself, which must go on fitting its key."""
    if not node.client_ca_file or not node.bundle_file:
        return False
    if node.config["control_plane"] or node.client_ca_is_shared:
        return False
    return node.client_ca_file.path == node.bundle_file.path or node.client_ca == node.bundle


def _serving_request_would_pass(node: KubeletNode) -> bool:
    if "serving" not in node.kinds or node.serves_own_file:
        return False
    if not node.cluster or not node.node_object or not node.node_object.addresses or node.has_no_address:
        return False
    if standing_denials(node.cluster, node.name, "serving", node.known):
        return False
    return not Sources(node.cluster, node.name, node.known).unvouched(node.node_object.addresses)


def _can_replace_serving_pair(node: KubeletNode) -> bool:
    """Without its stored pair, a kubelet falls back on tlsCertFile, and asks for none."""
    return not node.own_serving and not _lacks_serving(node) and _serving_request_would_pass(node)


def _lacks_serving(node: KubeletNode) -> bool:
    """Whether the kubelet has no good serving pair, and would ask for one."""
    if "serving" not in node.kinds:
        return False
    # A kubelet without an address never asks, and one that serves tlsCertFile need not.
    if node.has_no_address or node.serves_own_file:
        return False
    return not node.good_pair("serving")


def _has_bad_serving_pair(case: Case) -> bool:
    """A kubelet replaces an expired certificate by itself. It keeps, or fails on, any other bad one."""
    node = case.node
    if not _lacks_serving(node) or not node.pair("serving").exists:
        return False
    if node.own_serving and node.own_serving.cert_file.path == node.stores["serving"].link:
        return False  # It would not start without the link.
    for fault in case.faults:
        is_about_pair = fault.evidence.get("kind") == "serving" and fault.code.startswith(("cert_", "key_"))
        if is_about_pair and fault.code != "cert_expired":
            return True
    return False


def _open_verdicts(case: Case) -> dict[str, str]:
    """Return, by kind, the verdict on the request that the kubelet is still waiting for."""
    verdicts = {}
    for kind in case.node.awaited_kinds:
        current = latest(case.judged, kind)
        if current and current.verdict != "issued":
            verdicts[kind] = current.verdict
    return verdicts


def _with_restart_and_approval(changes: Changes, case: Case) -> Changes:
    node, verdicts = case.node, _open_verdicts(case)
    wants_serving = _lacks_serving(node)
    if not wants_serving and case.has("cert_lacks_address", "serving"):
        wants_serving = _serving_request_would_pass(node)
    has_asked = "serving" in verdicts
    # A request's key is only in the memory of the kubelet that made it.
    lost_its_key = node.is_down and verdicts.get("serving") == "approvable"
    is_accepted = node.works and any(each.ignored and each.evidence.get("kind") == "serving" for each in case.findings)
    must_ask = wants_serving and (not has_asked or lost_its_key) and not is_accepted
    runs_on_old_files = case.has("serves_old_cert", "serving") or bool(node.quarantine["unfinished"])

    if changes.touches_files or must_ask or runs_on_old_files:
        falls_back = changes.discard_serving and node.own_serving is not None
        will_ask = (wants_serving or changes.discard_serving or has_asked) and not falls_back
        return replace(changes, restart=True, approve=["serving"] if will_ask else [])
    if node.is_down:
        return changes
    worth_trying = ["approvable", "csr_unknown_address"] if case.policy.machine_wait else ["approvable"]
    return replace(changes, approve=[kind for kind, verdict in verdicts.items() if verdict in worth_trying])
