# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The arguments and results of a kubelet's steps on the node."""

from __future__ import annotations

from typing import Mapping, Sequence, TypedDict

from .._node.orders import RepairArguments, StepResult

# The quarantine's name for every kubelet repair. Which node the kubelet is, only the inventory may say.
JOURNAL_NAME = "kubelet"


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
