# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Act between two steps of a repair, also where one module run takes both."""

from __future__ import annotations

import socket
from collections.abc import Callable, Mapping
from pathlib import Path

from .listeners import Listener

PAUSING = Path(__file__).parents[1] / "pausing"


class Pauses(Listener):
    """`before` says, for a certname and a step, what happens while the module waits to take that step."""

    def __init__(self, before: Mapping[tuple[str, str], Callable[[], object]]) -> None:
        self._before = before
        super().__init__(self._converse)

    @property
    def environment(self) -> dict[str, str]:
        """For ansible-playbook."""
        return {"PYTHONPATH": str(PAUSING), "NODECERT_LAB_PAUSES": str(self.port)}

    def _converse(self, module: socket.socket) -> None:
        name, step = module.recv(1024).decode().split()
        if (name, step) in self._before:
            self._before[name, step]()
