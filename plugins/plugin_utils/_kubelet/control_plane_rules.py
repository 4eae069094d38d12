# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a node whose static pods are the control plane, or a proxy in front of it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ...module_utils._kubeadm.evidence import SurveyEvidence
from .._model.authority_rules import is_urgent
from .._model.certificate_rules import ends_soon
from .._model.evidence import KeyFile
from .._model.findings import Finding, some
from .._model.pki import iso
from .catalogue import found
from .control_plane import ControlPlane
from .evidence import KubeletNode

Findings = Iterator[Finding]

# This kind tells the findings about a control plane's files from those about the kubelet's.
KIND = "control_plane"
_RENEW_CA = "kubeadm does not renew a CA. Follow the Kubernetes manual's page `Manual Rotation of CA Certificates`."
_NOT_KUBEADMS = "kubeadm does not renew it on this node. Renew it as it was made, such as with the tools of your etcd."
_RESTORE = (
    "Restore it from a backup, or from the newest folder in nodecert-quarantine beside the kubelet's certificates."
)


def findings(node: KubeletNode) -> Findings:
    yield from _lifetimes(node)
    if node.kubeadm:
        yield from _damaged_files(node.kubeadm)
        yield from _old_processes(node, node.kubeadm)
        if node.kubeadm.unfinished:
            message = f"A renewal of the control plane was not finished. Its files are in {node.kubeadm.unfinished}."
            yield found(
                "repair_failed", message, advice="Run the renew_authority playbook, which finishes it.", kind=KIND
            )
    if node.survey:
        yield from _obstacles_to_renewal(node, node.survey)


def _lifetimes(node: KubeletNode) -> Findings:
    """kubeadm makes all its certificates on one day, so those that end share a finding."""
    renewable = [leaf.cert for leaf in node.kubeadm.leaves if leaf.is_from_its_ca] if node.kubeadm else None
    groups: dict[tuple[str, str | None], dict[str, int]] = {}
    for file in node.control_plane:
        cert = file.first
        if not cert or cert in node.issuers:
            continue  # The cluster's own CA has findings of its own.
        advice = None
        if cert.is_root or file.path.endswith("ca.crt"):
            advice = _RENEW_CA
        elif renewable is not None and cert not in renewable:
            advice = _NOT_KUBEADMS
        if ends_soon(cert.not_before, cert.not_after, node.now, node.policy.warn_within):
            state = "expired" if node.now > cert.not_after else "expiring"
            groups.setdefault((state, advice), {})[file.path] = cert.not_after
    for (state, advice), end_by_path in groups.items():
        verb = "expired" if state == "expired" else "ends"
        first_end = iso(min(end_by_path.values()))
        message = f"The first of these certificates {verb} on {first_end}: {some(end_by_path, 15)}."
        facts: dict[str, Any] = {
            "paths": list(end_by_path),
            "is_urgent": is_urgent(min(end_by_path.values()), node.now),
        }
        yield found(f"control_plane_cert_{state}", message, advice=advice, not_after=first_end, **facts)


def _blocking(code: str, problem: str | None, advice: str) -> Finding:
    return found(code, f"{problem}.", advice=advice, kind=KIND, blocks_renewal=True)


def _damaged_files(plane: ControlPlane) -> Findings:
    for file in plane.authorities.values():
        if not file.first:
            yield _blocking(
                "ca_bundle_damaged", file.problem, "Restore it from a backup or another control plane node."
            )
    for leaf in plane.leaves:
        cert_file, key = leaf.pair.cert_file, leaf.pair.key
        phase = "certs " + leaf.name.replace("/", "-")
        if leaf.name.endswith(".conf"):
            phase = "kubeconfig " + leaf.name.removesuffix(".conf")
        advice = (
            f"{_RESTORE} Or move it aside, with its key, and run `kubeadm init phase {phase} --config FILE` with the "
            "cluster's configuration."
        )
        if "unreadable" in (cert_file.state, key.state):
            yield _blocking("files_unreadable", leaf.pair.problem, "Run with become.")
        elif not leaf.cert:
            yield _blocking("cert_damaged", cert_file.problem, advice)
        elif leaf.pair.problem:
            yield _blocking("key_unusable" if key.problem else "cert_key_mismatch", leaf.pair.problem, advice)


def _old_processes(node: KubeletNode, plane: ControlPlane) -> Findings:
    advice = "Run the renew_authority playbook on the control plane nodes. It restarts the components in a safe order."
    for component in plane.stale:
        if component.served:
            has_failed = component.served.not_after < node.now
            end = iso(component.served.not_after)
            message = f"{component.name} serves another certificate than the one in its file, valid until {end}."
        else:
            has_failed = component.is_refused
            [leaf] = [leaf for leaf in plane.leaves if leaf.component == component.name]
            message = (
                f"{component.name} has run since {iso(component.started or 0)}, and {leaf.path} was renewed on "
                f"{iso(leaf.modified)}. It still logs in with the old certificate"
                + (", which the API server refuses." if has_failed else ", and will fail when that ends.")
            )
        severity = "error" if has_failed else "warning"
        yield found("serves_old_cert", message, severity=severity, advice=advice, kind=KIND, component=component.name)


def _obstacles_to_renewal(node: KubeletNode, survey: SurveyEvidence) -> Findings:
    if survey.get("failure"):
        problem = f"The control plane could not be examined: {survey['failure'].rstrip('.')}"
        yield _blocking("evidence_incomplete", problem, "Remove the cause, and run renew_authority again.")
    for problem in survey.get("problems", ()):
        yield _blocking("config_invalid", problem, "Correct the manifest, and run renew_authority again.")
    if survey.get("kubeadm_problem"):
        advice = "Install the kubeadm of the cluster's version on the node, or put its folder on the PATH."
        yield _blocking("config_invalid", survey["kubeadm_problem"], advice)
    for name, evidence in survey.get("keys", {}).items():
        key = KeyFile.load(evidence)
        ca = node.kubeadm.authorities[name] if node.kubeadm else None
        advice = "Restore the CA's key from a backup or another control plane node."
        if key.state not in ("present", "missing"):
            yield _blocking("key_unusable", key.problem, advice)
        elif ca and ca.first and key.sha256 and not key.fits(ca.first):
            yield _blocking("key_unusable", f"{key.path} is not the key of {ca.path}", advice)


def explain_own_server(node: KubeletNode, findings: Sequence[Finding]) -> list[Finding]:
    """Reword ca_unreachable, whose usual advice to look at firewalls would mislead."""
    cause = "The way there is a static pod of this kubelet, which cannot start without a client certificate."
    advice = "Run the repair playbook, which gets the certificate through the delegate."
    if not node.cluster:
        advice = _advice_without_cluster(node)
    explained = []
    for finding in findings:
        if finding.code == "ca_unreachable":
            explained.append(replace(finding, message=f"{finding.message} {cause}", advice=advice))
        else:
            explained.append(finding)
    return explained


def _advice_without_cluster(node: KubeletNode) -> str:
    if node.kubeadm:
        return "Run the renew_authority playbook on the control plane nodes. It needs no API server."
    if node.config["control_plane"]:
        return "Where another control plane node answers, repair with a nodecert_kubeconfig that reaches it."
    return "Bring a control plane node back first. Then repair this one with a nodecert_kubeconfig that reaches it."
