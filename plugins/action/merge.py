# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Merge stored reports into the play's state, from which the report's task takes them."""

from __future__ import annotations

import base64
import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.report_policy import ReportPolicies
from ..plugin_utils._ansible.variables import other_policies
from ..plugin_utils._report import stored
from ..plugin_utils._report.history import of_this_run
from ..plugin_utils._report.merge import merge_fleet, merge_hosts, merge_listings
from ..plugin_utils._report.report_types import Report


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {"expected": {"type": "list", "elements": "str", "default": []}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        reports = self._reports_on_controller() + self._fetched_reports()
        if not reports:
            raise AnsibleActionFail(
                "There is no report to merge. Set nodecert_merge_reports, or in a workflow nodecert_report_host."
            )
        expected = set(arguments["expected"])
        if "ansible_limit" in self.task_vars:
            expected &= set(self.task_vars["ansible_play_hosts_all"])
        hosts = merge_hosts(reports, expected)
        vouched: set[str] = set()
        for policy in other_policies(self.task_vars, ()):
            vouched.update(policy.vouched_names)
        for host, entry in hosts.items():
            self.state.entries.put(host, entry)
        self.state.fleet_findings.put("merged", merge_fleet(reports, hosts, vouched))
        self.state.notes.put("listings", list(merge_listings(reports, vouched).items()))
        return {"reports": len(reports)}

    def _reports_on_controller(self) -> list[Report]:
        paths: list[Path] = []
        for pattern in ReportPolicies(self).of(self.host).merge_reports:
            paths.extend(_report_files(pattern))
        return [_load(str(path), _read(path)) for path in dict.fromkeys(paths)]

    def _fetched_reports(self) -> list[Report]:
        """A copy that could not be fetched is skipped. Its hosts then show as `unknown`."""
        reports = []
        for result in self.task_vars.get("_nodecert_fetched", {}).get("results", ()):
            if "content" in result:
                # What a job kept from the report host, this job keeps from there too.
                reports.append(of_this_run(_load(result["source"], base64.b64decode(result["content"]))))
        return reports


def _report_files(pattern: str) -> Iterator[Path]:
    """`pattern` is a report.json, its folder, or a glob for either."""
    expanded = os.path.expanduser(pattern)
    names = [expanded] if os.path.exists(expanded) else sorted(glob.glob(expanded))
    if not names:
        raise AnsibleActionFail(f"nodecert_merge_reports names {pattern}, which matches nothing.")
    for name in names:
        path = Path(name)
        if path.is_dir():
            path /= "report.json"
        yield path.resolve()


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise AnsibleActionFail(f"Cannot read the report {path}: {error.strerror}.") from None


def _load(source: str, content: bytes) -> Report:
    try:
        return stored.load(content)
    except stored.ReportError as error:
        raise AnsibleActionFail(f"Cannot merge {source}: {error}.") from None
