# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Windows-like SSH server, with the faults that old Win32-OpenSSH servers are reported to have."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import asyncssh

from ..ssh_access import PASSWORD, USER, SshAccess
from .machine import Machine


@dataclass(frozen=True)
class Variant:
    banner: str = "OpenSSH_for_Windows_9.5"
    shell: str = "cmd"
    drops_compressed_logins: bool = False
    drops_multiplexed_sessions: bool = False
    transfers_files: bool = True
    # What the default shell's profile prints. OpenSSH starts the SFTP server through that shell too.
    greeting: bytes = b""
    knows_only_ssh_rsa: bool = False
    password_methods: tuple[str, ...] = ("password", "keyboard-interactive")


CMD = Variant()
POWERSHELL = Variant(shell="powershell")
DROPS_COMPRESSION = Variant(banner="OpenSSH_7.1", drops_compressed_logins=True)
DROPS_MULTIPLEXING = Variant(banner="OpenSSH_7.1", drops_multiplexed_sessions=True)


@dataclass
class Login:
    compressed: bool
    # OpenSSH's client promises "no more sessions" unless it is a control master.
    control_master: bool
    commands: list[str] = field(default_factory=list)


class WindowsSsh:
    """Serves from a thread until stopped. `env` and `wrapper` are those of Machine."""

    def __init__(
        self,
        folder: Path,
        variant: Variant = CMD,
        *,
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str | Path] = (),
    ) -> None:
        self.variant = variant
        self.machine = Machine(folder, env=env, wrapper=wrapper)
        self.access = SshAccess(folder)
        self.port = self.access.port
        self.logins: list[Login] = []
        self.passwords: list[str] = []
        # So many connections are closed at once, as by a host that is still starting.
        self.turns_away = 0
        self.connections: set[asyncssh.SSHServerConnection] = set()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.start()

    def variables(self, *, password: str | None = None) -> dict[str, Any]:
        return self.access.variables(password=password)

    @property
    def commands(self) -> list[str]:
        return [command for login in self.logins for command in login.commands]

    def start(self) -> None:
        self._listener = asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result()

    def stop(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    async def _listen(self) -> asyncssh.SSHAcceptor:
        return await asyncssh.listen(
            "127.0.0.1",
            self.port,
            server_factory=lambda: _Connection(self),
            server_host_keys=[self.access.host_key],
            authorized_client_keys=str(self.access.client_key.with_suffix(".pub")),
            server_version=self.variant.banner,
            compression_algs=["none", "zlib@openssh.com"],
            process_factory=self._run,
            signature_algs=["ssh-rsa"] if self.variant.knows_only_ssh_rsa else (),
            sftp_factory=self._sftp if self.variant.transfers_files else None,
            allow_scp=self.variant.transfers_files,
            password_auth="password" in self.variant.password_methods,
            kbdint_auth="keyboard-interactive" in self.variant.password_methods,
            encoding=None,
            line_editor=False,
            gss_host=None,
        )

    def _sftp(self, channel: asyncssh.SSHServerChannel[bytes]) -> asyncssh.SFTPServer:
        channel.write(self.variant.greeting)
        return _Sftp(channel)

    async def _close(self) -> None:
        self._listener.close()
        for connection in list(self.connections):
            connection.abort()

    async def _run(self, session: asyncssh.SSHServerProcess[bytes]) -> None:
        connection = session.channel.get_connection()
        login = connection.get_extra_info("login")
        login.commands.append(session.command or "")
        if self.variant.drops_multiplexed_sessions and (login.control_master or len(login.commands) > 1):
            connection.abort()
            return
        session.stdout.write(self.variant.greeting)
        child = await asyncio.create_subprocess_exec(
            *self.machine.argv(session.command or "", shell=self.variant.shell),
            env=self.machine.env,
            cwd=self.machine.home,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        feeding = asyncio.create_task(_copy(session.stdin, child.stdin, close=True))
        await asyncio.gather(_copy(child.stdout, session.stdout), _copy(child.stderr, session.stderr))
        session.exit(await child.wait())
        feeding.cancel()


class _Connection(asyncssh.SSHServer):
    def __init__(self, server: WindowsSsh) -> None:
        self._server = server

    def connection_made(self, conn: Any) -> None:
        self._connection = conn
        self._server.connections.add(conn)
        if self._server.turns_away:
            self._server.turns_away -= 1
            asyncio.get_running_loop().call_soon(conn.abort)
        # asyncssh has no public hook for this request.
        conn._process_no_more_sessions_at_openssh_dot_com_global_request = self._no_more_sessions

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.connections.discard(self._connection)

    def password_auth_supported(self) -> bool:
        return True

    def validate_password(self, username: str, password: str) -> bool:
        self._server.passwords.append(password)
        return (username, password) == (USER, PASSWORD)

    def auth_completed(self) -> None:
        self._login = Login(
            compressed=self._connection.get_extra_info("recv_compression") != "none",
            control_master="OpenSSH" in self._connection.get_extra_info("client_version"),
        )
        self._connection.set_extra_info(login=self._login)
        self._server.logins.append(self._login)
        if self._login.compressed and self._server.variant.drops_compressed_logins:
            asyncio.get_running_loop().call_soon(self._connection.abort)

    def _no_more_sessions(self, packet: object) -> None:
        self._login.control_master = False
        self._connection._report_global_response(True)


class _Sftp(asyncssh.SFTPServer):
    def exit(self) -> None:
        # scp takes a missing exit status for a failure.
        self.channel.exit(0)


async def _copy(source: Any, target: Any, *, close: bool = False) -> None:
    with contextlib.suppress(OSError, asyncssh.Error, asyncssh.TerminalSizeChanged):
        while data := await source.read(65536):
            target.write(data)
            await target.drain()
    if close:
        target.close()
