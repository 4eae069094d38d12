# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's steps in the renewal of a control plane. The controller has decided which to take."""

from __future__ import annotations

import base64
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Iterator, Mapping, Sequence

from .._kubelet import liveness
from .._kubelet.layouts import find_setup
from .._kubelet.machine import start_problems
from .._kubelet.repair import Repair
from .._node import journal, material
from .._node.files import FileProblem
from .._node.folders import Content, Obstacle, RepairError
from .._node.quarantine import Quarantine, originals_in
from .arguments import RenewalArguments, RenewalResult
from .components import API_SERVER, ETCD
from .etcd import Etcd
from .health import Health
from .kubeadm import Kubeadm, Pair, summary_of
from .kubeconfigs import new_contents
from .layout import JOURNAL_NAME, find_layout
from .restarts import INSTALL_CRICTL, ByCommand, ByManifest, ByRuntime, RestartMethod, clear_leftovers
from .survey import SIGNED

# The new files wait here, by path, between their check and their installation.
_STAGED = "staged.json"
_PARALLEL_KUBEADMS = 4


class Renewal:
    name = JOURNAL_NAME

    def __init__(self, arguments: RenewalArguments) -> None:
        setup = find_setup(arguments)
        layout = find_layout(setup) if setup else None
        if not setup or not layout:
            raise RepairError("The control plane's manifests are gone since they were examined.", hold="plan_changed")
        self._setup, self._layout, self._params = setup, layout, arguments
        self._health = Health(layout, arguments["timeout"])
        self.root = journal.root_beside(setup.cert_dir)

    def require_unchanged(self) -> None:
        for name, fingerprint in self._params["expected"].items():
            pair = self._layout.leaves[name].describe() if name in self._layout.leaves else None
            current = material.summaries(pair["cert"]) if pair else []
            if not current or current[0]["fingerprint"] != fingerprint:
                raise RepairError(f"The certificate {name} changed after it was examined.", hold="plan_changed")
        # Nodes that are down go together, which a node that works must not.
        if self._params["expects_outage"] and self._health.is_ready():
            raise RepairError("The API server has come back since it was examined. Run again.", hold="plan_changed")

    def quarantine(self, store: Quarantine) -> RenewalResult:
        """Do all that can fail, before anything is changed."""
        params = self._params
        self._require_quorum_without_member(params["components"])
        if params["kubelet"]:
            Repair(params["kubelet"]).quarantine(store)
        else:
            self._require_working_kubelet()
        self._require_inputs()
        clear_leftovers(self._layout.components.values())
        self._restart_method().check([self._layout.components[name] for name in params["components"]])
        renewed = self._sign()
        contents: dict[str, bytes] = {}
        for name, pair in renewed.items():
            contents.update(new_contents(self._layout, self._layout.leaves[name], pair, params["copies"].get(name, ())))
        staged = json.dumps({path: base64.b64encode(data).decode() for path, data in contents.items()}).encode()
        store.rehearse({path: Content(data, 0o600) for path, data in contents.items()}, also_kept=[len(staged)])

        result: RenewalResult = {"changed": bool(renewed), "quarantine": store.path}
        if params["kubelet_name"]:
            pair = Kubeadm(self.root).sign_kubelet(params["kubelet_name"], self._layout.authority_files("ca"))
            store.keep(journal.NEW_KEY, pair.key)
            result.update({"changed": True, "certificate": pair.certificate.decode()})
        if renewed:
            fingerprints = [summary_of(pair.certificate)["fingerprint"] for pair in renewed.values()]
            store.keep(SIGNED, json.dumps({"time": time.time(), "fingerprints": fingerprints}).encode())
            store.keep(_STAGED, staged)
        return result

    def install_certificates(self, store: Quarantine) -> RenewalResult:
        staged = json.loads(store.kept(_STAGED))
        files = store.replace({path: Content(base64.b64decode(data), 0o600) for path, data in staged.items()})
        leaves = [self._layout.leaves[name] for name in self._params["names"]]
        certificates = {leaf.name: leaf.read()[0].decode() for leaf in leaves}
        return {"changed": True, "files": files, "certificates": certificates, "quarantine": store.path}

    def restart_pods(self, store: Quarantine) -> RenewalResult:
        """One that has started with its new files by itself is left running."""
        with self._rolling_back_on_failure(store):
            names = [name for name in self._params["components"] if not self._health.is_new(name)]
            spared = []
            if ETCD in names and self._params["spares_etcd"] and self._etcd_has_quorum_with_others():
                spared = [names.pop(names.index(ETCD))]
            self._require_quorum_without_member(names)
            if not self._params["is_down"]:
                self._require_working_kubelet()
            self._restart(names)
        return {"changed": bool(names), "spared": spared}

    def prove_pods(self, store: Quarantine) -> RenewalResult:
        params = self._params
        with self._rolling_back_on_failure(store):
            self._health.prove(
                params["components"],
                seconds=params["wait"],
                may_be_old=params["spared"] or (),
                with_leases=params["with_leases"],
                # An API server exits again and again until etcd has found its quorum.
                may_exit=params["is_down"],
            )
        return {"changed": False}

    def await_api_server(self, store: Quarantine) -> RenewalResult:
        """The API server and etcd load new files by themselves, and one that has exited is started with them."""
        names = [name for name in (ETCD, API_SERVER) if name in self._layout.components]
        with self._rolling_back_on_failure(store):
            try:
                self._health.prove(names, seconds=self._params["wait"], may_be_old=names, may_exit=True)
            except RepairError as error:
                lack = "Without its API server, the kubelet restarts no pod for a changed manifest"
                raise RepairError(f"{error} {lack}. {INSTALL_CRICTL}, and run again.") from None
        return {"changed": False}

    def _sign(self) -> dict[str, Pair]:
        lifetimes = self._params["lifetimes"]
        if not lifetimes:
            return {}
        kubeadm = Kubeadm(self.root)

        def renew(name: str) -> Pair:
            leaf = self._layout.leaves[name]
            return kubeadm.renew(
                leaf.path, leaf.read()[0], self._layout.authority_files(leaf.authority), lifetimes[name]
            )

        with ThreadPoolExecutor(_PARALLEL_KUBEADMS) as pool:
            return dict(zip(lifetimes, pool.map(renew, lifetimes)))

    def _require_quorum_without_member(self, restarted: Sequence[str]) -> None:
        """The plan was made before the other nodes were restarted, so etcd is asked again."""
        if ETCD not in restarted or self._params["spares_etcd"]:
            return
        risk = Etcd(self._layout, self._params["timeout"]).risk_of_stopping()
        if risk:
            raise RepairError(risk, hold="quorum_at_risk")

    def _require_inputs(self) -> None:
        """A component runs on after a file that it read at its start is spoilt. No rollback would bring it back."""
        for name in self._params["components"]:
            component = self._layout.components[name]
            lost = ", ".join(component.lost_inputs())
            if lost and component.processes():
                raise Obstacle(f"{name} would not start again: it needs {lost}. Restore what is missing or empty.")
            untried = ", ".join(component.untried_settings())
            if untried and not self._params["is_down"]:
                message = f"{name} might not come back from a restart: it has run since before {untried} changed."
                raise Obstacle(f"{message} Check that change, restart it yourself, and run again.")

    def _require_working_kubelet(self) -> None:
        """Nothing is stopped that nobody would start again."""
        if self._params["restart_command"]:
            return
        if not self._setup.process or liveness.process_start(self._setup.process) is None:
            raise RepairError("No process of the kubelet is in sight, so no component was stopped.")
        problem = self._health.runtime_problem(self._params["node"])
        if problem:
            raise RepairError(f"The kubelet could not start a component again, so none was stopped: {problem}.")

    def _etcd_has_quorum_with_others(self) -> bool:
        return not self._health.malfunction(ETCD) and Etcd(self._layout, self._params["timeout"]).has_peers()

    def _restart_method(self) -> RestartMethod:
        params = self._params
        if params["restart_command"]:
            return ByCommand(params["restart_command"], wait=params["wait"])
        if params["has_crictl"]:
            return ByRuntime(self._setup.runtime_endpoint, params["node"], timeout=params["timeout"])
        return ByManifest(wait=params["wait"])

    def _restart(self, names: Sequence[str]) -> None:
        self._restart_method().restart([self._layout.components[name] for name in names])

    @contextmanager
    def _rolling_back_on_failure(self, store: Quarantine) -> Iterator[None]:
        try:
            yield
        except RepairError as error:
            raise RepairError(f"{error} {self._roll_back(store)}".rstrip()) from None

    def _roll_back(self, store: Quarantine) -> str:
        """Restore the files that this renewal replaced, also in a run that was cut short. Say what became of it."""
        originals: dict[str, Content | None] = {}
        ends = []
        for folder in reversed(journal.unfinished(self.root, self.name)):
            if os.path.exists(os.path.join(folder, _STAGED)):
                # The kubelet's files are in the same folder. It did not work before, so they stay.
                staged = json.loads(store.kept(os.path.join(folder, _STAGED)))
                originals.update({path: old for path, old in originals_in(folder).items() if path in staged})
                ends.append(journal.goal_of(folder).get("old_end", 0))
        if not originals:
            return ""
        if min(ends) < time.time() + self._params["wait"]:
            return "The new files stay, since the old ones have ended."
        try:
            self._restore(store, originals)
        except (RepairError, FileProblem, OSError) as error:
            return f"Going back to the old files did not help: {error}"
        store.finish()
        return "The old files are back, and the control plane works with them."

    def _restore(self, store: Quarantine, originals: Mapping[str, Content | None]) -> None:
        """A component that works is not put at risk again: the certificates that it has loaded are valid too."""
        health, components = self._health, self._layout.components
        failing = [name for name in components if components[name].started() is None or health.malfunction(name)]
        store.replace(originals)
        self._restart([name for name in failing if not health.is_new(name)])
        # A restart ends the kubelet's back-off. But with new settings, or on a changed machine, it might not come back.
        is_risky = liveness.changed_files(self._setup) or start_problems(self._setup)
        if failing and not self._params["restart_command"] and not is_risky:
            with suppress(RepairError):
                Repair(self._params["kubelet_restart"]).restart(store)
        health.prove(components, seconds=self._params["wait"], may_be_old=components)
