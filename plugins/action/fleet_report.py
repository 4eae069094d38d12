# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge the fleet, print the summary, write the report, and fail the run as nodecert_fail_on asks."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.utils.display import Display

from ..plugin_utils.judgement.fleet import Fleet
from ..plugin_utils.policy import Policy
from ..plugin_utils.report import html, text
from ..plugin_utils.report.document import document, fleet_entries, host_entries
from ..plugin_utils.rules.finding import some
from ..plugin_utils.running.action import Action


class ActionModule(Action):
    _requires_connection = False
    argument_spec = {
        "playbook": {"type": "str", "default": "diagnose"},
        "may_be_empty": {"type": "bool", "default": False},
    }

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        fleet = self.fleet()
        # The hosts' group variables count, although this task may run for localhost.
        policy = (
            fleet.verdicts[min(fleet.verdicts)].policy if fleet.verdicts else Policy.parse(self.host, self.variables())
        )
        hosts = {**dict(self.ledger.other_hosts.items()), **host_entries(fleet)}
        findings = fleet_entries(fleet) + [each for dummy, listed in self.ledger.other_fleet.items() for each in listed]
        report = document(hosts, findings, playbook=arguments["playbook"], now=time.time())

        Display().display(f"\n{text.summary(report)}\n")
        folder = Path(policy.report_dir).expanduser().absolute()
        _write(folder, {"report.json": json.dumps(report), "report.html": html.render(report)})
        Display().display(f"Report: {folder / 'report.html'}")
        failure = _failure(hosts, fleet, policy, may_be_empty=arguments["may_be_empty"])
        return {"summary": report["summary"], **({"failed": True, "msg": failure} if failure else {})}


def _write(folder: Path, files: Mapping[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            partial = folder / f".{name}.{os.getpid()}"
            try:
                partial.write_text(content, encoding="utf-8")
                partial.replace(folder / name)
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise AnsibleActionFail(
            f"Cannot write the report to {folder}: {error.strerror}. Set nodecert_report_dir."
        ) from None


def _failure(hosts: Mapping[str, Any], fleet: Fleet, policy: Policy, *, may_be_empty: bool) -> str | None:
    def fail_on(host: str) -> tuple[str, ...]:
        return (fleet.verdicts[host].policy if host in fleet.verdicts else policy).fail_on

    failing = [
        f"{host} ({entry['status']})" for host, entry in sorted(hosts.items()) if entry["status"] in fail_on(host)
    ]
    if failing:
        return f"These hosts need attention: {some(failing)}."
    judged = any(entry["status"] not in ("unreachable", "no_agent") for entry in hosts.values())
    if not judged and not may_be_empty and "never" not in policy.fail_on:
        return "No host was judged. Check the inventory, nodecert_hosts and --limit, and that the hosts have an agent."
    return None
