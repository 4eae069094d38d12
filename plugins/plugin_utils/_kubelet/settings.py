# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The nodecert_* variables that only the kubelet and its cluster have."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils._kubernetes.options import MACHINE_NAMESPACE
from .._model.settings import Policy, as_count, as_flag, as_names, as_path, as_text, variable


@dataclass(frozen=True)
class KubeletPolicy(Policy):
    kubeconfig: str | None = variable(as_path, is_secret=True)
    kube_context: str | None = variable(as_text)
    machine_namespace: str = variable(as_text, MACHINE_NAMESPACE)
    machine_wait: int = variable(as_count, 0)
    issue_timeout: int = variable(as_count, 60)
    kube_allow_unverified_tls: bool = variable(as_flag, False)
    kubelet_kubeconfig: str | None = variable(as_path, is_secret=True)
    kubelet_bootstrap_kubeconfig: str | None = variable(as_path, is_secret=True)
    kubelet_cert_dir: str | None = variable(as_text)
    kubelet_restart_command: str | None = variable(as_text)
    kubelet_serving_bundle: str | None = variable(as_path)
    control_plane_restart_command: str | None = variable(as_text)
    new_nodes: tuple[str, ...] = variable(as_names, ())
