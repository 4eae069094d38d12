# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A node whose agent keeps its packaged defaults, so that the collection must find its files by itself."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from ..authority import Authority
from ..faults.site import FACTS, PASSWORD, Site
from ..node import Node
from .machine import Machine, Release

# The lab's other nodes need these settings, since they share one machine.
PLACES = ("confdir", "vardir", "ssldir", "publicdir")


class PackagedNode(Node):
    """Its settings go before the packaged puppet.conf. A `bare` node has its settings alone, and no certname."""

    def __init__(self, scratch: Path, name: str, ca: Authority, release: Release, *, bare: bool = False) -> None:
        self.release = release
        self._packaged_config = "" if bare else (release.mount() / "etc/puppet/puppet.conf").read_text()
        super().__init__(scratch, name, ca)
        self.machine = Machine(release, self.folder, hostname=name)
        self.configure(**dict.fromkeys(PLACES), certname=None if bare else name)
        self._python = self.bin / "enter-python"
        self._python.write_text(
            f'#!/bin/sh\nexec {shlex.join([str(self.machine.enter), str(self.interpreter)])} "$@"\n'
        )
        self._python.chmod(0o755)
        self._default_ssldir = _default_ssldir(self, bare)

    @property
    def certname(self) -> str:
        return self.settings.get("certname", self.name)

    @property
    def ssldir(self) -> Path:
        return self.machine.outside(str(self.settings.get("ssldir", self._default_ssldir)))

    @property
    def variables(self) -> dict[str, Any]:
        variables = {**super().variables, "ansible_python_interpreter": str(self._python)}
        del variables["nodecert_puppet_config"]
        if self.config_file.name != "puppet.conf":
            variables["nodecert_puppet_config"] = f"/etc/puppet/{self.config_file.name}"
        return variables

    def configure(self, **settings: Any) -> None:
        if "serverport" in settings:
            settings[self.release.port_setting] = settings.pop("serverport")
        super().configure(**settings)
        self.config_file.write_text(self.config_file.read_text() + self._packaged_config)

    def agent_command(self, *flags: str, guarded: bool = True) -> list[str]:
        """The real `puppet agent -t`, with facts from a file. The server is repeated, in case the file is discarded."""
        facts = self.vardir / "client_yaml" / "facts" / f"{self.certname}.yaml"
        facts.parent.mkdir(parents=True, exist_ok=True)
        facts.write_text(f"--- !ruby/object:Puppet::Node::Facts\nname: {self.certname}\nvalues: {{lab: true}}\n")
        options = [f"--config=/etc/puppet/{self.config_file.name}", "--facts_terminus=yaml", "--color=false"]
        if guarded:
            options.append(f"--server={self.settings.get('server', 'localhost')}")
        options += [flag.replace("serverport", self.release.port_setting) for flag in self.agent_flags]
        return [str(self.machine.enter), "/usr/bin/puppet", "agent", "-t", "--no-report", *options, *flags]


class PackagedSite(Site):
    def __init__(self, scratch: Path, ca: Authority, release: Release) -> None:
        super().__init__(scratch, ca)
        self.release = release

    def new(self, name: str, *, bare: bool = False) -> PackagedNode:
        node = PackagedNode(self.scratch, name.replace("_", "-"), self.ca, self.release, bare=bare)
        node.write_csr_attributes(FACTS, password=PASSWORD)
        return node

    def enrolled(self, name: str, *, bare: bool = False) -> PackagedNode:
        node = self.new(name, bare=bare)
        node.enrol(facts=FACTS)
        return node


_SSLDIRS: dict[tuple[Release, bool], str] = {}


def _default_ssldir(node: PackagedNode, bare: bool) -> str:
    """The agent is asked, so that the lab cannot share a mistake with the collection."""
    if (node.release, bare) not in _SSLDIRS:
        printed = node.machine.run("puppet", "config", "print", "--section", "agent", "ssldir")
        _SSLDIRS[node.release, bare] = printed.strip()
    return _SSLDIRS[node.release, bare]
