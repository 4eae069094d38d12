# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a node whose static pods are the control plane, or a proxy in front of it."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._model.certificate_rules import ends_soon
from .._model.findings import Finding, found, some
from .._model.pki import iso
from .evidence import KubeletNode

_RENEW_CA = "kubeadm does not renew a CA. Follow the Kubernetes manual's page `Manual Rotation of CA Certificates`."
_USUAL_PKI_FOLDER = "/etc/kubernetes/pki"


def lifetimes(node: KubeletNode) -> Iterator[Finding]:
    """kubeadm makes all its certificates on one day, so those that end share a finding."""
    groups: dict[tuple[str, bool], dict[str, int]] = {}
    for file in node.control_plane:
        if not file.certificates:
            continue
        cert = file.certificates[0]
        if cert in node.issuers:
            continue  # The cluster's own CA has findings of its own.
        if ends_soon(cert.not_before, cert.not_after, node.now, node.policy.warn_within):
            state = "expired" if node.now > cert.not_after else "expiring"
            groups.setdefault((state, cert.is_root), {})[file.path] = cert.not_after
    for (state, is_ca), end_by_path in groups.items():
        verb = "expired" if state == "expired" else "ends"
        first_end = iso(min(end_by_path.values()))
        message = f"The first of these certificates {verb} on {first_end}: {some(end_by_path, 15)}."
        advice = _RENEW_CA if is_ca else None
        yield found(f"control_plane_cert_{state}", message, advice=advice, paths=list(end_by_path))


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
    if not node.config["control_plane"]:
        return "Bring a control plane node back first. Then repair this one with a nodecert_kubeconfig that reaches it."
    return (
        "Where another control plane node answers, repair with a nodecert_kubeconfig that reaches it. If none does, "
        f"run this on the node, as root: `{' && '.join(_manual_renewal(node))}`."
    )


def _manual_renewal(node: KubeletNode) -> list[str]:
    """Return shell commands that sign a new client certificate with the CA's key on the node.

    kubeadm cannot do it: `kubeadm certs renew` leaves the kubelet out, and the phase that writes
    the kubelet's kubeconfig would change its server.
    """
    ca_folders = []
    for file in node.control_plane:
        folder, name = posixpath.split(file.path)
        if name == "ca.crt":
            ca_folders.append(folder)
    # etcd has a ca.crt too, in a subfolder.
    pki = shlex.quote(min(ca_folders, key=len, default=_USUAL_PKI_FOLDER))
    signer = f"-CA {pki}/ca.crt -CAkey {pki}/ca.key"
    link = node.stores["client"].link
    subject = shlex.quote(f"/O=system:nodes/CN={node.user}")
    commands = [
        f"cd {shlex.quote(posixpath.dirname(link))}",
        "umask 077",
        "pair=kubelet-client-$(date +%F-%H-%M-%S).pem",
        f"request=$(openssl req -new -newkey rsa:2048 -nodes -keyout $pair -subj {subject})",
        f'echo "$request" | openssl x509 -req {signer} -set_serial $(date +%s%N) -days 365 >>$pair',
        f"ln -sfb $pair {posixpath.basename(link)}",
    ]
    if node.own_client:
        script = rf"s#(client-(certificate|key))(-data)?: .*#\1: {link}#"
        commands.append(shlex.join(["sed", "-i.old", "-E", script, node.kubeconfig["path"]]))
    return [*commands, "systemctl restart kubelet"]
