# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""OpenShift bug 1780590: a worker gains an interface that its Machine does not list."""

from __future__ import annotations

from .nodes import OPENSHIFT, SERVING_LINK, Fleet, Node

NAME, FIRST, SECOND = "worker-1", "10.0.134.214", "10.0.128.107"


def enrolled_worker(fleet: Fleet) -> Node:
    """As on a cloud, its addresses are the cloud controller's to report. The real signer has signed for the first."""
    node = fleet.add(NAME, address=FIRST, layout=OPENSHIFT)
    del node.variables["nodecert_addresses"]
    node.set_flags(cloud_provider="external", node_ip=None)
    node.remove(SERVING_LINK)
    fleet.cluster.set_machine(NAME, [FIRST, NAME])
    node.start().report_addresses([FIRST])
    fleet.cluster.issue(node.await_request())
    node.await_served()
    return node


def add_interface(node: Node) -> str:
    """Gives the name of the request that the real kubelet then makes."""
    node.report_addresses([FIRST, SECOND])
    return node.await_request()
