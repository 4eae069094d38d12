# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Get a credential from the exec plugin of the kubelet's kubeconfig, as the kubelet does."""

from __future__ import annotations

import json
import os
import subprocess

from .._node.files import FileProblem
from .documents import listed, section, text
from .kubeconfig import Kubeconfig


class PluginError(FileProblem):
    """The plugin failed. The message never quotes its output, which may hold a token."""


def run_plugin(kubeconfig: Kubeconfig, timeout: float) -> tuple[str, bytes | None]:
    """Return a token, or a certificate and its key as PEM."""
    plugin = section(kubeconfig.user, "exec")
    command = text(plugin, "command")
    if not command:
        raise FileProblem("unknown", f"{kubeconfig.path} logs in through an auth-provider, which only Go has")
    if os.sep in command:
        command = os.path.join(os.path.dirname(kubeconfig.path), command)
    request = {
        "apiVersion": plugin.get("apiVersion"),
        "kind": "ExecCredential",
        "spec": {"interactive": False},
    }
    environment = {"PATH": os.environ.get("PATH", os.defpath), **kubeconfig.environment}
    for variable in map(section, listed(plugin, "env")):
        environment[text(variable, "name")] = text(variable, "value")
    environment["KUBERNETES_EXEC_INFO"] = json.dumps(request)
    arguments = [command, *map(str, listed(plugin, "args"))]
    try:
        output = subprocess.check_output(
            arguments,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=3 * timeout,
        )
        status = section(json.loads(output), "status")
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        message = f"the exec plugin {command} of {kubeconfig.path} gives no credential ({type(error).__name__})"
        raise PluginError("invalid", message) from None
    pair = f"{text(status, 'clientCertificateData')}\n{text(status, 'clientKeyData')}".strip()
    return text(status, "token"), pair.encode() or None
