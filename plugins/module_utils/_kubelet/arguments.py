# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options with which a node-side module is told about the kubelet, and the types of its steps."""

from __future__ import annotations

import os
from typing import Any, Mapping, Sequence, TypedDict

from .._node.orders import RepairArguments, StepResult

ARGUMENT_SPEC: dict[str, Any] = {
    "kubelet_kubeconfig": {"type": "path"},
    "kubelet_bootstrap_kubeconfig": {"type": "path"},
    "kubelet_cert_dir": {"type": "path"},
}
PROBE_ARGUMENT_SPEC: dict[str, Any] = {**ARGUMENT_SPEC, "kubelet_name": {"type": "str"}}
# The quarantine's name for every kubelet repair. Which node the kubelet is, only the inventory may say.
JOURNAL_NAME = "kubelet"
# Whatever its flags say, a kubelet that has ever run has left the first.
HOMES = ("/var/lib/kubelet", "/etc/kubernetes", "/var/lib/rancher")


class KubeletOptions(TypedDict, total=False):
    kubelet_kubeconfig: str | None
    kubelet_bootstrap_kubeconfig: str | None
    kubelet_cert_dir: str | None


class KubeletArguments(RepairArguments, KubeletOptions, total=False):
    # Every step has these.
    name: str
    timeout: float
    starts_own_server: bool
    point_kubeconfig: bool
    bundle: str | None
    server: str | None
    # For quarantine: by kind, the fingerprints that the plan was made for.
    expected: Mapping[str, str | None]
    new_key: bool
    will_restart: bool
    restart_command: str | None
    # For quarantine and install. The controller's `Changes` explains them.
    relink: Mapping[str, str]
    discard_serving: bool
    discard_self_signed: bool
    replace_client_ca: bool
    # Earlier steps put these out.
    certificate: str | None
    restart_uptimes: Sequence[float] | None
    serving_fingerprint: str | None


class KubeletResult(StepResult, total=False):
    request: str
    files: list[str]
    # The API server's time before the restart, and the node's uptimes around it.
    restarted_at: float
    restart_uptimes: list[float]


def may_have_kubelet(params: Mapping[str, Any]) -> bool:
    """Cheap enough for every host. Without it, most would compile the kubelet's probe for nothing."""
    return any(params[name] for name in ARGUMENT_SPEC) or any(map(os.path.lexists, HOMES))
