# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What renewing a control plane node takes beside the start of its components, against a limit of 15 s."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.kubernetes.plane import ENDING, HOME, SOCKET, Plane, PlaneNode, installed_plane
from lab.playbooks import prepare
from lab.processes import LabError, wait_until

from .contenders import succeed
from .ratios import Ratio, interleave, timed

LIMIT_SECONDS = 15
# These are in the playbook's order.
HEALTH_URLS = {
    "kube-scheduler": "https://127.0.0.1:10259/healthz",
    "kube-controller-manager": "https://127.0.0.1:10257/healthz",
    "etcd": "http://127.0.0.1:2381/health",
    "kube-apiserver": "https://127.0.0.1:6443/readyz",
}


def measure(scratch: Path, rounds: int = 3) -> Iterator[Ratio]:
    with installed_plane(scratch, encryptionAlgorithm="RSA-2048") as (plane, fleet):
        [node] = plane.nodes
        plane.start()

        def age() -> None:
            node.age(ENDING)
            _forget_restarts(node)

        restarts = []

        def renew() -> None:
            succeed(prepare("renew_authority", fleet.inventory(), scratch=scratch))
            restarts.append(_time_of_restarts(node))

        contenders = {
            "renew_authority": timed(renew, before=age),
            "restarts by hand": timed(partial(_restart_all, plane, node), before=partial(_forget_restarts, node)),
        }
        seconds = interleave(contenders, rounds=rounds)
    beside = [whole - own for whole, own in zip(seconds["renew_authority"], restarts, strict=True)]
    title = f"renewal of a control plane node beside the restarts of its components / {LIMIT_SECONDS} s"
    yield Ratio(title, beside, [LIMIT_SECONDS] * rounds, must=1)
    yield Ratio("those restarts with their proofs / the same by hand", restarts, seconds["restarts by hand"])


def _time_of_restarts(node: PlaneNode) -> float:
    """It runs from the installation of the last file to the last proof, which closes the quarantine."""
    closed = max(map(os.path.getmtime, node.path("/var/lib/kubelet").glob("nodecert-quarantine/*/manifest.json")))
    return closed - os.path.getctime(node.path(f"{HOME}/super-admin.conf"))


def _forget_restarts(node: PlaneNode) -> None:
    """The kubelet would pause before it starts a container that ended in an earlier round too."""
    node.start()
    wait_until(lambda: all(_answers(node, url) for url in HEALTH_URLS.values()), what="the components")
    time.sleep(5)  # A diagnosis would wait this long to see that a new kubelet stays up.


def _restart_all(plane: Plane, node: PlaneNode) -> None:
    holders = _lease_holders(plane)
    for name in HEALTH_URLS:
        _restart(node, name)
    wait_until(lambda: not holders & _lease_holders(plane), what="new leaders")


def _restart(node: PlaneNode, name: str) -> None:
    old = node.processes()[name]
    grace = 2 if name == "kube-apiserver" else 5
    crictl = f"crictl --runtime-endpoint=unix://{SOCKET} --image-endpoint=unix://{SOCKET} --timeout=10s"
    container = f"$({crictl} ps --quiet --label=io.kubernetes.container.name={name})"
    node.output_of("sh", "-ec", f"{crictl} stop --timeout={grace} {container}")
    wait_until(lambda: _answers(node, HEALTH_URLS[name]) and node.processes().get(name, old) != old, what=name)


def _answers(node: PlaneNode, url: str) -> bool:
    ask = "import ssl, sys, urllib.request as u; u.urlopen(sys.argv[1], timeout=5, context=ssl.SSLContext())"
    try:
        node.output_of("python3", "-c", ask, url)
    except LabError:
        return False
    return True


def _lease_holders(plane: Plane) -> set[str]:
    leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
    return {plane.call("GET", f"{leases}/{name}")["spec"]["holderIdentity"] for name in list(HEALTH_URLS)[:2]}
