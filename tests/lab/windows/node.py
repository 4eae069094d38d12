# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A lab node as PowerShell meets it on Windows: Puppet under %ProgramData%, its service, ACLs and w32tm."""

from __future__ import annotations

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from ..puppet.node import RUBY_CACHE, Node
from .ssh import CMD, Variant, WindowsSsh
from .wsman import WsMan

HERE = Path(__file__).parent
PUPPET_LIBRARY = Path("/usr/lib/ruby/vendor_ruby")
USUAL_STATE = {
    "administrator": True,
    "in_domain": False,
    "language": "en",
    "services": {"puppet": "Running", "w32time": "Running"},
    "time_source": None,
    "sync_error": 0,
    # The time servers that w32time would follow if it were given them.
    "usable_peers": [],
    # The keys of w32time, by their last part.
    "registry": {
        "W32Time": {"Start": 3},
        "Parameters": {"Type": "NoSync", "NtpServer": "time.example.test,0x9"},
        "NtpClient": {"Enabled": 0},
    },
    "changes": [],
}


class WindowsNode:
    """Its files and clock are those of `node`, so every recipe applies, and the real agent can judge them."""

    def __init__(self, node: Node, **state: Any) -> None:
        self.node = node
        self.folder = Path(tempfile.mkdtemp(prefix=f"windows-{node.name[:20]}-", dir=node.folder.parent))
        self.program_data = self.folder / "ProgramData"
        self.installation = self.folder / "Program Files" / "Puppet Labs" / "Puppet"
        self._state_file = self.folder / "state.json"
        links = {
            self.program_data / "PuppetLabs/puppet": node.folder,
            self.installation / "puppet/lib/ruby/vendor_ruby": PUPPET_LIBRARY,
            self.installation / "puppet/bin/ruby.exe": shutil.which("ruby"),
            self.installation / "puppet/bin/openssl.exe": shutil.which("openssl"),
            self.folder / "modules/Windows/Windows.psm1": HERE / "system/cmdlets.psm1",
        }
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(str(target))
        for name, call in (("windows-system", ""), ("w32tm.exe", "w32tm"), ("sc.exe", "sc")):
            (self.folder / name).write_text(
                f'#!/bin/sh\nPYTHONPATH={HERE} exec /usr/bin/python3 -BSm system {call} "$@"\n'
            )
            (self.folder / name).chmod(0o755)
        command = f'"{self.installation}/puppet/bin/ruby.exe" -rubygems "{self.installation}/service/daemon.rb"'
        own = {"service_command": command, "clock": str(node.clock.file)}
        self._state_file.write_text(json.dumps({**USUAL_STATE, **own, **state}))

    @property
    def state(self) -> dict[str, Any]:
        """Its `changes` list what was done to services and to the clock."""
        return json.loads(self._state_file.read_text())

    def configure(self, **state: Any) -> None:
        self._state_file.write_text(json.dumps({**self.state, **state}))

    @property
    def env(self) -> dict[str, str]:
        return {
            "PATH": f"{self.folder}:/usr/bin:/bin",
            "ProgramData": str(self.program_data),
            "ProgramFiles": str(self.folder / "Program Files"),
            "USERPROFILE": str(self.node.home),
            "PSModulePath": str(self.folder / "modules"),
            "LAB_WINDOWS_STATE": str(self._state_file),
            **RUBY_CACHE,
        }

    @property
    def wrapper(self) -> list[str]:
        """Runs a command with the node's clock and its login's rights."""
        # Root without these may read no more of the agent's files than a stranger, and can still enter the checkout.
        rights = "-dac_override,-dac_read_search"
        unprivileged = f"setpriv --bounding-set {rights} --inh-caps {rights}" if self.node.login else ""
        # libfaketime's cure for hanging waits makes .NET's spin instead.
        script = f'{self.node.clock.shell_setup()}; FAKETIME_FORCE_MONOTONIC_FIX=0 exec {unprivileged} "$@"'
        return ["sh", "-c", script, "sh"]

    def over_ssh(self, variant: Variant = CMD) -> WindowsSsh:
        return WindowsSsh(self.folder / "ssh", variant, env=self.env, wrapper=self.wrapper)

    def over_winrm(self, *, https: bool = False) -> WsMan:
        return WsMan(self.folder / "winrm", https=https, env=self.env, wrapper=self.wrapper)

    def variables(self, server: WindowsSsh | WsMan) -> dict[str, Any]:
        """The login and the CA. Nothing says that the host is Windows, or where its Puppet is."""
        return {**server.variables(), **self.node.ca.variables, **self.node.extra_variables}
