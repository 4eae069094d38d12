# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of the arguments and results of the steps that renew a control plane."""

from __future__ import annotations

from typing import Mapping, Sequence

from .._kubelet.arguments import KubeletArguments, KubeletOptions
from .._node.orders import RepairArguments, StepResult


class RenewalArguments(RepairArguments, KubeletOptions, total=False):
    # Every step has these. A component has `wait` seconds to come back.
    node: str
    timeout: float
    wait: float
    restart_command: str | None
    has_crictl: bool
    kubelet_restart: KubeletArguments
    is_down: bool
    spares_etcd: bool
    # The components to check, restart or prove.
    components: Sequence[str]
    # For quarantine. By the name of a certificate: its fingerprint, its new lifetime, and the files that follow it.
    expected: Mapping[str, str]
    lifetimes: Mapping[str, int]
    copies: Mapping[str, Sequence[str]]
    expects_outage: bool
    # The arguments of the kubelet's own first step, and the name for which it gets a new certificate.
    kubelet: KubeletArguments | None
    kubelet_name: str | None
    # For install_certificates.
    names: Sequence[str]
    # For prove_pods.
    with_leases: bool
    spared: Sequence[str] | None


class RenewalResult(StepResult, total=False):
    files: list[str]
    # The components that were left running.
    spared: list[str]
