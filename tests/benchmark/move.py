# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A move of ten working nodes to another server and CA, against the re-enrolment of ten rebuilt ones.

With nodecert_force_reenrol and the API alone, nodes go one at a time, which would flatter the move.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.playbooks import prepare
from lab.puppet.node import Node

from .contenders import hosts_for, succeed
from .ratios import Ratio, interleave, timed
from .server import warm_server

NODES = 10


def measure(scratch: Path) -> Iterator[Ratio]:
    with warm_server(scratch / "old") as old, warm_server(scratch / "new") as new:
        nodes = [Node(scratch, f"node-{number}", old) for number in range(NODES)]

        def start_over() -> None:
            for node in nodes:
                shutil.rmtree(node.quarantine, ignore_errors=True)
                node.configure(serverport=old.port)
                node.enrol()
                if new.certificate(node.name):
                    new.delete(node.name)

        def rebuild() -> None:
            start_over()
            for node in nodes:
                node.wipe()

        moving = {
            **new.variables,
            "nodecert_puppet_new_server": f"localhost:{new.port}",
            "nodecert_puppet_previous_bundle": old.bundle_file,
        }
        repair = partial(prepare, "repair", hosts_for(nodes), scratch=scratch)
        contenders = {
            "move": timed(partial(succeed, repair(variables=moving)), before=start_over),
            "re-enrol": timed(partial(succeed, repair(variables=old.variables)), before=rebuild),
        }
        seconds = interleave(contenders, rounds=5)
    yield Ratio(f"move / re-enrolment of {NODES} nodes", seconds["move"], seconds["re-enrol"], must=1.2, goal=1)
