# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubelet is healthy only while it runs, and its cluster hears from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._model.findings import Finding, found, status_of
from .evidence import KubeletNode, NodeObject

Findings = Iterator[Finding]


def findings(node: KubeletNode, others: Sequence[Finding]) -> Findings:
    """`others` are the findings about its files and its way to the API server."""
    status_so_far = status_of(filter(is_about_client, others))
    if node.is_down:
        yield _down(node)
        return
    if node.lacks_client_ca:
        message = f"The kubelet would not start again: {_client_ca_problem(node)}"
        yield found("config_invalid", message, severity="warning")
    if node.works or not node.was_asked:
        return
    if status_so_far in ("broken", "unknown"):
        return  # Another finding already says why the cluster does not hear from it.
    if node.node_object:
        yield from _not_reporting(node, node.node_object)
    elif node.login_problem and node.login_problem["is_kubelets"]:
        message = f"The kubelet cannot log in: {node.login_problem['text']}."
        yield found("agent_refuses", message, advice="Run that command on the node to see why.")
    else:
        why = node.login_problem["text"] if node.login_problem else "it has no login over HTTPS"
        message = f"The kubelet's Lease cannot be read: {why}."
        advice = f"Run `kubectl get node {node.name}` to see whether it is ready."
        yield found("evidence_incomplete", message, advice=advice)


def is_about_client(finding: Finding) -> bool:
    """A finding that names no kind of certificate is about the way to the API server."""
    return finding.evidence.get("kind", "client") == "client"


def _down(node: KubeletNode) -> Finding:
    message = "The kubelet does not run."
    if node.process.state == "unseen" and node.node_object:
        message = f"No kubelet process is in sight, and {_silence(node.node_object)}."
    advice = "Remove the cause, and run `systemctl restart kubelet`. `journalctl -u kubelet` has its whole log."
    if node.lacks_client_ca:
        message += f" It cannot start: {_client_ca_problem(node)}"
        advice = "Correct clientCAFile, and run `systemctl restart kubelet`. Re-enrolling would not help."
    if node.process.last_error:
        message += f" Its last error: {node.process.last_error}"
    return found("kubelet_down", message, advice=advice, kind=None)


def _client_ca_problem(node: KubeletNode) -> str:
    nearby = "".join(f" There is {path}." for path in node.client_ca_nearby)
    return f"it needs its clientCAFile, and {node.client_ca_file.problem}.{nearby}"


def _not_reporting(node: KubeletNode, node_object: NodeObject) -> Findings:
    if node_object.status in (401, 403):
        who = node_object.user or "the kubelet's login"
        advice = (
            "A node must log in as system:node:NAME, in the group system:nodes, and the API server must have the Node "
            "authorizer. For a certificate without that group, repair with nodecert_force_reenrol."
        )
        message = f"The API server answers {node_object.status} when {who} asks for the Node {node.name}."
        yield found("identity_rejected", message, advice=advice)
    elif node_object.status not in (200, 404):
        message = f"The API server answers {node_object.status} for the Node {node.name}."
        yield found("ca_answer_unusable", message)
    elif node.process.last_refusal:
        message = f"The kubelet runs, but {_silence(node_object)}. It says: {node.process.last_refusal}"
        advice = "Its files would work now, and it reads them only when it starts. Run `systemctl restart kubelet`."
        yield found("agent_refuses", message, advice=advice)
    else:
        advice = "Read its log with `journalctl -u kubelet`."
        message = f"The kubelet runs, but {_silence(node_object)}."
        yield found("agent_silent", message, severity="warning", advice=advice)


def _silence(node_object: NodeObject) -> str:
    if node_object.silent is None:
        return "the cluster has never heard from it"
    return f"the cluster has not heard from it for {node_object.silent:.0f} s"
