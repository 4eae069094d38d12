# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The record and the earlier reports on nodecert_report_host.

A line must be there before its change is made, since a killed AWX job loses its own files. Only the action knows that
moment, so it logs in by itself, and needs no more there than a POSIX shell.
"""

from __future__ import annotations

import gzip
import re
import secrets
import shlex
import zlib
from contextlib import closing
from typing import NamedTuple

from ansible.errors import AnsibleError

from .._connection.quoting import quotable
from .._report import record
from . import core_internals
from .action import Action

# A slice's report has only some of the hosts, so it is nobody's earlier report.
SLICE_SUFFIX = "-slice"


class ReportHostError(Exception):
    """The report host could not be reached, or refused."""


class Copy(NamedTuple):
    place: str
    content: bytes


class ReportHost:
    def __init__(self, action: Action, host: str, folder: str) -> None:
        self._action, self._host = action, host
        self.place = f"{host}:{folder.rstrip('/')}"
        # Only an unquoted ~ stands for a home.
        home = re.match(r"~[\w.-]*(/|$)", folder)
        start = home.end() if home else 0
        self._folder = folder[:start] + (shlex.quote(folder[start:]) if folder[start:] else "")

    def append(self, content: bytes) -> None:
        """dd hands all lines to the kernel in one write, so that those of overlapping jobs do not mix."""
        script = f"mkdir -p {self._folder} && cd {self._folder} && exec 3>>{record.NAME}"
        # Ansible's ssh never closes an empty input.
        if content:
            script += f' && {{ [ -z "$(tail -c 1 {record.NAME})" ] || echo >&3; }} && dd obs={len(content)} >&3'
        self._run(script, content)

    def tail(self, size: int) -> bytes:
        path = f"{self._folder}/{record.NAME}"
        return self._run(f"[ ! -e {path} ] || tail -c {size} {path}")

    def latest_copy(self) -> Copy | None:
        """The copies' names begin with their time, so the last one is the latest."""
        output = self._run(
            f"[ -e {self._folder} ] || exit 0; cd {self._folder} || exit; latest=; "
            f"for path in [0-9]*Z-*/report.json; do case $path in *{SLICE_SUFFIX}/*) ;; *) latest=$path;; esac; done; "
            '[ -e "$latest" ] || exit 0; echo "$latest"; gzip -1 <"$latest"'
        )
        if not output:
            return None
        path, dummy, packed = output.partition(b"\n")
        try:
            return Copy(f"{self.place}/{path.decode(errors='replace')}", gzip.decompress(packed))
        except (OSError, EOFError, zlib.error):
            raise ReportHostError("the transfer was garbled") from None

    def _run(self, script: str, content: bytes | None = None) -> bytes:
        # What a login shell prints comes before the mark.
        mark = secrets.token_hex(8)
        command = shlex.join(["/bin/sh", "-c", f"echo {mark}; {script}"])
        try:
            with closing(core_internals.connection_to(self._action, self._host)) as connection:
                status, output, errors = connection.exec_command(command, in_data=content, sudoable=False)
        except AnsibleError as error:
            raise ReportHostError(quotable(str(error))) from None
        dummy, has_run, output = output.partition(f"{mark}\n".encode())
        if status or not has_run:
            raise ReportHostError(quotable(errors.decode(errors="replace")) or f"its shell ended with status {status}")
        return bytes(output)
