# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge the fleet, write the report, and work out how the run is to end."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.report_policy import ReportPolicies
from ..plugin_utils._model.findings import some
from ..plugin_utils._model.settings import Policy
from ..plugin_utils._report import handover, text
from ..plugin_utils._report.document import document, fleet_entries, host_entries
from ..plugin_utils._report.files import RENDERERS


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {
        "playbook": {"type": "str", "default": "diagnose"},
        "may_be_empty": {"type": "bool", "default": False},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        report = self._report(arguments["playbook"])
        hosts, policies = report["hosts"], ReportPolicies(self)
        policy = policies.of(self.host if self.host in hosts else min(hosts, default=self.host))
        failures = list(_failures(hosts, policies, policy, may_be_empty=arguments["may_be_empty"]))
        result = {"summary": report["summary"], "artifacts": handover.artifacts(report), "copies": []}

        lines = text.events(report, result["artifacts"])
        folder, copy = Path(os.path.expanduser(policy.report_dir)).absolute(), None
        try:
            _write(folder, report)
        except OSError as error:
            failures.insert(0, f"Cannot write the report to {folder}: {error.strerror}. Set nodecert_report_dir.")
        else:
            lines.append(f"Report: {folder / 'report.html'}")
            copy = self._order_copy(folder, report, policy, result) if policy.report_host else None
        self.ledger.notes.put("conclusion", {"lines": lines, "failures": failures, "copy": copy})
        return result

    def _report(self, playbook: str) -> dict[str, Any]:
        fleet = self.fleet()
        hosts = {**dict(self.ledger.other_hosts.items()), **host_entries(fleet)}
        findings = fleet_entries(fleet) + [each for dummy, listed in self.ledger.other_fleet.items() for each in listed]
        return document(hosts, findings, playbook=playbook, now=time.time())

    def _order_copy(self, folder: Path, report: Mapping[str, Any], policy: Policy, result: dict[str, Any]) -> str:
        """Add to the result what the next tasks need for the copy, and say where it will be."""
        # Slices run at the same time, and artifacts of the same name overwrite each other.
        job = str(self.variable("awx_job_id") or secrets.token_hex(4))
        name = "-".join([report["generated"].replace(":", ""), report["playbook"], job])
        host, target = policy.report_host, f"{policy.report_host_dir.rstrip('/')}/{name}/"
        result["copies"] = [{"host": host, "src": str(folder / each), "dest": target} for each in RENDERERS]
        result["artifacts"][f"nodecert_report_copy_{job}"] = {"host": host, "path": f"{target}report.json"}
        return f"{host}:{target}"


def _write(folder: Path, report: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, render in RENDERERS.items():
        partial = folder / f".{name}.{os.getpid()}"
        try:
            partial.write_text(render(report), encoding="utf-8")
            partial.replace(folder / name)
        finally:
            partial.unlink(missing_ok=True)


def _failures(
    hosts: Mapping[str, Any], policies: ReportPolicies, policy: Policy, *, may_be_empty: bool
) -> Iterator[str]:
    statuses = {host: entry["status"] for host, entry in hosts.items()}
    failing = [f"{host} ({status})" for host, status in statuses.items() if status in policies.of(host).fail_on]
    judged = set(statuses.values()) - {"unreachable", "no_agent"}
    if failing:
        yield f"These hosts need attention: {some(failing)}."
    elif not judged and not may_be_empty and "never" not in policy.fail_on:
        yield "No host was judged. Check the inventory, nodecert_hosts and --limit, and that the hosts have an agent."
