# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reports as one run writes them and the next one reads them, without Ansible."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.pki import seconds_of
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import history, stored, unlisted
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.document import document
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.report_types import Report

from .reports import Entry, in_days, validate


def loaded(report: Entry) -> Report:
    return stored.load(json.dumps(report).encode())


class Nights:
    """One report folder. Each run is a day after the last, and the first is at day 0."""

    def __init__(self, inventory: Collection[str], earlier: Entry | None = None, *, validates: bool = True) -> None:
        self.inventory = set(inventory)
        self.report = earlier
        self.record: list[Any] = []
        self._validates = validates
        self._day = 0 if earlier else -1

    def run(
        self,
        hosts: Mapping[str, Any],
        *,
        playbook: str = "diagnose",
        fleet: Sequence[Any] = (),
        listings: Mapping[Any, Any] | None = None,
        ignore: Iterable[str] = (),
    ) -> Entry:
        self._day += 1
        policy = HostPolicy.parse("localhost", {"ignore": list(ignore)})
        own = document(hosts, fleet, policy, playbook=playbook, now=seconds_of(in_days(self._day)))
        earlier = loaded(self.report) if self.report else None
        context = history.Context(self.inventory, lambda host: policy.ignore, lambda time: self.record)
        compared = history.compared(own, earlier, context)
        whole = unlisted.with_verdicts(compared, earlier, listings or {}, self.inventory)
        self.report = report = json.loads(json.dumps(whole))
        return validate(report) if self._validates else dict(report)
