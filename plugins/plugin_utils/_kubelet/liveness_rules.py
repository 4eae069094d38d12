# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubelet is healthy only while it runs, and its cluster hears from it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._model.findings import Finding, status_of
from .catalogue import found
from .evidence import KubeletNode
from .startup import obstacles
from .status import NodeObject

Findings = Iterator[Finding]

_READ_LOG = "Read its log with `journalctl -u kubelet`."


def findings(node: KubeletNode, others: Sequence[Finding]) -> Findings:
    """`others` are the findings about its files and its way to the API server."""
    about_start = list(_would_not_start(node))
    yield from about_start
    if node.is_down:
        yield _down(node)
        return
    if node.works or not node.was_asked:
        return
    if status_of(filter(is_about_client, [*others, *about_start])) in ("broken", "unknown"):
        return  # Another finding already says why the cluster does not hear from it.
    if node.node_object:
        yield from _not_reporting(node, node.node_object)
    elif node.login_problem and node.login_problem["is_kubelets"]:
        message = f"The kubelet cannot log in: {node.login_problem['text']}."
        yield found("agent_refuses", message, advice="Run that command on the node to see why.")
    elif node.process.last_refusal:
        message = f"The kubelet runs, but says: {node.process.last_refusal}"
        yield found("agent_refuses", message, advice=_READ_LOG)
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
    in_the_way = list(obstacles(node))
    if in_the_way:
        message += "".join(f" It cannot start: {each.cause}" for each in in_the_way)
        advice = " ".join(each.advice for each in in_the_way)
        advice += " Then run `systemctl restart kubelet`, and the repair playbook if other findings remain."
    if node.process.last_error:
        message += f" Its last error: {node.process.last_error}"
    return found("kubelet_down", message, advice=advice, kind=None)


def _would_not_start(node: KubeletNode) -> Findings:
    for obstacle in obstacles(node):
        if obstacle.about == "name" and not node.works:
            yield found("config_invalid", f"The kubelet cannot register: {obstacle.cause}", advice=obstacle.advice)
        # The files of tlsCertFile have findings of their own, and kubelet_down names every obstacle.
        elif obstacle.about != "serving_files" and not node.is_down:
            message = f"The kubelet would not start again: {obstacle.cause}"
            yield found("config_invalid", message, severity="warning", advice=obstacle.advice)


def _not_reporting(node: KubeletNode, node_object: NodeObject) -> Findings:
    if node_object.status in (403, 404) and node.kubeconfig.get("repeats_api_path"):
        message = f"The server in {node.kubeconfig['path']} ends in a path that the kubelet adds by itself."
        yield found("config_invalid", message, advice="Remove that path, and run `systemctl restart kubelet`.")
    elif node_object.status in (401, 403):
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
    elif node_object.is_other_machine and node.config["is_named_from_outside"] and not node.process.last_refusal:
        message = f"The kubelet logs in as the Node {node_object.name}, which another machine has registered."
        yield found("cert_wrong_name", message, advice="Give this host a name of its own.", kind=None)
    else:
        yield _silent(node, node_object)


def _silent(node: KubeletNode, node_object: NodeObject) -> Finding:
    refusal = node.process.last_refusal
    says = f" It says: {refusal}" if refusal else ""
    message = f"The kubelet runs, but {_silence(node_object)}.{says}"
    if node.process.is_locked_out:
        advice = "Its files would work now, and it reads them only when it starts. Run `systemctl restart kubelet`."
        return found("agent_refuses", message, advice=advice)
    if node_object.status == 404 and not (refusal and "register node" in refusal):
        advice = "If the Node was deleted by mistake, run `systemctl restart kubelet`. It registers only at its start."
        return found("agent_refuses", f"The kubelet runs, but there is no Node {node.name}.{says}", advice=advice)
    if refusal:
        return found("agent_refuses", message, advice=_READ_LOG)
    return found("agent_silent", message, severity="warning", advice=_READ_LOG)


def _silence(node_object: NodeObject) -> str:
    if node_object.silent is None:
        return "the cluster has never heard from it"
    return f"the cluster has not heard from it for {node_object.silent:.0f} s"
