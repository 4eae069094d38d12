# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Diagnosing and repairing 50 healthy nodes, locally and over real SSH."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from lab.playbooks import Hosts, Invocation, prepare
from lab.processes import LabError
from lab.puppet.node import Node
from lab.sshd import Sshd

from .contenders import BY_HAND, PING, enrolled_and_run, hosts_for, succeed, unpack_community_crypto
from .ratios import Ratio, interleave, timed
from .server import shared_server

NODES, WITH_RUBY = 50, 5


def measure(scratch: Path) -> Iterator[Ratio]:
    by_hand = {"ANSIBLE_COLLECTIONS_PATH": str(unpack_community_crypto(scratch / "collections"))}
    with shared_server() as ca, Sshd(scratch / "sshd") as sshd:
        nodes = enrolled_and_run(scratch, ca, NODES)

        def runs(hosts: Hosts) -> dict[str, Invocation]:
            return {
                "ping": prepare(PING, hosts, scratch=scratch),
                "diagnose": prepare("diagnose", hosts, scratch=scratch),
                "repair": prepare("repair", hosts, scratch=scratch, variables=ca.variables),
                "by hand": prepare(BY_HAND, hosts, scratch=scratch, env=by_hand),
            }

        contenders = {name: timed(partial(succeed, run)) for name, run in runs(hosts_for(nodes)).items()}
        yield from _ratios("locally", interleave(contenders))

        login = sshd.variables(user="root")
        # As on different machines, each host logs in for itself, and auto_ssh probes each one's shell.
        login["ansible_ssh_common_args"] += " -o ControlPath=/run/{{ inventory_hostname }}.ssh"
        own: dict[str, list[float]] = defaultdict(list)
        contenders = {name: partial(_over_ssh, run, own[name]) for name, run in runs(hosts_for(nodes, login)).items()}
        yield from _ratios("over SSH", interleave(contenders))
        title = "diagnose / ping, in the controller's own processor time"
        yield Ratio(title, own["diagnose"], own["ping"], must=1.2, goal=1)

        yield _starts_of_ruby(nodes[:WITH_RUBY], scratch)


def _ratios(way: str, seconds: Mapping[str, Sequence[float]]) -> Iterator[Ratio]:
    ours = seconds["diagnose"]
    yield Ratio(f"diagnose / ping, {way}", ours, seconds["ping"], must=1.5, goal=1.1)
    title = f"community.crypto playbook / diagnose, {way}"
    yield Ratio(title, seconds["by hand"], ours, must=3.3, goal=5, higher_is_better=True)
    yield Ratio(f"repair / diagnose of healthy nodes, {way}", seconds["repair"], ours, must=1.3, goal=1.1)


def _over_ssh(run: Invocation, processor_times: list[float]) -> float:
    """Note the controller's processor time too. The nodes' processes descend from sshd, and so do not count."""
    before = os.times()
    seconds = timed(partial(succeed, run))()
    after = os.times()
    of_playbook = after.children_user + after.children_system - before.children_user - before.children_system
    processor_times.append(of_playbook + sum(map(_log_out, Path("/run").glob("node-*.ssh"))))
    return seconds


def _log_out(socket: Path) -> float:
    """End a control master, so that no contender inherits it. Return its processor time: it is nobody's child."""

    def tell(order: str) -> str:
        command = ["ssh", "-F", "none", "-S", str(socket), "-O", order, "127.0.0.1"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    [pid] = re.findall(r"pid=(\d+)", tell("check"))
    nanoseconds = int(Path("/proc", pid, "schedstat").read_text().split()[0])
    tell("exit")
    return nanoseconds / 1e9


def _starts_of_ruby(nodes: Sequence[Node], scratch: Path) -> Ratio:
    """Without a last run to go by, the agent's library is asked."""
    starts, counter = scratch / "ruby-starts", scratch / "counting-ruby"
    ruby = shutil.copy("/usr/bin/ruby", scratch / "ruby")
    counter.write_text(f'#!/bin/sh\necho >>{starts}\nexec {ruby} "$@"\n')
    counter.chmod(0o755)
    for node in nodes:
        shutil.rmtree(node.vardir / "public")
        node.mount({"/usr/bin/ruby": counter})
    succeed(prepare("diagnose", {node.name: node.variables for node in nodes}, scratch=scratch))
    if not starts.exists():
        raise LabError("The agent's library was not asked.")
    title = "starts of Ruby / diagnoses of a host whose agent's library is asked"
    return Ratio(title, [len(starts.read_text())], [len(nodes)], must=1)
