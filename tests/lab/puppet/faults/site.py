# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The place where recipes are applied: a CA, its nodes, and whatever else a fault needs running."""

from __future__ import annotations

import contextlib
import itertools
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ...processes import Daemon
from ..authority import Authority
from ..listeners import Conversation, Listener
from ..node import Node
from ..stand_in import StandInCa
from .recipe import Recipe

FACTS = {"pp_role": "web"}
PASSWORD = "correct-horse-battery-staple"


class Site(contextlib.ExitStack):
    def __init__(self, scratch: Path, ca: Authority) -> None:
        super().__init__()
        self.scratch = Path(tempfile.mkdtemp(prefix="site-", dir=scratch))
        self.scratch.chmod(0o755)
        self.ca = ca
        # Hosts that a recipe adds to the inventory, by the name of the node that it broke.
        self.companions: dict[str, Node] = {}
        # A kept server remembers the names of earlier runs.
        self._suffix = f"-{secrets.token_hex(2)}" if os.environ.get("NODECERT_LAB_CA") else ""

    def broken(self, name: str, *recipes: Recipe) -> Node:
        node = self.enrolled(name)
        for recipe in recipes:
            recipe.build(node, self)
        return node

    def enrolled(self, name: str) -> Node:
        node = Node(self.scratch, name.replace("_", "-") + self._suffix, self.ca)
        node.write_csr_attributes(FACTS, password=PASSWORD)
        node.enrol(facts=FACTS)
        return node

    def companion(self, node: Node) -> Node:
        self.companions[node.name] = self.enrolled(f"peer-of-{node.name}")
        return self.companions[node.name]

    def move_to_stand_in(self, node: Node, **options: Any) -> StandInCa:
        """Enrol the node at a CA of its own instead."""
        forget(node)
        ca = self.enter_context(StandInCa(self.scratch / f"ca-of-{node.name}", **options))
        node.ca = ca
        node.configure(serverport=ca.port)
        node.enrol()
        return ca

    def listen(self, conversation: Conversation) -> int:
        return self.enter_context(Listener(conversation)).port

    def keep_running(self, *argv: str) -> int:
        daemon = Daemon(argv, log=self.scratch / "daemons.log")
        self.callback(daemon.kill)
        return daemon.process.pid

    def mount(self, place: Path, *arguments: str | Path) -> None:
        """The sandbox keeps the mount to itself."""
        subprocess.run(["mount", *arguments, place], check=True)
        self.callback(lambda: subprocess.run(["umount", "--lazy", place], check=True))

    def make_read_only(self, folder: Path) -> None:
        self.mount(folder, "--options", "bind,ro", folder)

    def fill(self, folder: Path, *, inodes: bool = False) -> None:
        """Move the folder to a file system of its own, and use up its blocks or its inodes."""
        aside = folder.rename(folder.with_suffix(".aside"))
        folder.mkdir()
        self.mount(folder, "--types", "tmpfs", "--options", "size=256k,nr_inodes=100", "none")
        subprocess.run(["cp", "--archive", f"{aside}/.", folder], check=True)
        shutil.rmtree(aside)
        with contextlib.suppress(OSError):
            for number in itertools.count():
                (folder / f"ballast-{number}").write_bytes(b"" if inodes else bytes(64 * 1024))

    def inventory(self, *nodes: Node, credential: bool = True) -> dict[str, dict[str, Any]]:
        """The nodes and their companions, each with its own CA's variables or with none."""
        everyone = [*nodes, *(self.companions[node.name] for node in nodes if node.name in self.companions)]
        return {node.name: _variables(node, credential) for node in everyone}


def forget(node: Node) -> None:
    """Take the node back to before its first run."""
    node.ca.delete(node.certname)
    node.wipe()
    node.write_csr_attributes({}, password=PASSWORD)


def run_well(node: Node, *flags: str) -> None:
    """An agent that has run well is the one that a diagnosis could be too quick to trust."""
    run = node.run_agent(*flags)
    assert run.works, run.output


def _variables(node: Node, credential: bool) -> dict[str, Any]:
    variables = {**node.ca.variables, **node.variables}
    unwanted = () if credential else node.ca.variables
    return {name: value for name, value in variables.items() if value is not None and name not in unwanted}
