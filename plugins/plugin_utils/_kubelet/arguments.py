# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The variables that the kubelet's modules take, as their options."""

from __future__ import annotations

from ...module_utils._kubelet.arguments import KubeletOptions
from .._model.steps import non_empty
from .settings import KubeletPolicy


def cluster_arguments(policy: KubeletPolicy) -> dict[str, object]:
    given = {
        "kubeconfig": policy.kubeconfig,
        "context": policy.kube_context,
        "serving_bundle": policy.kubelet_serving_bundle,
    }
    return non_empty({**given, "allow_unverified_tls": policy.kube_allow_unverified_tls})


def agent_arguments(policy: KubeletPolicy) -> KubeletOptions:
    return {
        "kubelet_kubeconfig": policy.kubelet_kubeconfig,
        "kubelet_bootstrap_kubeconfig": policy.kubelet_bootstrap_kubeconfig,
        "kubelet_cert_dir": policy.kubelet_cert_dir,
    }
