# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge the fleet as it is now, write the report, and work out which hosts the run fails."""

from __future__ import annotations

import os
import secrets
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.report_policy import ReportPolicies
from ..plugin_utils._ansible.variables import plain
from ..plugin_utils._model.settings import Policy
from ..plugin_utils._report import handover, outcome, text
from ..plugin_utils._report.connection import connection_entry
from ..plugin_utils._report.document import document, fleet_entries, host_entries
from ..plugin_utils._report.files import RENDERERS
from ..plugin_utils._report.merge import join_batches

_REPAIRING = ("repair", "decommission")


class ActionModule(Action):
    _requires_connection = False
    # With `of_role`, nothing is written or printed, and a host fails unless it is enrolled.
    argument_spec = {"of_role": {"type": "bool", "default": False}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        repairs = arguments["of_role"] or self.playbook in _REPAIRING
        judged = self._judge(repairs=repairs)
        retired = sorted(name for name, entry in judged.items() if entry["done"] and not entry["plan"])
        if arguments["of_role"]:
            failures = {host: outcome.reasons_not_enrolled(each, dry_run=self.dry_run) for host, each in judged.items()}
            self.state.notes.put("conclusion", {"events": [], "failures": failures, "problems": [], "copy": None})
            return {"retired": retired}
        if self.playbook == "check_connection":
            self._collect_connections()

        batches = [findings for dummy, findings in self.state.fleet_findings.items()]
        hosts, findings = join_batches(dict(self.state.entries.items()), batches)
        # Under `serial`, the hosts of earlier batches have been failed or passed already.
        concerned = hosts if self.playbook else {host: hosts[host] for host in judged}
        policies = ReportPolicies(self)
        policy = policies.of(self.host if self.host in hosts else min(hosts, default=self.host))
        kind = self.playbook or ("repair" if any(entry["done"] for entry in hosts.values()) else "diagnose")
        report = document(hosts, findings, policy, playbook=kind, now=time.time(), dry_run=self.dry_run)
        result = {"summary": report["summary"], "artifacts": handover.artifacts(report), "copies": []}
        failures = {
            host: outcome.reasons_to_fail(entry, policies.of(host).fail_on, repairs=repairs, dry_run=self.dry_run)
            for host, entry in concerned.items()
        }
        conclusion: dict[str, Any] = {
            "events": text.events(report, result["artifacts"]),
            "failures": failures,
            "problems": self._problems(report, policy, any(failures.values())),
            "copy": None,
        }
        folder = Path(os.path.expanduser(policy.report_dir)).absolute()
        try:
            _write(folder, report)
        except OSError as error:
            conclusion["problems"].insert(
                0, f"Cannot write the report to {folder}: {error.strerror}. Set nodecert_report_dir."
            )
        else:
            conclusion["events"].append(f"Report: {folder / 'report.html'}")
            if policy.report_host:
                conclusion["copy"] = self._order_copy(folder, report, policy, result)
        self.state.notes.put("conclusion", conclusion)
        return {**result, "retired": retired}

    def _judge(self, *, repairs: bool) -> dict[str, dict[str, Any]]:
        """Keep the entries of this use's hosts for the play."""
        fleet = self.fleet(repairs=repairs)
        entries = host_entries(fleet, self.state.entries.get)
        for host, entry in entries.items():
            self.state.entries.put(host, entry)
            working = [each.identity for each in fleet.hosts[host].agents if each.works and each.identity]
            if not self.playbook:
                self.state.working.put(host, [[each["agent"], each["authority"], each["name"]] for each in working])
        if entries:
            self.state.fleet_findings.put(f"batch of {min(entries)}", fleet_entries(fleet))
        return entries

    def _collect_connections(self) -> None:
        hostvars = self.task_vars["hostvars"]
        # An implicit localhost is in no group.
        for host in map(str, {*self.task_vars["groups"]["all"], self.host}):
            if result := hostvars.raw_get(host).get("_nodecert_way_in"):
                self.state.entries.put(host, connection_entry(plain(result)))

    def _problems(self, report: Mapping[str, Any], policy: Policy, has_failures: bool) -> list[str]:
        """What fails the run and is no host's fault."""
        problems = outcome.fleet_reasons(report["fleet"], policy.fail_on)
        statuses = {entry["status"] for entry in report["hosts"].values()}
        # A cluster without requests is in order, and a later batch may still have agents.
        may_be_empty = self.playbook == "approve_csrs" or "never" in policy.fail_on or not self.is_last_batch
        if not statuses - {"unreachable", "no_agent"} and not has_failures and not may_be_empty:
            problems.append(
                "No host was judged. Check the inventory, nodecert_hosts and --limit, and that the hosts have an agent."
            )
        return problems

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
            partial.write_text(render(report), encoding="utf-8", errors="replace", newline="")
            partial.replace(folder / name)
        finally:
            partial.unlink(missing_ok=True)
