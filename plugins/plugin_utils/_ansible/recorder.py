# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Write the record of changes: in the report's folder, and on the report host."""

from __future__ import annotations

import getpass
import os
import secrets
import socket
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypedDict

from ansible.utils.display import Display

from ...module_utils._node.x509 import certificates
from .._fleet.settings import HostPolicy
from .._model.changes import Change, recorded
from .._model.pki import RecordedCertificate, iso, load_certificate
from .._model.settings import PolicyError
from .._report import record
from .._report.record import Line, LineOutcome
from .action import Action
from .report_host import ReportHost, ReportHostError
from .report_policy import ReportPolicies


class RecordError(PolicyError):
    """The record cannot be written, so no change is begun."""


class _Launch(TypedDict):
    who: str
    job: str | None


class Recorder:
    def __init__(self, action: Action) -> None:
        self._action = action
        self._notes = action.state.notes
        self._reasons: dict[str | None, str | None] = {}

    @cached_property
    def policies(self) -> ReportPolicies:
        return ReportPolicies(self._action)

    @cached_property
    def policy(self) -> HostPolicy:
        """A run has one report and one record, so one host's variables say where they go."""
        return self.policies.of(self._notes.get("host with report settings") or self._action.host)

    def go_by(self, host: str) -> None:
        """Take the places from this host's variables, unless an earlier task of the play has chosen a host."""
        if "host with report settings" not in self._notes:
            self._notes.put("host with report settings", host)

    @property
    def folder(self) -> Path:
        return Path(os.path.expanduser(self.policy.report_dir)).absolute()

    @cached_property
    def report_host(self) -> ReportHost | None:
        host, folder = self.policy.report_host, self.policy.report_host_dir
        if not host or (host == "localhost" and Path(os.path.expanduser(folder)).absolute() == self.folder):
            return None
        return ReportHost(self._action, host, folder)

    @property
    def problem(self) -> str | None:
        """Why the record lacks a line of this play."""
        return self._notes.get("record problem")

    def require_writable(self) -> None:
        try:
            self.begin([])
        except RecordError as error:
            raise RecordError(f"{error} Nothing was changed, since it would not be on record.") from None

    def line(
        self,
        change: Change,
        *,
        host: str | None,
        agent: str | None,
        goal: str | None,
        new_key: object = None,
    ) -> Line:
        """Return the line that says that a change is begun."""
        return {
            "format": record.FORMAT,
            "time": iso(time.time()),
            "outcome": "begun",
            "change": change["change"],
            "name": change["name"] or host or "",
            "host": host,
            "agent": agent,
            "goal": goal,
            "who": self._launch["who"],
            "job": self._launch["job"],
            "controller": socket.gethostname(),
            "reason": self.reason(host),
            "old": change["old"],
            "new": {"key_sha256": str(new_key)[:64]} if new_key else None,
            "details": change["details"],
            "id": secrets.token_hex(8),
        }

    def reason(self, host: str | None) -> str | None:
        if host not in self._reasons:
            self._reasons[host] = self.policies.of(host or self._action.host).reason
        return self._reasons[host]

    def begin(self, lines: Sequence[Line]) -> None:
        """Raise RecordError unless the lines are in every copy of the record."""
        if self._action.dry_run:
            return
        content = record.encode(lines)
        self._append_here(content)
        try:
            self._append_on_report_host(content)
        except RecordError:
            self._append_here(record.encode(ended(line, "not_made") for line in lines))
            raise

    def note(self, lines: Sequence[Line]) -> None:
        """For what cannot be called off any more. A failure is kept for the end of the run."""
        if self._action.dry_run or not lines:
            return
        content = record.encode(lines)
        for append in (self._append_here, self._append_on_report_host):
            try:
                append(content)
            except RecordError as error:
                self._notes.put("record problem", f"The record lacks lines of this run. {error}")

    def lines_since(self, moment: str) -> list[Line]:
        """A record that cannot be read explains no change."""
        tails: list[Callable[[int], bytes]] = [partial(record.tail, self.folder)]
        if self.report_host:
            tails.append(self.report_host.tail)
        lines = []
        for tail in tails:
            try:
                lines += record.lines_since(tail, moment)
            except (OSError, ReportHostError) as error:
                Display().warning(f"The record of changes cannot be read: {error}")
        return lines

    def _append_here(self, content: bytes) -> None:
        try:
            record.append(self.folder, content)
        except OSError as error:
            path = self.folder / record.NAME
            raise RecordError(f"Cannot write to {path}: {error.strerror}. Set nodecert_report_dir.") from None
        if self._launch["job"] and not self.policy.report_host:
            # AWX keeps a job's output, and none of its files.
            for line in content.decode().splitlines():
                Display().display(f"{record.NAME}: {line}")

    def _append_on_report_host(self, content: bytes) -> None:
        try:
            if self.report_host:
                self.report_host.append(content)
        except ReportHostError as error:
            path = f"{self.policy.report_host}:{self.policy.report_host_dir.rstrip('/')}/{record.NAME}"
            raise RecordError(f"Cannot write to {path}: {str(error).rstrip('.')}.") from None

    @cached_property
    def _launch(self) -> _Launch:
        """AWX gives these as extra variables. Any other variable of that name could be a node's fact."""
        given = self._action.extra_variables()
        if "awx_job_id" not in given:
            return {"who": os.environ.get("SUDO_USER") or _login(), "job": None}
        schedule = given.get("awx_schedule_name") or given.get("awx_parent_job_schedule_name")
        who = given.get("awx_user_name") or (f"schedule {schedule}" if schedule else "AWX")
        return {"who": str(who), "job": str(given["awx_job_id"])}


def ended(line: Line, outcome: LineOutcome, *, certificate: object = None, **details: object) -> Line:
    """Return the second line of a change. `certificate` is the new one, as PEM."""
    new = described(certificate) or (None if outcome == "not_made" else line["new"])
    return {**line, "time": iso(time.time()), "outcome": outcome, "new": new, "details": {**line["details"], **details}}


def described(pem: object) -> RecordedCertificate | None:
    """A node may return anything in place of a certificate."""
    try:
        return recorded(load_certificate(certificates(str(pem).encode(errors="replace"))[0]).describe())
    except ValueError:
        return None


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        # A container may run under a user that has no name.
        return f"uid {os.getuid()}"
