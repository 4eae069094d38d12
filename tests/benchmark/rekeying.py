# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""New keys for working nodes, against the re-enrolment of rebuilt ones. Both have the CA host as their delegate."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.playbooks import prepare
from lab.puppet.delegate import CA_HOST, ca_host
from lab.puppet.node import Node

from .contenders import hosts_for, replacing_certificates
from .ratios import Ratio, interleave
from .server import shared_server

NODES = 20


def measure(scratch: Path) -> Iterator[Ratio]:
    with shared_server() as ca:
        nodes = [Node(scratch, f"keyed-{number}", ca) for number in range(NODES)]

        def enrol() -> None:
            for node in nodes:
                shutil.rmtree(node.quarantine, ignore_errors=True)
                node.enrol()

        def rebuild() -> None:
            enrol()
            for node in nodes:
                node.wipe()

        hosts = {**hosts_for(nodes), **ca_host(ca)}
        variables = {"nodecert_delegate": CA_HOST, "nodecert_max_reenrol": NODES}
        repair = partial(prepare, "repair", hosts, "--limit", "keyed-*", scratch=scratch, variables=variables)
        contenders = {
            "new keys": replacing_certificates(nodes, ca, repair("-e", "nodecert_force_reenrol=true"), before=enrol),
            "rebuilt": replacing_certificates(nodes, ca, repair(), before=rebuild),
        }
        seconds = interleave(contenders)
    title = f"re-keying {NODES} working nodes / re-enrolling {NODES} rebuilt ones"
    yield Ratio(title, seconds["new keys"], seconds["rebuilt"], must=1.3, goal=1)
