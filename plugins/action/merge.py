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
from ansible.module_utils.basic import missing_required_lib

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.report_policy import ReportPolicies
from ..plugin_utils._ansible.variables import other_policies
from ..plugin_utils._report import stored
from ..plugin_utils._report.merge import merge_fleet, merge_hosts


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {"expected": {"type": "list", "elements": "str", "default": []}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not stored.HAS_JSONSCHEMA:
            raise AnsibleActionFail(missing_required_lib("jsonschema"))
        reports = [_load(source, content) for source, content in (*self._on_controller(), *self._fetched())]
        if not reports:
            raise AnsibleActionFail(
                "There is no report to merge. Set nodecert_merge_reports, or in a workflow nodecert_report_host."
            )
        expected = set(arguments["expected"])
        if "ansible_limit" in self.task_vars:
            expected &= set(self.task_vars["ansible_play_hosts_all"])
        hosts = merge_hosts(reports, expected)
        vouched = {name for policy in other_policies(self.task_vars, ()) for name in policy.vouched_names}
        for host, entry in hosts.items():
            self.state.entries.put(host, entry)
        self.state.fleet_findings.put("merged", merge_fleet(reports, hosts, vouched))
        return {"reports": len(reports)}

    def _on_controller(self) -> Iterator[tuple[str, bytes]]:
        paths = [path for each in ReportPolicies(self).of(self.host).merge_reports for path in _matches(each)]
        for path in dict.fromkeys(paths):
            try:
                yield str(path), path.read_bytes()
            except OSError as error:
                raise AnsibleActionFail(f"Cannot read the report {path}: {error.strerror}.") from None

    def _fetched(self) -> Iterator[tuple[str, bytes]]:
        """A copy that is missing shows as hosts that no report has."""
        for result in self.task_vars.get("_nodecert_fetched", {}).get("results", ()):
            if "content" in result:
                yield result["source"], base64.b64decode(result["content"])


def _matches(pattern: str) -> list[Path]:
    expanded = os.path.expanduser(pattern)
    names = [expanded] if os.path.exists(expanded) else sorted(glob.glob(expanded))
    if not names:
        raise AnsibleActionFail(f"nodecert_merge_reports names {pattern}, which matches nothing.")
    return [(path / "report.json" if path.is_dir() else path).resolve() for path in map(Path, names)]


def _load(source: str, content: bytes) -> dict[str, Any]:
    try:
        return stored.load(content)
    except stored.ReportError as error:
        raise AnsibleActionFail(f"Cannot merge {source}: {error}.") from None
