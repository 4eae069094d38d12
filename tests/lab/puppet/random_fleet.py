# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A state machine for Hypothesis: operators, agents and accidents act on three hosts, in any order.

The model remembers only what was asked, and reads the rest from the nodes' files and the CA.
"""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import journal
from cryptography.x509 import Certificate
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from . import in_memory_run, pki
from .in_memory import MemoryNode, World
from .in_memory_run import Interference, Run

DAYS_LEFT = {"web": 20, "db": 400, "cache": 1500}
STEPS = ["quarantine", "set_aside", "revoke", "delete", "request", "sign", "fetch", "prove", "swap", "finish"]
FAULTS = (in_memory_run.killed, in_memory_run.answer_lost, in_memory_run.refused)

hosts = st.sampled_from(list(DAYS_LEFT))
# What happens at the first step of that name, if the run has one: a fault, or a second run beside this one.
accidents = st.sampled_from([*[None] * len(STEPS), *product(STEPS, [*FAULTS, "overlap"])])
Accident = tuple[str, Any] | None


@dataclass
class Expected:
    """What may be true of one host."""

    node: MemoryNode
    # The trusted facts that its certificate may have. There are several while a change of them is unfinished.
    facts: list[dict[str, str]]
    # Whether a goal has named it, and no run has finished that yet.
    is_named: bool = False
    # The name that it had before a rename that is not finished.
    old_name: str | None = None
    # The certificates that must go out of force, once its unfinished goal is reached.
    condemned: list[Certificate] = field(default_factory=list)


class RandomFleet(RuleBasedStateMachine):
    def __init__(self) -> None:
        super().__init__()
        self._patch = pytest.MonkeyPatch()
        self._folder = Path(tempfile.mkdtemp())
        self.world = World(self._folder, self._patch)
        self.hosts: dict[str, Expected] = {}
        self.retired: set[str] = set()
        self.lost_leases: list[str] = []
        for host, days in DAYS_LEFT.items():
            node = self.world.node(host)
            # Each has a fact that no other has, so that taking over another's always shows.
            facts = {"pp_role": host, **({"pp_datacenter": "east"} if host == "web" else {})}
            node.enrol(days=(-900, days), facts=facts)
            self.hosts[host] = Expected(node, [facts])

    def teardown(self) -> None:
        self._patch.undo()
        shutil.rmtree(self._folder)

    @initialize(on_ca_host=st.booleans(), autosigns=st.booleans(), keeps_notes=st.booleans())
    def set_up(self, on_ca_host: bool, autosigns: bool, keeps_notes: bool) -> None:
        self.world.delegate_is_ca_host = on_ca_host
        self.world.ca.autosign = autosigns
        self.keeps_notes = keeps_notes

    @rule(accident=accidents)
    def repair(self, accident: Accident) -> None:
        """This is also each other rule's run repeated, with its variables forgotten."""
        self._repair(accident, named=[])

    @rule(host=hosts, accident=accidents)
    def reissue(self, host: str, accident: Accident) -> None:
        expected = self.hosts[host]
        # A repair that has made its key already does not make another.
        condemned = [] if expected.node.is_unfinished else self._in_force(expected.node.name)
        self._repair(accident, named=[host], condemned=condemned, force_reenrol=[host])

    @rule(days=st.sampled_from([30, 500]), accident=accidents)
    def renew(self, days: int, accident: Accident) -> None:
        due = [host for host in self.hosts if DAYS_LEFT[host] < days and self._has_first_certificate(host)]
        failed = self._repair(accident, named=due, renew_within=days)
        assert failed is None or not [host for host in set(due) - failed if self._has_first_certificate(host)]

    @rule(host=hosts, accident=accidents)
    def change_role(self, host: str, accident: Accident) -> None:
        expected = self.hosts[host]
        changed = [{**facts, "pp_role": f"new-{host}"} for facts in expected.facts]
        expected.facts += changed
        is_plain = expected.node.works and not expected.node.is_unfinished
        variables: dict[str, Any] = {"fix_drift": True, "puppet_extensions": {"pp_role": f"new-{host}"}}
        if self._repair(accident, named=[host], limit=[host], **variables) == set() and is_plain:
            assert _facts_of(expected.node) in changed

    @rule(host=hosts, accident=accidents)
    def rename(self, host: str, accident: Accident) -> None:
        """The operator forgets --limit, so the variable reaches every host."""
        expected = self.hosts[host]
        if not expected.old_name:
            if not expected.node.works or expected.node.is_unfinished:
                return
            expected.old_name = expected.node.name
            expected.node.rename(f"{expected.old_name}-renamed")
        self._repair(
            accident, named=[host], condemned=self._in_force(expected.old_name), previous_name=expected.old_name
        )

    @rule(host=hosts, is_forced=st.booleans())
    def retire(self, host: str, is_forced: bool) -> None:
        expected = self.hosts[host]
        name, worked = expected.node.name, expected.node.works
        if expected.old_name or not self._in_force(name):
            return
        run = self._run(decommission=[name], force_retire=[name] if is_forced else []).repair()
        if worked and not is_forced:
            assert expected.node.works
        elif not run.refusal and not run.failed:
            self.retired.add(name)
        else:
            expected.is_named = True

    @precondition(lambda self: any(each.node.is_unfinished for each in self.hosts.values()))
    @rule()
    def give_up(self) -> None:
        """The operator retires the hosts whose repair was cut short, and the nightly repair follows."""
        for host in [host for host, each in self.hosts.items() if each.node.is_unfinished]:
            self.retire(host, is_forced=True)
        self.repair(None)

    @rule(host=hosts)
    def run_agent(self, host: str) -> None:
        self.hosts[host].node.wake()

    @invariant()
    def retired_name_stays_out(self) -> None:
        assert [name for name in self.retired if self._in_force(name)] == []

    @invariant()
    def overlapping_run_takes_no_lease(self) -> None:
        assert self.lost_leases == []

    def _leases(self) -> set[str]:
        return {path.read_text() for path in self._folder.glob(f"*/nodecert-quarantine/{journal.LEASE}")}

    def _repair(
        self,
        accident: Accident,
        *,
        named: list[str],
        condemned: list[Certificate] | None = None,
        **variables: Any,
    ) -> set[str] | None:
        """Return the hosts that failed, or None if the run did not end by itself."""
        before = {host: each.node.certificate if each.node.works else None for host, each in self.hosts.items()}
        run = self._run(**variables).repair(self._interference(accident, variables))
        failed = None if run.is_killed or run.refusal else run.failed
        for host in named:
            expected = self.hosts[host]
            if expected.node.is_unfinished or (failed is not None and host not in failed):
                expected.is_named = True
                expected.condemned += condemned or []
        for host in failed or ():
            self._excuse_reported(host, run)

        is_disturbed = accident is not None and accident[1] != "overlap"
        for host, expected in self.hosts.items():
            node = expected.node
            if before[host] and not expected.is_named and host not in named:
                assert (node.certificate, node.works) == (before[host], True), f"{host} was not named"
            if before[host] and (self.world.delegate_is_ca_host or not is_disturbed):
                assert node.works, f"{host} is down"
            if failed is not None and host not in failed and host in variables.get("limit", self.hosts):
                self._check_done(expected)
        return failed

    def _excuse_reported(self, host: str, run: Run) -> None:
        """The API cannot revoke a certificate without a record. A run that fails and names its serial has done all."""
        if self.world.delegate_is_ca_host:
            return
        findings = run.entries[host]["findings"]
        said = " ".join(finding["message"] for finding in findings if finding["code"] == "old_key_still_valid")
        expected = self.hosts[host]
        expected.condemned = [each for each in expected.condemned if f"serial 0x{each.serial_number:x} " not in said]

    def _check_done(self, expected: Expected) -> None:
        """Exit 0 means done."""
        node = expected.node
        assert node.works
        assert not node.is_unfinished
        assert [each for each in expected.condemned if self.world.accepts(each)] == []
        facts = _facts_of(node)
        # An agent that was renamed and enrolled by itself has no facts, until a run is told of the old name.
        if expected.old_name and self._in_force(expected.old_name):
            assert facts in (*expected.facts, {})
            return
        assert facts in expected.facts
        self.hosts[node.host] = Expected(node, [facts])

    def _interference(self, accident: Accident, variables: dict[str, Any]) -> Interference:
        pending = [accident] if accident else []

        def interfere(name: str, step: str, take: Callable[[], Any]) -> Any:
            if not pending or step != pending[0][0]:
                return take()
            dummy, fault = pending.pop()
            if fault != "overlap":
                return fault(take)
            leases = self._leases()
            with in_memory_run.beside_this_run():
                Run(self.world, **variables).repair()
            self.lost_leases += leases - self._leases()
            return take()

        return interfere

    def _run(self, **variables: Any) -> Run:
        if not self.keeps_notes:
            self.world.lose_notes()
        return Run(self.world, **variables)

    def _in_force(self, name: str) -> list[Certificate]:
        issued = [each for each in self.world.ca.issued if each.subject.rfc4514_string() == f"CN={name}"]
        return [each for each in issued if self.world.accepts(each)]

    def _has_first_certificate(self, host: str) -> bool:
        certificate = self.hosts[host].node.certificate
        return certificate is not None and certificate.serial_number <= len(DAYS_LEFT)


def _facts_of(node: MemoryNode) -> dict[str, str]:
    assert node.certificate
    return pki.trusted_facts(node.certificate)
