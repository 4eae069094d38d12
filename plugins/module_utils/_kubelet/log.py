# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The errors in the kubelet's log."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import Iterable

from .._node import programs

_LOG_FILE = "/var/log/kubelet.log"
_LOG_BYTES = 200_000
_ERROR = re.compile(r"(?:[EF]\d{4} [^\]]*\] |Error: |panic: )(.*)")
# A registry, a probe or a client of the kubelet fails in the same words as the API server does.
# So an error is known by what the kubelet was doing, and not by its reason.
_CALLS_FOR_THE_NODE = re.compile(
    r'"?(?:Unable to register node|Unable to update node status|Error updating node status'
    r"|Failed to (?:ensure|update) (?:node )?lease|.*Failed while requesting a signed certificate"
    r"|The currently active client certificate has expired|Current certificate is expired)",
    re.IGNORECASE,
)
# This matches a bootstrap token, a JSON web token, the login in a URL, and anything as long as a key.
_SECRET = re.compile(r"\b[a-z0-9]{6}\.[a-z0-9]{16}\b|\beyJ[\w.-]{20,}|(?<=://)[^/@\s]+(?=@)|[A-Za-z0-9+=_]{48,}")


def read_errors(process: str | None) -> list[str]:
    """Return the errors, oldest first. With its folder in /proc, only those of a running kubelet."""
    return errors_in(_read(process))


def refusal_lines(process: str | None) -> set[str]:
    """Each line has its time, so a refusal that is repeated adds one."""
    return {line for line in _read(process).splitlines() if last_refusal(errors_in(line))}


def _read(process: str | None) -> str:
    source = f"_PID={os.path.basename(process)}" if process else "--unit=kubelet"
    journal = programs.run("journalctl", source, "--boot", "--lines=500", "--output=cat", "--no-pager").text
    has_errors = any(map(_error_in, journal.splitlines()))
    return read_end(_LOG_FILE) if not has_errors and os.path.isfile(_LOG_FILE) else journal


def read_end(path: str) -> str:
    """A log that cannot be read counts as empty."""
    with suppress(OSError), open(path, "rb") as log:
        log.seek(max(os.path.getsize(path) - _LOG_BYTES, 0))
        return log.read(_LOG_BYTES).decode(errors="replace")
    return ""


def errors_in(log: str) -> list[str]:
    errors = filter(None, map(_error_in, log.splitlines()))
    return list(map(without_secrets, errors))


def without_secrets(error: str) -> str:
    return _SECRET.sub("********", error)[:500]


def last_refusal(errors: Iterable[str]) -> str | None:
    """Return the last error of a call with which the kubelet registers, reports or renews."""
    refusals = [error for error in errors if _CALLS_FOR_THE_NODE.match(error)]
    # The summary after several attempts gives no reason.
    with_reason = [error for error in refusals if "exceeds retry count" not in error]
    return (with_reason or refusals)[-1] if refusals else None


def _error_in(line: str) -> str | None:
    if not line.startswith("{"):
        match = _ERROR.match(line)
        return match[1] if match else None
    # With `logging.format: json`, every entry but an error has a verbosity.
    with suppress(ValueError, KeyError, RecursionError):
        entry = json.loads(line)
        if "v" not in entry:
            return f"{entry['msg']}: {entry['err']}" if "err" in entry else str(entry["msg"])
    return None
