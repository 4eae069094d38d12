# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask a Puppet CA again while it is only busy. One on shared storage has answered 500 right after a change."""

from __future__ import annotations

import time
from typing import Callable

from .._node.https import Reply

PAUSES = (0.5, 1, 2)


def patiently(ask: Callable[[], Reply]) -> Reply:
    reply = ask()
    for pause in PAUSES:
        if not _is_busy(reply):
            break
        time.sleep(pause)
        reply = ask()
    return reply


def _is_busy(reply: Reply) -> bool:
    # A Ruby master answers 500 to what it refuses, and on Ruby 2.7 also to a request that it has stored.
    if reply.status == 500 and b'"RUNTIME_ERROR"' in reply.body:
        return False
    return reply.status >= 500 or reply.status == 429
