# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A recipe breaks a kubelet, and names what the real one then says, and what the collection should say and do."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ..processes import wait_until
from . import pki
from .cluster import REQUESTS, encoded
from .nodes import CLIENT_LINK, KUBEADM, Fleet, Layout, Node

WORKS = "Successfully registered node"
NO_BOOTSTRAP = "unable to load bootstrap kubeconfig"
EXPIRED = (-400, -35)
FOLLOWS_LINK = {"client-certificate": CLIENT_LINK, "client-key": CLIENT_LINK}

REENROL = ("quarantine", "sign", "install", "restart", "prove")
REENROL_AND_SERVE = ("quarantine", "sign", "install", "restart", "approve", "prove")
MEND = ("quarantine", "install", "restart", "prove")
MEND_AND_SERVE = ("quarantine", "install", "restart", "approve", "prove")
APPROVE = ("quarantine", "approve", "prove")
RESTART = ("quarantine", "restart", "prove")


@dataclass(frozen=True)
class Recipe:
    # It may return a function, which changes the node once its kubelet has started.
    build: Callable[[Node], object]
    # What the real kubelet logs when it starts. None where it is not started.
    says: str | None
    # The errors and warnings, exactly, but for kubelet_down: that is due whenever the process is gone.
    findings: Collection[str]
    # With any, the kubelet must work after the repair. With none, the node must stay untouched.
    steps: Sequence[str] = ()
    hold: str | None = None
    status: str = "broken"
    # Whether the kubelet, once started, makes a request.
    asks: bool = False
    layout: Layout = KUBEADM
    serving_requests: bool = True
    # Words in the findings' messages.
    explains: str = ""


# By the name of the node that each is tried on.
RECIPES: dict[str, Recipe] = {}


def recipe(says: str | None, *findings: str, **expectations: Any) -> Callable[[Callable[[Node], object]], Any]:
    def register(build: Callable[[Node], object]) -> Callable[[Node], object]:
        RECIPES[build.__name__.replace("_", "-")] = Recipe(build, says, findings, **expectations)
        return build

    return register


def break_and_start(fleet: Fleet, name: str) -> None:
    """Add a node with the fault of this name, and wait until its kubelet shows it."""
    recipe = RECIPES[name]

    def count_requests() -> int:
        return len(fleet.cluster.call("GET", REQUESTS)["items"])

    node = fleet.add(name, layout=recipe.layout, serving_requests=recipe.serving_requests)
    earlier = count_requests()
    later = recipe.build(node)
    if recipe.says:
        node.systemctl("start")
        node.await_log(recipe.says)
    if callable(later):
        later()
    if recipe.asks:
        wait_until(lambda: count_requests() > earlier, what=f"a request of {name}")


def trusting(authority: pki.Pair) -> dict[str, str]:
    return {"certificate-authority-data": encoded(authority.certificate_pem)}


def provide_serving_pair(node: Node, pair: pki.Pair) -> None:
    node.write("/etc/kubernetes/own.pem", pair.pem)
    node.configure(tlsCertFile="/etc/kubernetes/own.pem", tlsPrivateKeyFile="/etc/kubernetes/own.pem")
