# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ten nodes get new certificates: by the usual runbook, and by each kind of repair."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.playbooks import prepare
from lab.puppet.node import Node
from lab.puppet.pki import USUAL_LIFE, Days

from .contenders import RUNBOOK, hosts_for, replacing_certificates
from .ratios import Ratio, interleave
from .server import shared_server, warm_server

NODES = 10


def measure(scratch: Path) -> Iterator[Ratio]:
    with shared_server() as ca, warm_server(scratch / "new") as new:
        nodes = [Node(scratch, f"node-{number}", ca) for number in range(NODES)]
        hosts = {node.name: {**hosts_for([node])[node.name], "agent_command": node.agent_command()} for node in nodes}

        def start_over(days: Days = USUAL_LIFE) -> None:
            for node in nodes:
                shutil.rmtree(node.quarantine, ignore_errors=True)
                (node.confdir / "csr_attributes.yaml").unlink(missing_ok=True)
                node.configure(serverport=ca.port)
                node.enrol(days=days)
                if new.certificate(node.name):
                    new.delete(node.name)

        def rebuild(password: str | None = None) -> None:
            start_over()
            for node in nodes:
                node.wipe()
                if password:
                    node.write_csr_attributes({}, password=password)

        moving = {
            **new.variables,
            "nodecert_puppet_new_server": f"localhost:{new.port}",
            "nodecert_puppet_previous_bundle": ca.bundle_file,
        }
        runbook = prepare(RUNBOOK, hosts, scratch=scratch, variables={"ca_config": ca.config_file})
        repair = partial(prepare, "repair", hosts, scratch=scratch)
        renewal = repair(variables={**ca.variables, "nodecert_renew_within": 30})
        contender = partial(replacing_certificates, nodes)
        seconds = interleave(
            {
                "rebuilt": contender(ca, repair(variables=ca.variables), before=rebuild),
                "with a password": contender(ca, repair(variables=ca.variables), before=partial(rebuild, "secret")),
                # It begins by wiping the node, so it does the same for a working node as for a rebuilt one.
                "runbook": contender(ca, runbook, before=rebuild),
                "renewal": contender(ca, renewal, before=partial(start_over, days=(-1800, 20))),
                "move": contender(new, repair(variables=moving), before=start_over),
            }
        )
    titles = {
        "rebuilt": f"repair of {NODES} rebuilt nodes",
        "with a password": f"repair of {NODES} rebuilt nodes with a challenge password",
        "renewal": f"renewal of {NODES} working nodes",
    }
    for name, title in titles.items():
        yield Ratio(f"runbook / {title}", seconds["runbook"], seconds[name], must=1.7, goal=5, higher_is_better=True)
    # Forced re-enrolments through the API go one at a time, which would flatter the move.
    yield Ratio(f"move / {titles['rebuilt']}", seconds["move"], seconds["rebuilt"], must=1.2, goal=1)
