# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have a module stop before each step of a repair, until the test's Pauses lets it go on."""

from __future__ import annotations

import os
import runpy
import socket
import sys
import syslog
from types import FrameType

STEPS = ("quarantine", "set_aside", "revoke", "delete", "request", "sign", "fetch", "prove", "swap", "install_trust")


def pause(frame: FrameType, event: str, argument: object) -> None:
    code = frame.f_code
    if code.co_name in STEPS and code.co_filename.endswith("repair.py"):
        with socket.create_connection(("127.0.0.1", int(os.environ["NODECERT_LAB_PAUSES"]))) as test:
            # Release 0.1.0, which some tests run, keeps the name private.
            attributes = vars(frame.f_locals["self"])
            test.sendall(f"{attributes.get('name') or attributes['_name']} {code.co_name}".encode())
            test.recv(1)


def log_to_file(priority: int, message: str) -> None:
    with open(os.environ["NODECERT_LAB_SYSLOG"], "a", encoding="utf-8") as file:
        print(*identities[-1:], message, file=file)


# The sandbox has no syslog to read.
if "NODECERT_LAB_SYSLOG" in os.environ:
    identities: list[str] = []
    syslog.openlog = lambda ident, *options: identities.append(ident)
    syslog.syslog = log_to_file  # type: ignore[assignment]

runpy.run_path(os.path.join(os.path.dirname(__file__), "..", "caches", "sitecustomize.py"))
# A module comes on standard input, unlike ansible-playbook itself.
if len(sys.orig_argv) == 1:
    sys.settrace(pause)
