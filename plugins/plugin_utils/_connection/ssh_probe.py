# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Try each stage of a connection to a host's SSH server, and note what works."""

from __future__ import annotations

import contextlib
import logging
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from .check import Obstacle
from .host_keys import HostKey, KnownHosts
from .quoting import quotable
from .shells import POSIX, SHELL_PROBE, shell_that_answered
from .ssh_login import Credentials
from .ssh_route import Route

try:
    import paramiko
except ImportError:
    HAS_PARAMIKO = False
else:
    HAS_PARAMIKO = True
    DROPPED = (paramiko.SSHException, paramiko.SFTPError, EOFError, OSError)

ECHO = "echo still-there"
MAX_ANSWER = 65536
# A session may last this many connection timeouts, since PowerShell can be slow to start.
TIMEOUTS_PER_SESSION = 6
# The exit status of a program follows the end of its output.
EXIT_STATUS_WAIT = 2

# paramiko's thread would print a traceback for each dropped connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


@dataclass
class Stages:
    """None marks a stage that was not reached."""

    host: str | None = None
    port: int | None = None
    user: str | None = None
    proxied: bool | None = None
    port_open: bool | None = None
    banner: str | None = None
    host_key: dict[str, str] | None = None
    login: str | None = None
    shell: str | None = None
    second_session: bool | None = None
    compression: bool | None = None
    file_transfer: str | None = None


@dataclass(frozen=True)
class SftpFailure:
    # Whether the server took the request, which it does for any subsystem that sshd_config names.
    is_enabled: bool
    # This is None unless what the server started has ended.
    exit_status: int | None = None


class SshProbe:
    def __init__(self, route: Route, credentials: Credentials) -> None:
        self.has_posix_shell_on_windows = False
        self.profile_output = ""
        self.sftp_failure: SftpFailure | None = None
        self.stages = Stages(
            host=route.host,
            port=route.port,
            user=route.user,
            proxied=route.proxied,
        )
        self._route = route
        self._known_hosts = KnownHosts(route)
        self._credentials = credentials
        self._accepted_key: HostKey | None = None

    def run(self) -> None:
        """Fill in the stages, and raise the first Obstacle.

        Each stage at which a server may hang up has a login of its own.
        """
        with self._login() as transport:
            self._probe_shell(transport)
        self.stages.file_transfer = self._file_transfer()
        with self._login(compress=True) as transport:
            self.stages.compression = self._execute(transport, ECHO) is not None

    def _probe_shell(self, transport: paramiko.Transport) -> None:
        answer = self._execute(transport, f"{SHELL_PROBE} sh=$OS")
        if answer is None:
            raise Obstacle("login_dropped", "The server accepted the login, then ran no command.")
        echo = self._execute(transport, ECHO)
        # csh rejects the first command, and nologin rejects both.
        if b"cmd=" not in answer and b"still-there" not in (echo or b""):
            message = f"The login's shell runs no command. It said: {quotable(answer)}"
            raise Obstacle("shell_unusable", message)

        self.stages.shell = shell_that_answered(answer)
        self.stages.second_session = echo is not None
        self.has_posix_shell_on_windows = b"sh=Windows_NT" in answer and self.stages.shell == POSIX
        # Whatever comes besides a command's own output is from the shell's profile.
        output = echo or answer.partition(b"cmd=")[0]
        self.profile_output = quotable(output.replace(b"still-there", b""), limit=100)

    def _file_transfer(self) -> str:
        """Return the first protocol that the server starts. No file is written."""
        self.sftp_failure = self._try_sftp()
        if not self.sftp_failure:
            return "sftp"
        with self._login() as transport, contextlib.suppress(*DROPPED), self._session(transport) as channel:
            channel.exec_command("scp -t .")
            if channel.recv(1) == b"\0":
                return "scp"
        return "none"

    def _try_sftp(self) -> SftpFailure | None:
        with self._login() as transport, contextlib.suppress(*DROPPED), self._session(transport) as channel:
            channel.invoke_subsystem("sftp")
            try:
                paramiko.SFTPClient(channel).normalize(".")
            except DROPPED:
                channel.status_event.wait(EXIT_STATUS_WAIT)
                return SftpFailure(True, channel.exit_status if channel.exit_status >= 0 else None)
            return None
        return SftpFailure(False)

    def _execute(self, transport: paramiko.Transport, command: str) -> bytes | None:
        """Return the command's output, or None if the session did not last until its end."""
        with contextlib.suppress(*DROPPED), self._session(transport) as channel:
            channel.set_combine_stderr(True)
            channel.exec_command(command)
            output = channel.makefile("rb").read(MAX_ANSWER)
            if output or channel.recv_exit_status() >= 0:
                return output
        return None

    @contextlib.contextmanager
    def _session(self, transport: paramiko.Transport) -> Iterator[paramiko.Channel]:
        # Several of paramiko's waits have no limit of their own, but all end with the transport.
        watchdog = threading.Timer(TIMEOUTS_PER_SESSION * self._route.timeout, transport.close)
        watchdog.start()
        try:
            with transport.open_session() as channel:
                yield channel
        finally:
            watchdog.cancel()

    @contextlib.contextmanager
    def _login(self, *, compress: bool = False) -> Iterator[paramiko.Transport]:
        with self._dial() as sock, contextlib.closing(paramiko.Transport(sock)) as transport:
            transport.use_compression(compress)
            self._exchange_keys(transport)
            self._verify(transport.get_remote_server_key())
            try:
                self.stages.login = self._credentials.log_in(transport)
            except Obstacle as obstacle:
                # A server that cannot compress may accept the login, and hang up before we read so.
                if not compress or transport.is_active():
                    is_refused = obstacle.code == "login_refused"
                    self.stages.login = "refused" if is_refused else None
                    raise
            yield transport

    def _exchange_keys(self, transport: paramiko.Transport) -> None:
        options = transport.get_security_options()
        # As ssh does, ask first for a type of key that known_hosts has for this host.
        known = self._known_hosts.algorithms
        key_types = sorted(options.key_types, key=lambda name: _key_algorithm(name) not in known)
        options.key_types = key_types
        transport.banner_timeout = self._route.timeout
        try:
            transport.start_client(timeout=2 * self._route.timeout)
            transport.get_remote_server_key()
        except DROPPED as error:
            if not transport.remote_version:
                where = f"Port {self._route.port} of {self._route.host}"
                raise Obstacle("not_ssh", f"{where} is open, but sends no SSH banner.") from error
            message = f"The key exchange failed: {quotable(error)}"
            raise Obstacle("key_exchange_failed", message) from error
        finally:
            if transport.remote_version:
                self.stages.port_open = True
                self.stages.banner = quotable(transport.remote_version)

    def _verify(self, key: paramiko.PKey) -> None:
        offered = HostKey(key.get_name(), key.get_base64(), key.fingerprint)
        if offered == self._accepted_key:
            return
        status = self._known_hosts.status(offered)
        self.stages.host_key = {
            "type": offered.algorithm,
            "fingerprint": offered.fingerprint,
            "status": status,
        }
        has_password = bool(self._credentials.password)
        obstacle = self._known_hosts.obstacle(offered, status, has_password=has_password)
        if obstacle:
            raise obstacle
        self._accepted_key = offered

    @contextlib.contextmanager
    def _dial(self) -> Iterator[socket.socket]:
        # Behind a proxy, only a banner shows that the port is open.
        direct = not self._route.proxied
        if direct:
            self.stages.port_open = False
        with self._route.dial() as sock:
            if direct:
                self.stages.port_open = True
            yield sock


def _key_algorithm(signature_algorithm: str) -> str:
    return "ssh-rsa" if signature_algorithm.startswith("rsa-") else signature_algorithm
