# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that renew a control plane node, in their order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...module_utils._node.x509 import to_pem
from .._model.changes import change
from .._model.goals import RENEW_AUTHORITY
from .._model.pki import iso
from .._model.steps import Step
from .arguments import agent_arguments
from .changes import Changes
from .control_plane import API_SERVER, ETCD, YEAR, ControlPlane, Leaf, Survey
from .evidence import KubeletNode
from .steps import steps_of

# A component has this many times nodecert_timeout to come back.
_PATIENCE = 18
_PROOFS = {ETCD: "etcd has its quorum", API_SERVER: "this node's API server is ready"}


@dataclass(frozen=True)
class Renewal:
    node: KubeletNode
    plane: ControlPlane
    survey: Survey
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
        """An API server that runs beside a sound etcd may be unready only for a moment."""
        lacks_a_part = self.survey.has_quorum is False or self.plane.components[API_SERVER].started is None
        return self.has_ended or (lacks_a_part and not self.survey.is_ready)

    @property
    def spares_etcd(self) -> bool:
        """Whether a member that is part of a quorum stays up, and loads its new certificates by itself.

        Nodes that are down go together. And neither of two members can stop without the cluster.
        """
        return self.is_down or (bool(self.survey.has_quorum) and len(self.survey.members) in (0, 2))

    @property
    def copies(self) -> dict[str, Sequence[str]]:
        return {leaf.name: self.survey.copies[leaf.name] for leaf in self.leaves if self.survey.copies.get(leaf.name)}

    def lifetime(self, leaf: Leaf) -> int:
        return leaf.lifetime if self.survey.takes_lifetime else YEAR

    def steps(self) -> list[Step]:
        *steps, last = self._steps()
        last = replace(last, arguments={**last.arguments, "is_last": True})
        return [*steps, last, replace(self._step("release", "Release the node"), cleanup=True)]

    def _steps(self) -> Iterator[Step]:
        of_kubelet = self._kubelet_steps()
        yield self._quarantine(of_kubelet.get("quarantine"))
        if self.leaves:
            yield self._install()
        # The kubelet comes first, since no pod returns without it.
        yield from (of_kubelet[name] for name in ("install", "restart") if name in of_kubelet)
        groups = self._groups()
        for group in groups:
            yield self._restart(group)
            yield self._prove(group, is_final=group is groups[-1])
        if "prove" in of_kubelet:
            yield of_kubelet["prove"]

    def _groups(self) -> list[list[str]]:
        if self.is_down:
            return [list(self.components)]
        servers = [[name] for name in self.components if name in _PROOFS]
        controllers = [name for name in self.components if name not in _PROOFS]
        return [*servers, controllers] if controllers else servers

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
            goal={
                "name": RENEW_AUTHORITY.name,
                "old_end": min(ends, default=0),
                "restarts_kubelet": self.kubelet.restart,
            },
            expected={leaf.name: leaf.cert.fingerprint for leaf in self.leaves if leaf.cert},
            expects_outage=self.is_down and not self.has_ended,
            lifetimes={leaf.name: self.lifetime(leaf) for leaf in self.leaves},
            copies=self.copies,
            components=list(self.components),
            # The kubelet's own checks are made too, but its key comes from kubeadm.
            kubelet={**of_kubelet.arguments, "new_key": False} if of_kubelet else None,
            kubelet_name=self.node.name if self.kubelet.new_key else None,
        )
        return replace(
            step,
            gives=("certificate",),
            effects=[] if self.is_down else ["risks_outage"],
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
        step = self._step("install_certificates", message, names=[leaf.name for leaf in self.leaves])
        changes = [change("renew_certificate", leaf.name, old=leaf.cert, path=leaf.path) for leaf in self.leaves]
        return replace(step, changes=changes)

    def _restart(self, group: list[str]) -> Step:
        message = f"Restart {', '.join(group)}"
        if ETCD in group and self.spares_etcd:
            message += "; but leave etcd running if it has a quorum with other members"
        step = self._step("restart_pods", message, components=group)
        return replace(step, gives=("spared",) if ETCD in group else ())

    def _prove(self, group: list[str], *, is_final: bool) -> Step:
        """The last proof covers all that were restarted, since one may have failed again meanwhile."""
        proofs = [_PROOFS.get(name, f"{name} logs in and its lease advances") for name in group]
        components = list(self.components) if is_final else group
        step = self._step("prove_pods", f"Prove that {', that '.join(proofs)}", components=components)
        return replace(step, takes=(*step.takes, "spared"), begins_round=self.is_down)

    def _kubelet_steps(self) -> dict[str, Step]:
        """Those of a kubelet's own repair, which here ask no API server until their proof."""
        if not self.kubelet.restart:
            return {}
        arguments: dict[str, Any] = {"starts_own_server": True}
        if not self.node.route:
            bundle = to_pem(cert.encoded for cert in self.plane.authorities["ca"].certificates)
            arguments.update(server=self.survey.server, bundle=bundle)
        steps = {}
        for step in steps_of(RENEW_AUTHORITY, self.node, self.kubelet):
            # Signed with the node's own CA key, it claims nothing from another host, and is not for the cap to count.
            effects = [effect for effect in step.effects if effect == "changes_key"]
            steps[step.step] = replace(step, arguments={**step.arguments, **arguments}, effects=effects)
        return steps

    def _step(self, step: str, message: str, **own_arguments: Any) -> Step:
        policy = self.node.policy
        arguments = {
            **agent_arguments(policy),
            "timeout": policy.timeout,
            "wait": _PATIENCE * policy.timeout,
            "restart_command": policy.control_plane_restart_command,
            "spares_etcd": self.spares_etcd,
            **own_arguments,
        }
        return Step(step, "kubelet", message, arguments, module="kubeadm_node_steps", takes=("holder", "supersedes"))
