# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""OpenShift bug 1780590 and a locked-out node, at a real API server, with the real kubelet as the judge."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..kubernetes import faults
from ..kubernetes.cluster import running_cluster
from ..kubernetes.nodes import Fleet, running_fleet
from ..kubernetes.second_interface import FIRST, NAME, SECOND, add_interface, enrolled_worker
from .narration import heading, play, progress, table


def show(scratch: Path) -> None:
    heading("Kubernetes: a worker gains a second interface (OpenShift bug 1780590)")
    with contextlib.ExitStack() as stack:
        with progress("Starting etcd, kube-apiserver, kube-controller-manager and two kubelets"):
            cluster = stack.enter_context(running_cluster(scratch / "cluster"))
            fleet = stack.enter_context(running_fleet(cluster, scratch / "nodes"))
            locked_out = fleet.add("worker-2")
            faults.both_expired(locked_out)
            locked_out.systemctl("start")
            worker = enrolled_worker(fleet)
        with progress(f"{NAME} has {FIRST} and gains {SECOND}. Waiting for its kubelet to ask"):
            add_interface(worker)
        _play(fleet, "approve_csrs")

        heading("The Machine catches up")
        cluster.set_machine(NAME, [FIRST, SECOND, NAME])
        _play(fleet, "approve_csrs")

        heading("worker-2 was switched off until its certificates expired, and has no bootstrap file")
        locked_out.await_log(faults.NO_BOOTSTRAP)
        print(f"Its kubelet exits: ...{locked_out.log[locked_out.log.index(faults.NO_BOOTSTRAP) :].strip()}")
        _play(fleet, "repair")

        heading("Ask the real kubelets")
        worker.await_served(SECOND)
        locked_out.await_registered()
        locked_out.await_served()
        table(
            [
                (name, f"is registered, and serves {', '.join(sorted(each.served_names()))}")
                for name, each in sorted(fleet.nodes.items())
            ]
        )


def _play(fleet: Fleet, playbook: str) -> None:
    with progress(f"$ ansible-playbook -i inventory playbooks/{playbook}.yml"):
        outcome = fleet.run(playbook)
    play(outcome)
