# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Renewing against the usual runbook, re-keying against re-enrolling, and retiring against `puppetserver ca clean`."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from lab.playbooks import prepare
from lab.processes import LabError
from lab.puppet.delegate import CA_HOST, ca_host
from lab.puppet.node import Node
from lab.puppet.server import PuppetServer

from .contenders import RUNBOOK, hosts_for, succeed
from .ratios import Ratio, interleave, timed
from .server import warm_server

NODES, NAMES = 10, [f"gone-{number}" for number in range(200)]


def measure(scratch: Path) -> Iterator[Ratio]:
    with warm_server(scratch) as ca:
        yield _renewal(scratch, ca)
        yield _new_keys(scratch, ca)
        yield _retirement(scratch, ca)


def _renewal(scratch: Path, ca: PuppetServer) -> Ratio:
    nodes = [Node(scratch, f"node-{number}", ca) for number in range(NODES)]
    hosts = {node.name: {**hosts_for([node])[node.name], "agent_command": node.agent_command()} for node in nodes}

    def age() -> None:
        for node in nodes:
            node.enrol(days=(-1800, 20))

    runs = {
        "repair": prepare("repair", hosts, scratch=scratch, variables={**ca.variables, "nodecert_renew_within": 30}),
        "runbook": prepare(RUNBOOK, hosts, scratch=scratch, variables={"ca_config": ca.config_file}),
    }
    contenders = {name: timed(partial(succeed, run), before=age) for name, run in runs.items()}
    seconds = interleave(contenders, rounds=5)
    title = f"runbook / renewal of {NODES} working nodes"
    return Ratio(title, seconds["runbook"], seconds["repair"], must=1.7, goal=5, higher_is_better=True)


def _new_keys(scratch: Path, ca: PuppetServer) -> Ratio:
    """Both have the CA host as their delegate."""
    nodes = [Node(scratch, f"keyed-{number}", ca) for number in range(2 * NODES)]
    hosts = {**hosts_for(nodes), **ca_host(ca)}
    variables = {"nodecert_delegate": CA_HOST, "nodecert_max_reenrol": len(nodes)}

    def enrol() -> None:
        for node in nodes:
            node.enrol()

    def rebuild() -> None:
        enrol()
        for node in nodes:
            node.wipe()

    def repair(*flags: str) -> None:
        succeed(prepare("repair", hosts, "--limit", "keyed-*", *flags, scratch=scratch, variables=variables))

    contenders = {
        "new keys": timed(partial(repair, "-e", "nodecert_force_reenrol=true"), before=enrol),
        "rebuilt": timed(repair, before=rebuild),
    }
    seconds = interleave(contenders)
    title = f"re-keying {len(nodes)} working nodes / re-enrolling {len(nodes)} rebuilt ones"
    return Ratio(title, seconds["new keys"], seconds["rebuilt"], must=1.3, goal=1)


def _retirement(scratch: Path, ca: PuppetServer) -> Ratio:
    serials: set[int] = set()

    def issue() -> None:
        serials.update(ca.issue(name, ec.generate_private_key(ec.SECP256R1())).serial_number for name in NAMES)

    def loop() -> None:
        for name in NAMES:
            clean = ["puppetserver", "ca", "clean", "--config", str(ca.config_file), "--certname", name]
            subprocess.run(clean, check=True, capture_output=True)

    variables = {**ca.variables, "nodecert_decommission": NAMES, "nodecert_max_reenrol": len(NAMES)}
    playbook = partial(succeed, prepare("decommission", {}, scratch=scratch, variables=variables))
    seconds = interleave({"decommission": timed(playbook, before=issue), "loop": timed(loop, before=issue)}, rounds=1)
    if not serials <= ca.revoked_serials():
        raise LabError("Not every certificate is on the CRL.")
    title = f"loop of puppetserver ca clean / decommission, {len(NAMES)} names"
    return Ratio(title, seconds["loop"], seconds["decommission"], must=5, higher_is_better=True)
