# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""200 pending serving requests: the approve_csrs playbook against a loop of `kubectl certificate approve`."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from lab.kubernetes.cluster import REQUESTS, running_cluster
from lab.playbooks import prepare
from lab.processes import LabError, wait_until

from .contenders import succeed
from .ratios import Contender, Ratio, interleave, timed

NODES = {f"worker-{number}": f"10.0.3.{number}" for number in range(1, 201)}


def measure(scratch: Path) -> Iterator[Ratio]:
    with running_cluster(scratch / "cluster") as cluster:
        for node, address in NODES.items():
            cluster.set_machine(node, [node, address])
        pending: list[str] = []

        def ask() -> None:
            cluster.call("DELETE", REQUESTS)
            pending[:] = [cluster.ask_as_node(node, node, address) for node, address in NODES.items()]

        def loop() -> None:
            for name in pending:
                cluster.kubectl("certificate", "approve", name)
            wait_until(lambda: cluster.state(pending[-1]) == "Issued", what="the signer")

        def signer_alone() -> None:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(cluster.decide, pending))
            wait_until(lambda: all(cluster.state(name) == "Issued" for name in pending[-8:]), what="the signer")

        def playbook(*flags: str) -> None:
            hosts: dict[str, dict[str, str]] = {node: {} for node in NODES}
            variables = {"nodecert_kubeconfig": cluster.kubeconfig}
            succeed(prepare("approve_csrs", hosts, *flags, scratch=scratch, variables=variables))

        def checked(contender: Contender) -> Contender:
            def run() -> float:
                seconds = contender()
                if not all(item["status"] for item in cluster.call("GET", REQUESTS)["items"]):
                    raise LabError("Not every request was approved.")
                return seconds

            return run

        contenders = {
            "kubectl loop": loop,
            "the signer alone": signer_alone,
            # The signer issues 20 certificates a second, and so keeps up with the loop but not with the playbook.
            "approve_csrs": lambda: playbook("-e", "nodecert_issue_timeout=0"),
            "approve_csrs, until issued": playbook,
        }
        samples = interleave({name: checked(timed(work, before=ask)) for name, work in contenders.items()})
    theirs, title = samples["kubectl loop"], "kubectl loop / approve_csrs"
    yield Ratio(f"{title}, until approved", theirs, samples["approve_csrs"], must=3, higher_is_better=True)
    title = "approve_csrs, until issued / the signer alone"
    yield Ratio(title, samples["approve_csrs, until issued"], samples["the signer alone"], must=1.3, goal=1.1)
