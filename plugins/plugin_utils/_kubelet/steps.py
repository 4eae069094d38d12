# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The steps that make a goal's changes, in their order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from ...module_utils._kubelet.arguments import KubeletArguments
from ...module_utils._node.x509 import to_pem
from .._model.changes import change
from .._model.goals import Goal
from .._model.steps import Effect, Plan, Step
from . import holds
from .arguments import agent_arguments, cluster_arguments
from .case import Case
from .changes import Changes, would_start_after
from .evidence import KINDS, KubeletNode
from .status import StagedGoal
from .vouching import lies_in_prefix


def plan_of(goal: Goal, case: Case, changes: Changes) -> Plan:
    """The plan has no steps if there is nothing to change, or if the kubelet could not work afterwards."""
    node = case.node
    held = list(holds.authority(node, case.policy, case.problem))
    # A kubelet gains nothing from an approval if it cannot store the certificate.
    has_work = changes.touches_files or (not node.cannot_write if changes.approve else changes.restart)
    if not has_work or case.is_blocked or (changes.restart and not would_start_after(node, changes)):
        return Plan(goal if goal.is_asked else None, holds=held)
    held += holds.against(node, changes)
    return Plan(goal, steps=steps_of(goal, node, changes), holds=held, resumes=bool(case.staged(goal)))


def steps_of(goal: Goal, node: KubeletNode, changes: Changes) -> list[Step]:
    return list(_Steps(goal, node, changes).all())


class _Steps:
    def __init__(self, goal: Goal, node: KubeletNode, changes: Changes) -> None:
        self._goal, self._node, self._policy, self._changes = goal, node, node.policy, changes

    def all(self) -> Iterator[Step]:
        changes = self._changes
        yield self._quarantine()
        if changes.new_key:
            message = f"Submit and approve the client request that {self._node.name} has just made"
            sign = self._at_cluster("sign", message, outputs=("certificate",), inputs=("request",))
            yield replace(sign, changes=[change("sign", self._node.name)])
        if changes.touches_files:
            yield self._install()
        if changes.restart:
            yield self._restart()
        if changes.approve:
            yield self._approve()
        yield self._on_node(
            "prove",
            "Prove that the kubelet runs, and that the API server accepts it",
            inputs=("restart_uptimes", "serving_fingerprint"),
            own={"is_last": True},
        )
        yield self._on_node("release", "Release the node")

    def _quarantine(self) -> Step:
        message = "Check that the repair can finish"
        if self._changes.new_key:
            message += ", and make a new key"
        fingerprints = {}
        for kind in KINDS:
            cert = self._node.stores[kind].current.cert
            fingerprints[kind] = cert.fingerprint if cert else None
        step = self._on_node(
            "quarantine",
            message,
            outputs=("request",),
            own={
                "goal": asdict(self._staged_goal()) if self._changes.touches_files else None,
                "expected": fingerprints,
                "new_key": self._changes.new_key,
                "will_restart": self._changes.restart,
                "restart_command": self._policy.kubelet_restart_command,
                **self._file_arguments(),
            },
        )
        # Control plane nodes go one at a time, whatever is done to them.
        return replace(step, effects=["risks_outage"] if self._node.config["control_plane"] else [])

    def _staged_goal(self) -> StagedGoal:
        old = self._node.good_certificates
        replaced = {"client": self._changes.new_key, "serving": self._changes.discard_serving}
        fingerprints = [cert.fingerprint for kind, cert in old.items() if replaced[kind]]
        old_end = old["client"].not_after if self._changes.new_key and "client" in old else None
        return StagedGoal(self._goal.name, fingerprints, old_end)

    def _file_arguments(self) -> KubeletArguments:
        changes = self._changes
        return {
            "relink": dict(changes.relink),
            "discard_serving": changes.discard_serving,
            "discard_self_signed": changes.discard_self_signed,
            "replace_client_ca": changes.replace_client_ca,
        }

    def _restart(self) -> Step:
        step = self._on_node(
            "restart",
            "Restart the kubelet",
            outputs=("restarted_at", "restart_uptimes"),
            own={"restart_command": self._policy.kubelet_restart_command},
        )
        effects: list[Effect] = ["risks_outage"] if self._node.works else []
        if self._node.quarantine["unfinished"]:
            effects.append("changes_key")  # The run that was cut short has told no handler.
        return replace(step, effects=effects)

    def _install_effects(self) -> Iterator[Effect]:
        node, changes = self._node, self._changes
        if changes.new_key:
            yield "changes_key"
            if node.pair("client").exists or node.stores["client"].form != "missing":
                yield "replaces_identity"
        if changes.discard_serving:
            yield "replaces_serving_certificate"

    def _install(self) -> Step:
        changes, node = self._changes, self._node
        parts = []
        if changes.new_key:
            parts.append("install the new pair")
        for kind in changes.relink:
            parts.append(f"link {node.stores[kind].link} to a good pair")
        if changes.discard_serving:
            parts.append("move the serving certificate aside")
        if changes.discard_self_signed:
            parts.append("move the self-signed serving pair aside")
        if changes.point_kubeconfig:
            parts.append(f"point {node.kubeconfig['path']} at the link")
        if changes.bundle:
            parts.append("install the operator's CA bundle")
        step = self._on_node(
            "install",
            f"Keep the old files, and {'; '.join(parts)}",
            inputs=("certificate",) if changes.new_key else (),
            own={"certificate": None, **self._file_arguments()},
        )
        return replace(step, effects=list(self._install_effects()))

    def _approve(self) -> Step:
        changes, node, known = self._changes, self._node, self._node.known
        serving = node.good_pair("serving")
        # Other hosts' addresses matter only where one of this node's prefixes covers them.
        others = {}
        for address, names in known.others.items():
            if lies_in_prefix(address, known.addresses or ()):
                others[address] = names
        return self._at_cluster(
            "approve",
            f"Approve the kubelet's {' and '.join(changes.approve)} request, if it passes",
            outputs=("serving_fingerprint", "answer"),
            inputs=("restarted_at",) if changes.restart else (),
            kinds=changes.approve,
            addresses=known.addresses,
            others=others,
            overruled_until=known.overruled_until,
            answer=node.cluster.answer_on(node.name) if node.cluster else None,
            must_ask=not serving or changes.discard_serving,
            serving_certificate=serving.cert.encoded if serving and serving.cert else None,
            machine_namespace=self._policy.machine_namespace,
            machine_wait=self._policy.machine_wait,
        )

    def _kubeconfig_arguments(self) -> KubeletArguments:
        cluster = self._node.cluster
        bundle = server = None
        if cluster and self._changes.bundle:
            bundle = to_pem(cert.encoded for cert in cluster.bundle)
        if cluster and not self._node.kubeconfig_in_effect:
            server = cluster.server
        return {
            "point_kubeconfig": self._changes.point_kubeconfig,
            "bundle": bundle,
            "server": server,
        }

    def _on_node(
        self,
        step: str,
        message: str,
        *,
        outputs: Sequence[str] = (),
        inputs: Sequence[str] = (),
        own: KubeletArguments | None = None,
    ) -> Step:
        arguments: KubeletArguments = {
            "name": self._node.name,
            "timeout": 3 * self._policy.timeout,
            "starts_own_server": self._node.starts_own_server,
            **agent_arguments(self._policy),
            **self._kubeconfig_arguments(),
            **(own or KubeletArguments()),
        }
        inputs = ("holder", "supersedes", *inputs)
        is_cleanup = step == "release"
        return Step(
            step,
            "kubelet",
            message,
            arguments,
            outputs=outputs,
            inputs=inputs,
            cleanup=is_cleanup,
        )

    def _at_cluster(
        self,
        step: str,
        message: str,
        *,
        outputs: Sequence[str],
        inputs: Sequence[str],
        **own_arguments: object,
    ) -> Step:
        arguments = {
            "step": step,
            "node": self._node.name,
            "access": cluster_arguments(self._policy),
            # A repair cannot go on without its certificate, so it always waits.
            "issue_timeout": self._policy.issue_timeout or 60,
            **own_arguments,
        }
        return Step(
            step,
            "kubelet",
            message,
            arguments,
            at_authority=True,
            outputs=outputs,
            inputs=inputs,
        )
