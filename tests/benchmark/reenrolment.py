# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ten rebuilt nodes: the repair playbook against the usual runbook."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.playbooks import prepare
from lab.puppet.node import Node

from .contenders import RUNBOOK, hosts_for, succeed
from .ratios import Ratio, interleave, timed
from .server import warm_server

NODES = 10


def measure(scratch: Path) -> Iterator[Ratio]:
    with warm_server(scratch) as ca:
        nodes = [Node(scratch, f"node-{number}", ca) for number in range(NODES)]
        for node in nodes:
            node.enrol()
        hosts = {node.name: {**hosts_for([node])[node.name], "agent_command": node.agent_command()} for node in nodes}

        def rebuild(password: str | None = None) -> None:
            for node in nodes:
                node.wipe()
                (node.confdir / "csr_attributes.yaml").unlink(missing_ok=True)
                if password:
                    node.write_csr_attributes({}, password=password)

        runs = {
            "repair": prepare("repair", hosts, scratch=scratch, variables=ca.variables),
            "runbook": prepare(RUNBOOK, hosts, scratch=scratch, variables={"ca_config": ca.config_file}),
        }
        contenders = {name: timed(partial(succeed, run), before=rebuild) for name, run in runs.items()}
        contenders["with a password"] = timed(partial(succeed, runs["repair"]), before=partial(rebuild, "secret"))
        seconds = interleave(contenders, rounds=5)
    title = f"runbook / repair of {NODES} rebuilt nodes"
    yield Ratio(title, seconds["runbook"], seconds["repair"], must=1.7, goal=5, higher_is_better=True)
    title = "the same, if they have a challenge password"
    yield Ratio(title, seconds["runbook"], seconds["with a password"], must=1.7, goal=5, higher_is_better=True)
