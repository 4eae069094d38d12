# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options with which a node-side module is told about the kubelet."""

from __future__ import annotations

import os
from typing import Any, Mapping

ARGUMENT_SPEC: dict[str, Any] = {
    "kubelet_kubeconfig": {"type": "path"},
    "kubelet_bootstrap_kubeconfig": {"type": "path"},
    "kubelet_cert_dir": {"type": "path"},
}
PROBE_ARGUMENT_SPEC: dict[str, Any] = {**ARGUMENT_SPEC, "kubelet_name": {"type": "str"}}
# Whatever its flags say, a kubelet that has ever run has left the first.
HOMES = ("/var/lib/kubelet", "/etc/kubernetes", "/var/lib/rancher")


def may_have_kubelet(params: Mapping[str, Any]) -> bool:
    """Cheap enough for every host. Without it, most would compile the kubelet's probe for nothing."""
    return any(params[name] for name in ARGUMENT_SPEC) or any(map(os.path.lexists, HOMES))
