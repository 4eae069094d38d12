# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tell a host's default shell from the answer to one command, and remember it for the run."""

from __future__ import annotations

import fcntl
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

# Each Windows shell expands only its own form of the variable, and a POSIX shell neither.
SHELL_PROBE = "echo cmd=%OS% powershell=$env:OS"
WINDOWS_SHELLS = ("cmd", "powershell")
POSIX = "posix"


def shell_that_answered(output: bytes) -> str:
    """Any shell that is not one of Windows counts as POSIX, for which auto_ssh changes nothing."""
    for shell in WINDOWS_SHELLS:
        if f"{shell}=Windows_NT".encode() in output:
            return shell
    return POSIX


class ShellCache:
    """One host's shell, kept in a file because every task runs in a fork of its own."""

    def __init__(self, folder: str, *, route: Iterable[object]) -> None:
        digest = hashlib.sha256(repr([str(part) for part in route]).encode()).hexdigest()
        self._path = Path(folder, f"auto_ssh-{digest}")

    def get(self) -> str | None:
        try:
            return self._path.read_text() or None
        except FileNotFoundError:
            return None

    def get_or_probe(self, probe: Callable[[], str]) -> str:
        """If many forks are delegated to one host, one probes it and the others wait."""
        with self._path.open("a+") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            shell = file.read()
            if not shell:
                shell = probe()
                file.write(shell)
            return shell

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)
