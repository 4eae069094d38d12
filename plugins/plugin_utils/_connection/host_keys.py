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
from .check import Obstacle
from .ssh_route import Route

ONLY_VERIFY = Override(
    (
        "LogLevel=DEBUG1",
        "StrictHostKeyChecking=yes",
        "UpdateHostKeys=no",
        "PreferredAuthentications=none",
    ),
    ssh_flags="qvyE",
)


class Entry(NamedTuple):
    """A line of known_hosts. The marker is empty, @revoked or @cert-authority."""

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
        self._name = _name_in_known_hosts(route)
        self._entries: list[Entry] = []
        for setting in ("userknownhostsfile", "globalknownhostsfile"):
            for path in map(route.path, route.setting(setting).split()):
                if os.path.isfile(path):
                    self._entries.extend(_look_up(self._name, path))

    @property
    def algorithms(self) -> set[str]:
        return {entry.algorithm for entry in self._entries if not entry.marker}

    def status(self, offered: HostKey) -> str:
        """Return known, revoked, changed or unknown."""
        markers = {entry.marker for entry in self._entries if entry.key == offered.key}
        if "@revoked" in markers:
            return "revoked"
        is_listed = "" in markers
        if is_listed and not self._route.setting("revokedhostkeys"):
            return "known"
        if self._ssh_verifies(offered):
            return "known"
        if is_listed:
            # ssh refuses a listed key only if RevokedHostKeys has it.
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

    def _ssh_verifies(self, offered: HostKey) -> bool:
        """Ask ssh, which also knows certificates, DNS records, key commands and revocation lists.

        It offers no credential here.
        """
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
            debug_output = log.read()
        fingerprint = re.escape(offered.fingerprint)
        same_key = rf"^debug1: Server host (key|certificate): \S+ {fingerprint}\b"
        if not re.search(same_key, debug_output, re.MULTILINE):
            return False
        # ssh takes up the session's keys only once it has accepted the host's.
        return bool(re.search(r"^debug1: SSH2_MSG_NEWKEYS sent", debug_output, re.MULTILINE))


def _name_in_known_hosts(route: Route) -> str:
    alias = route.setting("hostkeyalias")
    if alias:
        return alias
    if route.port == 22:
        return route.host
    return f"[{route.host}]:{route.port}"


def _look_up(name: str, path: str) -> list[Entry]:
    """ssh-keygen does the search, since it knows hashed names, wildcards and negations."""
    search = subprocess.run(["ssh-keygen", "-F", name, "-f", path], capture_output=True, check=False)
    entries = []
    for line in os.fsdecode(search.stdout).splitlines():
        words = line.split()
        marker = ""
        if words and words[0].startswith("@"):
            marker = words.pop(0)
        if len(words) >= 3 and not words[0].startswith("#"):
            entries.append(Entry(marker, algorithm=words[1], key=words[2]))
    return entries
