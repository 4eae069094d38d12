# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Faults of a node that runs its cluster's control plane, or its own way to it, as static pods."""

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


def lifetimes(node: KubeletNode) -> Iterator[Finding]:
    """kubeadm makes them all on one day, so they share a finding."""
    groups: dict[tuple[str, bool], dict[str, int]] = {}
    for file in node.control_plane:
        cert = file.certificates[0] if file.certificates else None
        if not cert or cert in node.issuers:
            continue  # The cluster's own CA has findings of its own.
        if ends_soon(cert.not_before, cert.not_after, node.now, node.policy.warn_within):
            state = "expired" if node.now > cert.not_after else "expiring"
            groups.setdefault((state, cert.is_root), {})[file.path] = cert.not_after
    for (state, is_ca), ends in groups.items():
        when = f"{'expired' if state == 'expired' else 'ends'} on {iso(min(ends.values()))}"
        message = f"The first of these certificates {when}: {some(ends, 15)}."
        yield found(f"control_plane_cert_{state}", message, advice=_RENEW_CA if is_ca else None, paths=list(ends))


def explain_own_server(node: KubeletNode, findings: Sequence[Finding]) -> list[Finding]:
    """The usual advice, to look at firewalls, would mislead."""
    cause = "The way there is a static pod of this kubelet, which cannot start without a client certificate."
    advice = "Run the repair playbook, which gets the certificate through the delegate."
    if not node.cluster:
        advice = _without_a_cluster(node)
    return [
        replace(each, message=f"{each.message} {cause}", advice=advice) if each.code == "ca_unreachable" else each
        for each in findings
    ]


def _without_a_cluster(node: KubeletNode) -> str:
    if not node.config["control_plane"]:
        return "Bring a control plane node back first. Then repair this one with a nodecert_kubeconfig that reaches it."
    kubeconfig, link = node.kubeconfig["path"], node.stores["client"].link
    pki = next((posixpath.dirname(file.path) for file in node.control_plane if "/etcd/" not in file.path), None)
    host = node.handshake.host if node.handshake else ""
    endpoint = f"[{host}]" if ":" in host else host
    phase = ["kubeadm", "init", "phase", "kubeconfig", "kubelet", f"--node-name={node.name}"]
    phase += [f"--control-plane-endpoint={endpoint}:{node.handshake and node.handshake.port}"]
    phase += [f"--cert-dir={pki or '/etc/kubernetes/pki'}", f"--kubeconfig-dir={posixpath.dirname(kubeconfig)}"]
    # With a version, kubeadm does not look one up on the internet. The kubeconfig is the same for any.
    phase_text = shlex.join(phase) + ' --kubernetes-version="$(kubeadm version -o short)"'
    commands = [
        *(f"mv -f {shlex.quote(path)} {shlex.quote(path + '.expired')}" for path in (kubeconfig, link)),
        phase_text,
        "systemctl restart kubelet",
    ]
    return (
        "Where another control plane node answers, repair with a nodecert_kubeconfig that reaches it. If none does, "
        f"run this on the node, as root: `{'; '.join(commands)}`. Then run the repair playbook."
    )
