# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Start, await and stop the lab's servers."""

from __future__ import annotations

import contextlib
import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

# Below the kernel's own range, and in an order of their own in each process.
_PORTS = iter(random.sample(range(12_000, 32_000), 20_000))


class LabError(Exception):
    """The lab could not be set up."""


def require_sandbox() -> None:
    if not os.environ.get("NODECERT_SANDBOX"):
        raise LabError("The lab runs only in its own network namespace. Start it through tests/lab/sandbox.sh.")


def free_port() -> int:
    """None is given out twice, or as the kernel's choice, so a port that a test leaves closed stays closed."""
    while True:
        port = next(_PORTS)
        with socket.socket() as listener, contextlib.suppress(OSError):
            listener.bind(("127.0.0.1", port))
            return port


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], object], *, what: str, timeout: float = 120) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise LabError(f"Gave up waiting for {what} after {timeout:.0f} s.")
        time.sleep(0.1)


def kill_tree(pid: int) -> None:
    """End a process and all below it. Ansible's workers are in process groups of their own."""
    with contextlib.suppress(ProcessLookupError, FileNotFoundError):
        os.kill(pid, signal.SIGSTOP)
        for child in subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, check=False).stdout.split():
            kill_tree(int(child))
        os.kill(pid, signal.SIGKILL)


class Daemon:
    """A server in a process group of its own, with its output in a log file."""

    def __init__(self, argv: Sequence[str | Path], *, log: Path, env: Mapping[str, str] | None = None) -> None:
        require_sandbox()
        self.log = log
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as output:
            self.process = subprocess.Popen(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **(env or {})},
                start_new_session=True,
            )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def await_ready(self, condition: Callable[[], object], *, what: str, timeout: float = 300) -> None:
        wait_until(lambda: condition() or not self.running, what=what, timeout=timeout)
        if not self.running:
            raise LabError(f"{what} ended while starting:\n{self.log.read_text(errors='replace')[-3000:]}")

    def stop(self, *, grace: float = 5) -> None:
        self._signal(signal.SIGTERM)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        self.kill()

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self.process.wait()

    def _signal(self, number: int) -> None:
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, number)
