# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What auto_ssh costs a POSIX host, against the stock plugin, and how many modules a healthy Windows host runs."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from lab.playbooks import run_playbook
from lab.processes import LabError
from lab.puppet.node import Node
from lab.puppet.stand_in import StandInCa
from lab.sshd import Sshd
from lab.windows.node import WindowsNode

from .ratios import Contender, Ratio, interleave, timed

TASKS = [{"ansible.builtin.ping": {"data": "pong"}}] * 10


def measure(scratch: Path) -> Iterator[Ratio]:
    yield _windows(scratch)
    with Sshd(scratch / "sshd") as sshd:
        for pipelining, title in (("1", "with"), ("0", "without")):
            contenders = {
                name: _play(name, sshd, scratch, pipelining) for name in ("nodecert.enrolment.auto_ssh", "ssh")
            }
            # The difference is a few hundredths, and one run on a shared machine varies by a fifth.
            ours, stock = interleave(contenders, rounds=11).values()
            yield Ratio(f"auto_ssh against ssh, ten tasks on a POSIX host {title} pipelining", ours, stock, must=1.1)


def _windows(scratch: Path) -> Ratio:
    with StandInCa(scratch / "ca") as ca:
        host = WindowsNode(Node(scratch, "windows", ca))
        host.node.enrol()
        with host.over_ssh() as server:
            outcome = run_playbook("diagnose", {"windows": host.variables(server)}, "-vvv", scratch=scratch)
    if outcome.returncode:
        raise LabError(outcome.output[-3000:])
    runs = len(re.findall(r"Using module file .*\.ps1", outcome.output))
    return Ratio("module runs / diagnosis of a healthy Windows host", [runs], [1], must=1)


def _play(connection: str, sshd: Sshd, scratch: Path, pipelining: str) -> Contender:
    def run() -> None:
        plays = [{"hosts": "all", "connection": connection, "gather_facts": False, "tasks": TASKS}]
        # With a folder of its own for control sockets, each run pays for its login.
        with tempfile.TemporaryDirectory() as sockets:
            env = {"ANSIBLE_PIPELINING": pipelining, "ANSIBLE_SSH_CONTROL_PATH_DIR": sockets}
            outcome = run_playbook(plays, {"posix": sshd.variables()}, scratch=scratch, env=env)
        if outcome.returncode:
            raise LabError(outcome.output)

    return timed(run)
