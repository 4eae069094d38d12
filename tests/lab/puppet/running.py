# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Real agents that go on running while a test changes their node."""

from __future__ import annotations

import re
import threading
from typing import Self

from ..processes import Daemon, wait_until
from .node import RUBY_CACHE, AgentRun, Node


class Loop:
    """A context manager. It starts `puppet agent -t` again as soon as that has ended."""

    def __init__(self, node: Node) -> None:
        self.runs: list[AgentRun] = []
        self._node = node
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._repeat)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *details: object) -> None:
        self._stopped.set()
        self._thread.join()

    @property
    def failures(self) -> list[str]:
        return [run.output for run in self.runs if not run.works]

    def await_runs(self, count: int) -> None:
        wanted = len(self.runs) + count
        wait_until(lambda: len(self.runs) >= wanted, what=f"The runs of {self._node.name}", timeout=300)

    def _repeat(self) -> None:
        while not self._stopped.is_set():
            self.runs.append(self._node.run_agent())


class Service:
    """A context manager. The agent's daemon, as systemd starts it. Its puppet.conf gives the runinterval."""

    def __init__(self, node: Node, *flags: str) -> None:
        self._node, self._log = node, node.folder.parent / f"{node.name}.log"
        self._argv = [word for word in node.agent_command(*flags) if word != "-t"] + ["--no-daemonize", "--verbose"]

    def __enter__(self) -> Self:
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(self._node.home), "LC_ALL": "C.UTF-8", **RUBY_CACHE}
        self._daemon = Daemon(self._argv, log=self._log, env=environment)
        return self

    def __exit__(self, *details: object) -> None:
        self._daemon.kill()

    @property
    def output(self) -> str:
        return self._log.read_text()

    @property
    def failures(self) -> list[str]:
        return re.findall(r"Error: .*", self.output)

    def await_runs(self, count: int) -> None:
        wanted = self._count() + count
        self._daemon.await_ready(lambda: self._count() >= wanted, what=f"The daemon of {self._node.name}")

    def _count(self) -> int:
        return self.output.count("Applied catalog")
