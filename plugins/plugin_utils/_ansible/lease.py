# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Name a run for the lease that it takes on a node, so that a rerun need not wait for a killed run's lease to lapse."""

from __future__ import annotations

import os
import secrets
import socket


def new_holder() -> str:
    """An action runs in a child of ansible-playbook."""
    return f"{socket.gethostname()}:{os.getppid()}:{secrets.token_hex(4)}"


def is_dead(holder: object) -> bool:
    """True only for a run on this controller that has ended, or for an earlier repair of this very run."""
    try:
        controller, pid, dummy = str(holder).split(":")
        if controller != socket.gethostname() or int(pid) <= 0:
            return False
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except (OSError, ValueError, OverflowError):
        return False
    return int(pid) == os.getppid()
