# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The name under which a run takes a node's lease, and whether the run of such a name has ended."""

from __future__ import annotations

import hashlib
import os
import secrets
import socket
import uuid
from pathlib import Path


def new_holder() -> str:
    """An action runs in a child of ansible-playbook."""
    return f"{socket.gethostname()}:{_process_table()}:{os.getppid()}:{secrets.token_hex(4)}"


def is_dead(holder: object) -> bool:
    """True only for a run beside this one that has ended, or for an earlier repair of this very run."""
    try:
        # Releases 0.1.0 and 0.2.0 name no process table.
        controller, *table, pid, dummy = str(holder).split(":")
        if controller != socket.gethostname() or table not in ([], [_process_table()]) or int(pid) <= 0:
            return False
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except (OSError, ValueError, OverflowError):
        return False
    return int(pid) == os.getppid()


def _process_table() -> str:
    """Tells apart controllers that share a host name and cannot see each other's processes, as containers do."""
    try:
        name = Path("/proc/sys/kernel/random/boot_id").read_text() + os.readlink("/proc/self/ns/pid")
    except OSError:
        # macOS has no such containers, so the machine's own address will do.
        name = str(uuid.getnode())
    return hashlib.sha256(name.encode()).hexdigest()[:12]
