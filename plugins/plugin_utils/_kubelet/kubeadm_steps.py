# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that renew a control plane node, in their order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from ...module_utils._kubeadm.arguments import RenewalArguments
from ...module_utils._kubeadm.evidence import SurveyEvidence
from ...module_utils._kubelet.arguments import KubeletArguments
from ...module_utils._node.x509 import to_pem
from .._model.changes import change
from .._model.goals import RENEW_AUTHORITY
from .._model.pki import iso
from .._model.steps import Step
from .arguments import agent_arguments
from .changes import Changes
from .control_plane import API_SERVER, ETCD, YEAR, ControlPlane, Leaf
from .evidence import KubeletNode
from .steps import steps_of

# A component has this many times nodecert_timeout to come back.
_TIMEOUTS_TO_COME_BACK = 18
# They are restarted in this order. If the node cannot start a container, it is the scheduler that shows it.
_PROOFS = {
    "kube-scheduler": "the scheduler logs in",
    "kube-controller-manager": "the controller manager logs in",
    ETCD: "etcd has its quorum",
    API_SERVER: "this node's API server is ready",
}


@dataclass(frozen=True)
class Renewal:
    node: KubeletNode
    plane: ControlPlane
    survey: SurveyEvidence
    # These certificates are replaced, and these components restarted.
    leaves: Sequence[Leaf]
    components: Sequence[str]
    kubelet: Changes

    @property
    def has_ended(self) -> bool:
        """Whether a certificate has expired without which nobody reaches etcd or the API server."""
        names = ("apiserver", "apiserver-etcd-client", "etcd/server", "etcd/peer")
        return any(
            leaf.cert and leaf.cert.not_after < self.node.now for leaf in self.plane.leaves if leaf.name in names
        )

    @property
    def is_down(self) -> bool:
        """An API server may be unready only for a moment: beside a sound etcd, or after a restart of ours."""
        lacks_a_part = self.survey.get("has_quorum") is False or self.plane.components[API_SERVER].started is None
        return self.has_ended or (lacks_a_part and not self.survey["is_ready"] and not self.plane.was_working)

    @property
    def spares_etcd(self) -> bool:
        """Whether a member that is part of a quorum stays up, and loads its new certificates by itself.

        Nodes that are down go together. And neither of two members can stop without the cluster.
        """
        return self.is_down or (bool(self.survey.get("has_quorum")) and len(self.survey.get("members", ())) in (0, 2))

    @property
    def changes_manifests(self) -> bool:
        return not self.node.policy.control_plane_restart_command and not self.survey["has_crictl"]

    @property
    def copies(self) -> dict[str, Sequence[str]]:
        return {
            leaf.name: self.survey["copies"][leaf.name] for leaf in self.leaves if self.survey["copies"].get(leaf.name)
        }

    def lifetime(self, leaf: Leaf) -> int:
        return leaf.lifetime if self.survey.get("takes_lifetime") else YEAR

    def steps(self) -> list[Step]:
        steps = [replace(step, arguments={**step.arguments, "is_last": False}) for step in self._steps()]
        steps[-1] = replace(steps[-1], arguments={**steps[-1].arguments, "is_last": True})
        return [*steps, replace(self._step("release", "Release the node"), cleanup=True)]

    def _steps(self) -> Iterator[Step]:
        of_kubelet = self._kubelet_steps(self.kubelet) if self.kubelet.restart else {}
        must_report = self.kubelet.restart or (self.changes_manifests and not self.node.works)
        proof_of_kubelet = [self._prove_kubelet()] if must_report else []
        yield self._quarantine(of_kubelet.get("quarantine"))
        if self.leaves:
            yield self._install()
        # The kubelet comes first, since no pod returns without it.
        yield from (of_kubelet[name] for name in ("install", "restart") if name in of_kubelet)
        if self.is_down and self.changes_manifests:
            yield from self._revive_without_crictl()
            return
        if self.is_down:
            yield self._restart(list(self.components))
            yield replace(self._prove_all(), begins_round=True)
            yield from proof_of_kubelet
            return
        yield from proof_of_kubelet
        *names, last = [name for name in _PROOFS if name in self.components]
        for name in names:
            yield self._restart([name])
            yield self._prove([name], f"Prove that {_PROOFS[name]}")
        yield self._restart([last])
        yield self._prove_all()

    def _revive_without_crictl(self) -> Iterator[Step]:
        """A kubelet stops no pod until it has reached the API server."""
        message = "Wait until the API server is ready with the new files"
        yield replace(self._step("await_api_server", message), begins_round=True)
        yield self._prove_kubelet()
        yield replace(self._restart(list(self.components)), begins_round=True)
        yield replace(self._prove_all(), begins_round=True)

    def _quarantine(self, of_kubelet: Step | None) -> Step:
        message = "Check that the restarts can be made"
        if self.leaves:
            message = f"Have kubeadm renew {len(self.leaves)} certificates on a copy, and check them"
        if self.kubelet.new_key:
            message += "; sign a client certificate for the kubelet"
        ends = [leaf.cert.not_after for leaf in self.leaves if leaf.cert and leaf.component]
        step = self._step(
            "quarantine",
            message,
            {
                "goal": {
                    "name": RENEW_AUTHORITY.name,
                    "old_end": min(ends, default=0),
                    "was_working": not self.is_down,
                    "restarts_kubelet": self.kubelet.restart,
                },
                "expected": {leaf.name: leaf.cert.fingerprint for leaf in self.leaves if leaf.cert},
                "expects_outage": self.is_down and not self.has_ended and not self.plane.unfinished,
                "lifetimes": {leaf.name: self.lifetime(leaf) for leaf in self.leaves},
                "copies": self.copies,
                "components": list(self.components),
                # The kubelet's own checks are made too, but its key comes from kubeadm.
                "kubelet": {**_arguments_of(of_kubelet), "new_key": False} if of_kubelet else None,
                "kubelet_name": self.node.name if self.kubelet.new_key else None,
            },
        )
        return replace(
            step,
            outputs=("certificate",),
            effects=["needs_peers"] if self.is_down else ["needs_peers", "risks_outage"],
            changes=[change("sign", self.node.name)] if self.kubelet.new_key else [],
        )

    def _install(self) -> Step:
        by_dates: dict[tuple[str, str], list[str]] = {}
        for leaf in self.leaves:
            old_end = iso(leaf.cert.not_after) if leaf.cert else ""
            by_dates.setdefault((old_end[:10], iso(self.node.now + self.lifetime(leaf))[:10]), []).append(leaf.name)
        parts = [f"{', '.join(names)} (ends {old}, then {new})" for (old, new), names in by_dates.items()]
        message = f"Keep the old files, and install {'; '.join(parts)}"
        copies = [path for paths in self.copies.values() for path in paths]
        if copies:
            message += f"; renew the copies {', '.join(copies)}"
        step = self._step("install_certificates", message, {"names": [leaf.name for leaf in self.leaves]})
        changes = [change("renew_certificate", leaf.name, old=leaf.cert, path=leaf.path) for leaf in self.leaves]
        return replace(step, changes=changes)

    def _restart(self, group: list[str]) -> Step:
        way = "by an annotation in the manifest" if self.changes_manifests else "with crictl"
        if self.node.policy.control_plane_restart_command:
            way = "with nodecert_control_plane_restart_command"
        message = f"Restart {', '.join(group)} {way}"
        if ETCD in group and self.spares_etcd:
            message += "; but leave etcd running if it has a quorum with other members"
        step = self._step("restart_pods", message, {"components": group})
        return replace(step, outputs=("spared",) if ETCD in group else ())

    def _prove_all(self) -> Step:
        """One that has passed may have failed again meanwhile."""
        proofs = [_PROOFS[name] for name in self.components]
        return self._prove(self.components, f"Prove that {', '.join(proofs)}, and the leases advance", with_leases=True)

    def _prove(self, components: Sequence[str], message: str, *, with_leases: bool = False) -> Step:
        step = self._step("prove_pods", message, {"components": list(components), "with_leases": with_leases})
        return replace(step, inputs=(*step.inputs, "spared"))

    def _prove_kubelet(self) -> Step:
        return self._kubelet_steps(self.kubelet)["prove"]

    def _kubelet_steps(self, changes: Changes) -> dict[str, Step]:
        """Those of a kubelet's own repair, which here ask no API server until their proof."""
        arguments: KubeletArguments = {"starts_own_server": True}
        if not self.node.kubeconfig_in_effect:
            bundle = to_pem(cert.encoded for cert in self.plane.authorities["ca"].certificates)
            arguments.update({"server": self.survey["server"], "bundle": bundle})
        steps = {}
        for step in steps_of(RENEW_AUTHORITY, self.node, changes):
            # Signed with the node's own CA key, it claims nothing from another host, and is not for the cap to count.
            effects = [effect for effect in step.effects if effect == "changes_key"]
            steps[step.step] = replace(step, arguments={**step.arguments, **arguments}, effects=effects)
        return steps

    @cached_property
    def _kubelet_restart(self) -> KubeletArguments:
        return _arguments_of(self._kubelet_steps(Changes(restart=True))["restart"])

    def _step(self, step: str, message: str, own: RenewalArguments | None = None) -> Step:
        policy = self.node.policy
        arguments: RenewalArguments = {
            **agent_arguments(policy),
            "timeout": policy.timeout,
            "wait": _TIMEOUTS_TO_COME_BACK * policy.timeout,
            "restart_command": policy.control_plane_restart_command,
            "has_crictl": self.survey["has_crictl"],
            "kubelet_restart": self._kubelet_restart,
            "node": self.node.name,
            "is_down": self.is_down,
            "spares_etcd": self.spares_etcd,
            **(own or RenewalArguments()),
        }
        return Step(step, "kubelet", message, arguments, module="kubeadm_node_steps", inputs=("holder", "supersedes"))


def _arguments_of(kubelet_step: Step) -> KubeletArguments:
    return cast(KubeletArguments, kubelet_step.arguments)
