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
    return (
        "Where another control plane node answers, repair with a nodecert_kubeconfig that reaches it. If none does, "
        f"run this on the node, as root: `{' && '.join(_commands(node))}`."
    )


def _commands(node: KubeletNode) -> list[str]:
    """`kubeadm certs renew` leaves the kubelet out, and kubeadm's phase for its kubeconfig would change the server."""
    folders = [posixpath.dirname(file.path) for file in node.control_plane if posixpath.basename(file.path) == "ca.crt"]
    pki = shlex.quote(min(folders, key=len, default="/etc/kubernetes/pki"))
    signer = f"-CA {pki}/ca.crt -CAkey {pki}/ca.key"
    link, subject = node.stores["client"].link, shlex.quote(f"/O=system:nodes/CN={node.user}")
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
