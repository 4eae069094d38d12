# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Diagnosing and repairing 50 healthy nodes, locally and over real SSH."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.playbooks import Hosts, prepare
from lab.puppet.node import Node
from lab.sshd import Sshd

from .contenders import BY_HAND, PING, Plays, enrolled_and_run, hosts_for, succeed, unpack_community_crypto
from .ratios import Ratio, interleave, timed
from .server import warm_server

NODES, WITH_RUBY = 50, 20


def measure(scratch: Path) -> Iterator[Ratio]:
    collections = unpack_community_crypto(scratch / "collections")
    with warm_server(scratch) as ca, Sshd(scratch / "sshd") as sshd:
        nodes = enrolled_and_run(scratch, ca, NODES)
        # Each host logs in for itself, as hosts on different machines would.
        login = {**sshd.variables(user="root"), "ansible_control_path": "/run/{{ inventory_hostname }}.ssh"}
        for way, hosts in (("locally", hosts_for(nodes)), ("over SSH", hosts_for(nodes, login))):
            yield from _compare(way, hosts, scratch, collections, ca.variables)
        yield _controllers_time(hosts_for(nodes, login), scratch)
        yield from _with_ruby(nodes[:WITH_RUBY], scratch)


def _controllers_time(hosts: Hosts, scratch: Path) -> Ratio:
    """Over SSH the nodes' processes descend from sshd, so only the controller's count."""

    def processor_time(playbook: str | Plays) -> float:
        _log_out()
        before = os.times()
        succeed(prepare(playbook, hosts, scratch=scratch))
        after = os.times()
        return after.children_user + after.children_system - before.children_user - before.children_system

    seconds = interleave({"ping": partial(processor_time, PING), "diagnose": partial(processor_time, "diagnose")})
    title = "diagnose / ping, in the controller's own processor time"
    return Ratio(title, seconds["diagnose"], seconds["ping"], must=1.2, goal=1)


def _with_ruby(nodes: list[Node], scratch: Path) -> Iterator[Ratio]:
    """Without a last run to go by, the agent's library is asked."""
    starts, counter = scratch / "ruby-starts", scratch / "counting-ruby"
    ruby = shutil.copy("/usr/bin/ruby", scratch / "ruby")
    counter.write_text(f'#!/bin/sh\necho >>{starts}\nexec {ruby} "$@"\n')
    counter.chmod(0o755)
    for node in nodes:
        shutil.rmtree(node.vardir / "public")
        node.mount({"/usr/bin/ruby": counter})
    hosts = {node.name: node.variables for node in nodes}
    runs = {"ping": prepare(PING, hosts, scratch=scratch), "diagnose": prepare("diagnose", hosts, scratch=scratch)}
    seconds = interleave({name: timed(partial(succeed, run)) for name, run in runs.items()})
    yield Ratio("diagnose / ping, where the agent's library is asked", seconds["diagnose"], seconds["ping"])
    diagnoses = len(nodes) * len(seconds["diagnose"])
    yield Ratio("starts of Ruby / diagnoses of such a host", [len(starts.read_text())], [diagnoses], must=1)


def _compare(way: str, hosts: Hosts, scratch: Path, collections: Path, credential: dict[str, str]) -> Iterator[Ratio]:
    runs = {
        "ping": prepare(PING, hosts, scratch=scratch),
        "diagnose": prepare("diagnose", hosts, scratch=scratch),
        "by hand": prepare(BY_HAND, hosts, scratch=scratch, env={"ANSIBLE_COLLECTIONS_PATH": str(collections)}),
        "repair": prepare("repair", hosts, scratch=scratch, variables=credential),
    }
    seconds = interleave({name: timed(partial(succeed, run), before=_log_out) for name, run in runs.items()}, rounds=3)
    yield Ratio(f"diagnose / ping, {way}", seconds["diagnose"], seconds["ping"], must=1.5, goal=1.1)
    title = f"community.crypto playbook / diagnose, {way}"
    yield Ratio(title, seconds["by hand"], seconds["diagnose"], must=3.3, goal=5, higher_is_better=True)
    yield Ratio(
        f"repair / diagnose of healthy nodes, {way}", seconds["repair"], seconds["diagnose"], must=1.3, goal=1.1
    )


def _log_out() -> None:
    """No contender inherits the connections of the one before."""
    for socket in Path("/run").glob("node-*.ssh"):
        subprocess.run(["ssh", "-F", "none", "-S", socket, "-O", "exit", "127.0.0.1"], capture_output=True, check=False)
