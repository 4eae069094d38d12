# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Record the named recipes, or all, on the real Puppet Server and agent, and the real cluster and kubelet."""

from __future__ import annotations

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..kubernetes import faults as kubelet_faults
from ..kubernetes.cluster import running_cluster
from ..kubernetes.nodes import running_fleet
from ..puppet import faults as puppet_faults
from ..puppet.faults.site import Site
from ..puppet.server import usual_server
from . import WITHOUT_EVIDENCE, record


def record_puppet(names: list[str], scratch: Path) -> None:
    with usual_server(scratch) as ca, Site(scratch, ca) as site, ThreadPoolExecutor(2) as pool:
        nodes = {name: site.broken(name, puppet_faults.RECIPES[name]) for name in names}

        def record_one(name: str) -> None:
            node = nodes[name]
            inventory = site.inventory(node)
            record("puppet", name, {node.name: inventory.pop(node.name), **inventory}, scratch)

        # A slow clock must not have caught up with its CRL by the time of its probe.
        list(pool.map(record_one, sorted(nodes, key=lambda name: nodes[name].clock.offset)))


def record_kubelets(names: list[str], scratch: Path) -> None:
    with running_cluster(scratch / "cluster") as cluster:
        for name in names:
            cluster.forget()
            (scratch / name).mkdir()
            with running_fleet(cluster, scratch / name) as fleet:
                kubelet_faults.break_and_start(fleet, name)
                record("kubelet", name, fleet.inventory(), scratch)


def main(names: list[str]) -> None:
    known = [*puppet_faults.RECIPES, *kubelet_faults.RECIPES]
    unknown = sorted(set(names) - set(known))
    if unknown:
        sys.exit(f"No such recipe: {', '.join(unknown)}")
    for recipes, recorder in ((puppet_faults.RECIPES, record_puppet), (kubelet_faults.RECIPES, record_kubelets)):
        chosen = [name for name in recipes if name in (names or known) and name not in WITHOUT_EVIDENCE]
        if chosen:
            with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
                os.environ["XDG_STATE_HOME"] = f"{scratch}/state"
                recorder(chosen, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
