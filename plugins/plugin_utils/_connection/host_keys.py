# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Judge a server's key as the ssh client would, without ever writing to known_hosts."""

from __future__ import annotations

import contextlib
import os
import re
import subprocess
import tempfile
from typing import NamedTuple

from .arguments import NO_MULTIPLEXING, Override, overridden
from .causes import Obstacle
from .ssh_route import Route

ONLY_VERIFY = Override(
    ("LogLevel=DEBUG1", "StrictHostKeyChecking=yes", "UpdateHostKeys=no", "PreferredAuthentications=none"),
    ssh_flags="qvyE",
)


class Entry(NamedTuple):
    marker: str
    algorithm: str
    key: str


class HostKey(NamedTuple):
    algorithm: str
    key: str
    fingerprint: str


class KnownHosts:
    def __init__(self, route: Route) -> None:
        self._route = route
        self._name = route.setting("hostkeyalias") or (
            route.host if route.port == 22 else f"[{route.host}]:{route.port}"
        )
        files = f"{route.setting('userknownhostsfile')} {route.setting('globalknownhostsfile')}".split()
        self._files = [path for path in map(route.path, files) if os.path.isfile(path)]
        self._entries = self._look_up(self._name)

    @property
    def algorithms(self) -> set[str]:
        return {entry.algorithm for entry in self._entries if not entry.marker}

    def status(self, offered: HostKey) -> str:
        """One of known, revoked, changed and unknown."""
        markers = {entry.marker for entry in self._entries if entry.key == offered.key}
        if "@revoked" in markers:
            return "revoked"
        if "" in markers and not self._route.setting("revokedhostkeys"):
            return "known"
        if self._ssh_verifies(offered):
            return "known"
        if "" in markers:
            return "revoked"
        return "changed" if self.algorithms else "unknown"

    def obstacle(self, offered: HostKey, status: str, *, has_password: bool) -> Obstacle | None:
        """With checking off, ssh still gives no password to a host whose key has changed."""
        checking = self._route.setting("stricthostkeychecking")
        subject = f"The key of {self._name}, {offered.algorithm} {offered.fingerprint},"
        if status == "revoked":
            return Obstacle("host_key_revoked", f"{subject} is listed as revoked.")
        if status == "changed" and (checking or has_password):
            return Obstacle("host_key_changed", f"{subject} is not the one in known_hosts.")
        if status == "unknown" and checking not in ("", "accept-new"):
            return Obstacle("host_key_unknown", f"{subject} is not in known_hosts.")
        return None

    def _look_up(self, name: str) -> list[Entry]:
        """ssh-keygen knows hashed names, wildcards and negations."""
        entries = []
        for path in self._files:
            found = subprocess.run(["ssh-keygen", "-F", name, "-f", path], capture_output=True, check=False)
            for words in map(str.split, os.fsdecode(found.stdout).splitlines()):
                marker = words.pop(0) if words and words[0].startswith("@") else ""
                if len(words) >= 3 and not words[0].startswith("#"):
                    entries.append(Entry(marker, words[1], words[2]))
        return entries

    def _ssh_verifies(self, offered: HostKey) -> bool:
        """Certificates, DNS records, key commands and revocation lists are left to ssh, which offers no credential."""
        program, *options = self._route.command
        with tempfile.NamedTemporaryFile("r", errors="replace") as log:
            options = overridden(options, program="ssh", overrides=(ONLY_VERIFY, NO_MULTIPLEXING))
            with contextlib.suppress(subprocess.TimeoutExpired):
                subprocess.run(
                    [program, *options, "-E", log.name, "--", self._route.name, "exit"],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=3 * self._route.timeout,
                    check=False,
                )
            said = log.read()
        same_key = rf"^debug1: Server host (key|certificate): \S+ {re.escape(offered.fingerprint)}\b"
        # ssh takes up the session's keys only once it has accepted the host's.
        return all(re.search(line, said, re.MULTILINE) for line in (same_key, r"^debug1: SSH2_MSG_NEWKEYS sent"))
