# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options that say how to reach a cluster, shared by the modules and their actions."""

from __future__ import annotations

from typing import Any

MACHINE_NAMESPACE = "openshift-machine-api"


def access_options() -> dict[str, dict[str, Any]]:
    return {
        "kubeconfig": {"type": "str"},
        "context": {"type": "str"},
        "allow_unverified_tls": {"type": "bool", "default": False},
        "serving_bundle": {"type": "str"},
    }
