# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge the fleet as it is now, write the report, and work out which hosts the run fails."""

from __future__ import annotations

import secrets
import shlex
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..plugin_utils._ansible import report_folder
from ..plugin_utils._ansible.action import Action
from ..plugin_utils._ansible.recorder import Recorder
from ..plugin_utils._ansible.repair_command import repair_command
from ..plugin_utils._ansible.report_folder import LastReport
from ..plugin_utils._ansible.report_host import SLICE_SUFFIX
from ..plugin_utils._ansible.variables import plain
from ..plugin_utils._fleet.fleet import Fleet
from ..plugin_utils._fleet.host import HostDiagnosis
from ..plugin_utils._fleet.settings import HostPolicy
from ..plugin_utils._puppet.agent import authority_of
from ..plugin_utils._puppet.ca_record import CaAnswer
from ..plugin_utils._puppet.unlisted import rows as unlisted_rows
from ..plugin_utils._report import handover, history, outcome, text, unlisted
from ..plugin_utils._report.document import connection_entry, document, fleet_entries, host_entries
from ..plugin_utils._report.files import RENDERERS
from ..plugin_utils._report.merge import join_batches
from ..plugin_utils._report.outcome import Conclusion
from ..plugin_utils._report.report_types import HostEntry, Report

Entries = Mapping[str, HostEntry]

_PLAYBOOKS_THAT_REPAIR = ("repair", "renew_authority", "decommission")


class ActionModule(Action):
    """This action prints nothing and fails no host. It leaves a note for `conclude`, which does."""

    _requires_connection = False
    # With `of_role`, nothing is written or printed, and a host fails unless it is enrolled.
    argument_spec = {"of_role": {"type": "bool", "default": False}}

    def act(self, arguments: dict[str, Any]) -> dict[str, Any]:
        repairs = arguments["of_role"] or self.playbook in _PLAYBOOKS_THAT_REPAIR
        batch = self._judge_batch(repairs=repairs)
        retired = sorted(name for name, entry in batch.items() if entry["done"] and entry.get("retired"))
        if arguments["of_role"]:
            self._require_enrolment(batch)
            return {"retired": retired}
        if self.playbook == "check_connection":
            self._collect_connections()
        # The report reads the entries anew, and ten thousand of them need not be in memory twice.
        names = list(batch)
        del batch
        return {**self._report(names, repairs=repairs), "retired": retired}

    def _judge_batch(self, *, repairs: bool) -> Entries:
        """Return the entries of this batch's hosts, and keep them for the rest of the play."""
        fleet = self.fleet(repairs=repairs)
        entries = host_entries(fleet, self.state.entries.get)
        self._keep_listings(fleet, entries)
        for host, entry in entries.items():
            self.state.entries.put(host, entry)
            if not self.playbook:
                self.state.working.put(host, _working_identities(fleet.hosts[host]))
        if entries:
            self.state.fleet_findings.put(f"batch of {min(entries)}", fleet_entries(fleet))
        return entries

    def _keep_listings(self, fleet: Fleet, entries: Entries) -> None:
        """Keep each Puppet CA's unlisted names, and mark the hosts that did not answer and could have any of them."""
        answers: list[CaAnswer] = [
            answer for dummy, answer in self.state.answers.items() if answer.get("certificates") is not None
        ]
        if not answers or self.playbook == "decommission":
            return
        known_names = fleet.known_names()
        listings = dict(self.state.notes.get("listings") or ())
        for answer in answers:
            listings[authority_of(answer)] = unlisted_rows(answer, known_names, authority_of(answer))
        self.state.notes.put("listings", list(listings.items()))

        at_authorities = {each["name"] for answer in answers for each in answer["certificates"] or ()}
        for host, entry in entries.items():
            policy = fleet.hosts[host].policy
            is_silent = entry["status"] in ("unreachable", "unknown") and not entry["identities"]
            if is_silent and "puppet" in (policy.agents or ("puppet",)) and not policy.vouched_names & at_authorities:
                entry["name_unknown"] = True

    def _require_enrolment(self, batch: Entries) -> None:
        failures = {}
        for host, entry in batch.items():
            failures[host] = outcome.reasons_not_enrolled(entry, dry_run=self.dry_run)
        conclusion: Conclusion = {
            "events": [],
            "failures": failures,
            "problems": [],
            "copy": None,
        }
        self.state.notes.put("conclusion", conclusion)

    def _collect_connections(self) -> None:
        hostvars = self.task_vars["hostvars"]
        # An implicit localhost is in no group.
        for host in map(str, {*self.task_vars["groups"]["all"], self.host}):
            result = hostvars.raw_get(host).get("_nodecert_way_in")
            if result:
                self.state.entries.put(host, connection_entry(plain(result)))

    def _report(self, batch: Collection[str], *, repairs: bool) -> dict[str, Any]:
        """Write the report of all hosts that the play has judged so far."""
        findings_by_batch = [findings for dummy, findings in self.state.fleet_findings.items()]
        hosts, findings = join_batches(dict(self.state.entries.items()), findings_by_batch)
        recorder = Recorder(self)
        recorder.go_by(self._host_with_report_settings(hosts))
        policy, folder = recorder.policy, recorder.folder
        playbook = self._playbook_name(hosts)
        own = document(hosts, findings, policy, playbook=playbook, now=time.time(), dry_run=self.dry_run)
        # An AWX job's paths are gone when it ends.
        if not self.variable("awx_job_id"):
            own["repair_command"] = shlex.join(repair_command(self._task, self.task_vars, self.variable))
        whole, write_problem = self._write(own, recorder)
        report = history.of_this_run(whole)
        result: dict[str, Any] = {
            "summary": report["summary"],
            "artifacts": handover.artifacts(report),
            "copies": [],
        }

        failures = {}
        # Under `serial`, a role has already failed or passed the hosts of earlier batches.
        undecided = hosts if self.playbook else batch
        for host in undecided:
            entry = report["hosts"][host]
            fail_on = recorder.policies.of(host).fail_on
            failures[host] = outcome.reasons_to_fail(entry, fail_on, repairs=repairs, dry_run=self.dry_run)
            if not self.playbook:
                self.state.entries.put(host, entry)
        events = text.events(whole, result["artifacts"], str(folder))
        problems = self._problems(report, policy, has_failures=any(failures.values()))

        copy = None
        if write_problem:
            problems.insert(0, write_problem)
        else:
            events.append(f"Report: {folder / 'report.html'}")
            if policy.report_host:
                copy = self._order_copy(folder, report, policy, result)
        conclusion: Conclusion = {"events": events, "failures": failures, "problems": problems, "copy": copy}
        self.state.notes.put("conclusion", conclusion)
        return result

    def _write(self, report: Report, recorder: Recorder) -> tuple[Report, str | None]:
        """Compare the report with the earlier one, and write it. Return it, and why it could not be written."""
        folder, whole = recorder.folder, None
        try:
            with report_folder.locked(folder):
                whole = self._compared(report, self._earlier(recorder), recorder)
                report_folder.write(folder, whole)
        except OSError as error:
            problem = f"Cannot write the report to {folder}: {error.strerror}. Set nodecert_report_dir."
            return whole or self._compared(report, LastReport(), recorder), problem
        return whole, None

    def _earlier(self, recorder: Recorder) -> LastReport:
        """A role writes the report after each `serial` batch, and compares each with the one before the play."""
        if "earlier report" in self.state.notes:
            return LastReport(*self.state.notes.get("earlier report"))
        earlier = report_folder.read_earlier(recorder.folder, recorder.report_host)
        if not self.playbook:
            self.state.notes.put("earlier report", earlier)
        return earlier

    def _compared(self, report: Report, earlier: LastReport, recorder: Recorder) -> Report:
        inventory = set(map(str, self.task_vars["groups"]["all"]))
        context = history.Context(inventory, lambda host: recorder.policies.of(host).ignore, recorder.lines_since)
        whole = history.compared(report, earlier.report, context)
        if earlier.problem:
            whole["previous_problem"] = earlier.problem
        listings = dict(self.state.notes.get("listings") or ())
        return unlisted.with_verdicts(whole, earlier.report, listings, inventory, is_slice=self._is_slice)

    @property
    def _is_slice(self) -> bool:
        """AWX does not tell a job that it is a slice, so the sliced template does."""
        return bool(self.extra_variables().get("_nodecert_slice"))

    def _host_with_report_settings(self, hosts: Entries) -> str:
        """A run writes one report, so one host's variables must say where it goes."""
        if self.host in hosts:
            return self.host
        return min(hosts, default=self.host)

    def _playbook_name(self, hosts: Entries) -> str:
        """In the user's own play, the report is named after what the roles have done."""
        if self.playbook:
            return self.playbook
        if any(entry["done"] for entry in hosts.values()):
            return "repair"
        return "diagnose"

    def _problems(self, report: Report, policy: HostPolicy, *, has_failures: bool) -> list[str]:
        """Return what fails the run although it is no host's fault."""
        problems = outcome.fleet_reasons(report["fleet"], policy.fail_on)
        statuses = {entry["status"] for entry in report["hosts"].values()}
        judged_no_host = statuses <= {"unreachable", "no_agent"}
        if judged_no_host and not has_failures and self._must_judge_a_host(policy):
            problems.append(
                "No host was judged. Check the inventory, nodecert_hosts and --limit, and that the hosts have an agent."
            )
        return problems

    def _must_judge_a_host(self, policy: HostPolicy) -> bool:
        # A cluster without requests is in order.
        if self.playbook == "approve_csrs" or "never" in policy.fail_on:
            return False
        # A later batch may still have hosts with an agent.
        return self.is_last_batch

    def _order_copy(
        self,
        folder: Path,
        report: Report,
        policy: HostPolicy,
        result: dict[str, Any],
    ) -> str:
        """Add to the result what the next tasks need for the copy, and return where it will be."""
        # Slices run at the same time, and artifacts of the same name overwrite each other.
        job = str(self.variable("awx_job_id") or secrets.token_hex(4))
        timestamp = report["generated"].replace(":", "")
        host = policy.report_host
        name = f"{timestamp}-{report['playbook']}-{job}{SLICE_SUFFIX if self._is_slice else ''}"
        target = f"{policy.report_host_dir.rstrip('/')}/{name}/"
        for file in RENDERERS:
            result["copies"].append({"host": host, "src": str(folder / file), "dest": target})
        artifact = {"host": host, "path": f"{target}report.json"}
        result["artifacts"][f"nodecert_report_copy_{job}"] = artifact
        return f"{host}:{target}"


def _working_identities(diagnosis: HostDiagnosis) -> list[list[str | None]]:
    """A later batch must not take a name under which this host works."""
    identities = []
    for agent in diagnosis.agents:
        identity = agent.identity
        if agent.works and identity:
            identities.append([identity["agent"], identity["authority"], identity["name"]])
    return identities
