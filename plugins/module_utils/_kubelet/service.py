# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Restart the kubelet. It reads its files only when it starts."""

from __future__ import annotations

import subprocess
import tempfile

from .._node import programs
from .._node.folders import RepairError
from .flags import unit_path

_TIMEOUT = 120


def restart_command(given: str | None) -> list[str]:
    if given:
        return ["/bin/sh", "-c", given]
    systemctl = programs.find("systemctl")
    if not (systemctl and unit_path()):
        raise RepairError("This node has no systemd unit kubelet.service. Set nodecert_kubelet_restart_command.")
    return [systemctl, "restart", "kubelet"]


def restart(command: list[str]) -> None:
    # A pipe would stay open for as long as a kubelet that the command leaves in the background.
    with tempfile.TemporaryFile() as output:
        try:
            status = subprocess.call(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=_TIMEOUT,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise RepairError(f"The kubelet's restart did not end within {_TIMEOUT} s.") from None
        if status:
            output.seek(0)
            said = programs.Output(False, output.read(4096).decode(errors="replace")).summary
            raise RepairError(f"The kubelet's restart ended with status {status}: {said or 'it said nothing'}.")
