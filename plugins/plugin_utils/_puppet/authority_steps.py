# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the steps that a batch's Puppet repairs have due at one CA."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._model.steps import Outcome, Run


def take(run: Run, due: Mapping[str, Sequence[Mapping[str, Any]]]) -> Iterator[tuple[str, Outcome]]:
    """Starting a module costs more than all its requests, so the hosts of one CA share a run."""
    hosts_by_access = defaultdict(list)
    for host, steps in due.items():
        hosts_by_access[json.dumps(steps[0]["arguments"]["access"], sort_keys=True)].append(host)
    for access, hosts in hosts_by_access.items():
        result, problem = run("puppet_ca_step", {**json.loads(access), "orders": [due[host] for host in hosts]})
        for number, host in enumerate(hosts):
            yield host, Outcome(problem=problem, is_unknown=True) if problem else Outcome(**result["outcomes"][number])
