# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Tell a host's default shell from the answer to one command, and remember it for the run."""

from __future__ import annotations

import fcntl
import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path

# Each Windows shell expands only its own form of the variable, and a POSIX shell neither.
QUESTION = "echo cmd=%OS% powershell=$env:OS"
WINDOWS_SHELLS = ("cmd", "powershell")
POSIX = "posix"


def shell_that_answered(output: bytes) -> str:
    """Anything that is not Windows counts as POSIX, and so is treated as the stock plugin treats it."""
    return next((shell for shell in WINDOWS_SHELLS if f"{shell}=Windows_NT".encode() in output), POSIX)


class ShellMemo:
    """One host's shell, kept in a file because every task runs in a fork of its own."""

    def __init__(self, folder: str, *, route: Iterable[object]) -> None:
        digest = hashlib.sha256(repr([str(part) for part in route]).encode()).hexdigest()
        self._path = Path(folder, f"auto_ssh-{digest}")

    def recall(self) -> str | None:
        try:
            return self._path.read_text() or None
        except FileNotFoundError:
            return None

    def recall_or(self, ask: Callable[[], str]) -> str:
        """Of many forks that are delegated to one host, one asks and the others wait."""
        with self._path.open("a+") as memo:
            fcntl.flock(memo, fcntl.LOCK_EX)
            memo.seek(0)
            if not (shell := memo.read()):
                shell = ask()
                memo.write(shell)
            return shell

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)
