# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where the ssh client would go for a host, and a socket that goes the same way."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .arguments import split_flags
from .check import Obstacle, dial_obstacle
from .quoting import quotable

DEFAULT_TIMEOUT = 10


@dataclass(frozen=True)
class Route:
    """How ssh reaches one host.

    `command` is the ssh program with its options, and `name` is its destination. `settings` has
    the values that ssh works out from both, by their keywords in lower case.
    """

    command: Sequence[str]
    name: str
    settings: Mapping[str, Sequence[str]]

    @classmethod
    def resolve(cls, command: Sequence[str], name: str) -> Route:
        """Leave ssh_config, with its Match and Include, to ssh itself: -G connects to nothing."""
        try:
            result = subprocess.run(
                [*command, "-G", "--", name],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
        except OSError as error:
            message = f"{command[0]} cannot be run: {error.strerror}."
            raise Obstacle("connection_settings_invalid", message) from error
        settings = defaultdict(list)
        for line in os.fsdecode(result.stdout).splitlines():
            keyword, dummy, value = line.partition(" ")
            settings[keyword].append(value)
        if result.returncode or "hostname" not in settings:
            message = f"ssh rejects its settings: {quotable(result.stderr)}"
            raise Obstacle("connection_settings_invalid", message)
        return cls(command, name, dict(settings))

    def setting(self, keyword: str) -> str:
        """The empty string stands for a setting that is absent or off."""
        value = self.settings.get(keyword, [""])[0]
        return "" if value in ("none", "no", "false") else value

    @property
    def host(self) -> str:
        return self.settings["hostname"][0]

    @property
    def port(self) -> int:
        return int(self.settings["port"][0])

    @property
    def user(self) -> str:
        return self.settings["user"][0]

    @property
    def timeout(self) -> int:
        return int(self.setting("connecttimeout") or 0) or DEFAULT_TIMEOUT

    @property
    def proxied(self) -> bool:
        return bool(self.setting("proxycommand") or self.setting("proxyjump"))

    def expand(self, text: str) -> str:
        """Replace those of ssh_config's % tokens that are known here."""
        return re.sub(r"%(.)", lambda match: str(self._tokens.get(match[1], match[0])), text)

    def can_expand(self, text: str) -> bool:
        return set(re.findall(r"%(.)", text)) <= self._tokens.keys()

    @property
    def _tokens(self) -> dict[str, object]:
        return {
            "%": "%",
            "h": self.host,
            "n": self.name,
            "p": self.port,
            "r": self.user,
            "d": os.path.expanduser("~"),
        }

    def path(self, text: str) -> str:
        return os.path.expanduser(os.path.expandvars(self.expand(text)))

    @contextlib.contextmanager
    def dial(self) -> Iterator[socket.socket]:
        if self.proxied:
            with self._through_proxy() as sock:
                yield sock
            return
        try:
            sock = socket.create_connection((self.host, self.port), self.timeout)
        except (OSError, UnicodeError) as error:
            raise dial_obstacle(error, host=self.host, port=self.port) from error
        with sock:
            yield sock

    @contextlib.contextmanager
    def _through_proxy(self) -> Iterator[socket.socket]:
        ours, theirs = socket.socketpair()
        with ours, tempfile.TemporaryFile() as stderr:
            with theirs:
                # Without a terminal, the proxy cannot stop to ask a question.
                proxy = subprocess.Popen(
                    self._proxy_command(),
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=stderr,
                    start_new_session=True,
                )
            try:
                yield ours
            except Obstacle as obstacle:
                if obstacle.code != "not_ssh":
                    raise
                stderr.seek(0)
                reason = quotable(stderr.read()[-300:]) or "it gave no reason."
                message = f"The proxy reached no SSH server: {reason}"
                raise Obstacle("proxy_failed", message) from obstacle
            finally:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(proxy.pid, signal.SIGKILL)
                proxy.wait()

    def _proxy_command(self) -> list[str]:
        proxy_command = self.setting("proxycommand")
        if proxy_command:
            return ["/bin/sh", "-c", f"exec {self.expand(proxy_command)}"]

        # For ProxyJump, ssh runs itself with -W, and passes on the last -F that it was given.
        program, *options = self.command
        command = [program]
        configs = [value for flag, value in split_flags(options, program="ssh") if flag == "F"]
        if configs:
            command.extend(["-F", configs[-1]])
        earlier_hops, dummy, last_hop = self.expand(self.setting("proxyjump")).rpartition(",")
        if earlier_hops:
            command.extend(["-J", earlier_hops])
        command.extend(["-o", "BatchMode=yes", "-W", f"[{self.host}]:{self.port}"])
        command.append(f"ssh://{last_hop}")
        return command
