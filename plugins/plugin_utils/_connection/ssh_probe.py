# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Walk the way to a host's SSH server, and note what works."""

from __future__ import annotations

import contextlib
import logging
import socket
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from .causes import Obstacle
from .host_keys import HostKey, KnownHosts
from .quoting import quotable
from .shells import POSIX, QUESTION, shell_that_answered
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
# PowerShell can take much longer to start than a port takes to answer.
SHELL_PATIENCE = 6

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


class SshProbe:
    def __init__(self, route: Route, credentials: Credentials) -> None:
        self.has_posix_shell_on_windows = False
        # What the shell prints by itself.
        self.greeting = ""
        self.stages = Stages(host=route.host, port=route.port, user=route.user, proxied=route.proxied)
        self._route = route
        self._known_hosts = KnownHosts(route)
        self._credentials = credentials
        self._accepted_key: HostKey | None = None

    def walk(self) -> None:
        """Fill in the stages, up to the first Obstacle. Each stage that a server may drop has a login of its own."""
        with self._login() as transport:
            answer = self._run(transport, f"{QUESTION} sh=$OS")
            if answer is None:
                raise Obstacle("login_dropped", "The server accepted the login, then ran no command.")
            echo = self._run(transport, ECHO)
            # csh rejects the question, and nologin both commands.
            if b"cmd=" not in answer and b"still-there" not in (echo or b""):
                raise Obstacle("shell_unusable", f"The login's shell runs no command. It said: {quotable(answer)}")
            self.stages.shell = shell_that_answered(answer)
            self.stages.second_session = echo is not None
            self.has_posix_shell_on_windows = b"sh=Windows_NT" in answer and self.stages.shell == POSIX
            self.greeting = quotable((echo or answer.partition(b"cmd=")[0]).replace(b"still-there", b""), limit=100)
        self.stages.file_transfer = self._file_transfer()
        with self._login(compress=True) as transport:
            self.stages.compression = self._run(transport, ECHO) is not None

    def _file_transfer(self) -> str:
        """Start each protocol, and write nothing."""
        with self._login() as transport, contextlib.suppress(*DROPPED), self._session(transport) as channel:
            channel.invoke_subsystem("sftp")
            paramiko.SFTPClient(channel).normalize(".")
            return "sftp"
        with self._login() as transport, contextlib.suppress(*DROPPED), self._session(transport) as channel:
            channel.exec_command("scp -t .")
            if channel.recv(1) == b"\0":
                return "scp"
        return "none"

    def _run(self, transport: paramiko.Transport, command: str) -> bytes | None:
        """The command's output, or None if the session did not last until its end."""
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
        watchdog = threading.Timer(SHELL_PATIENCE * self._route.timeout, transport.close)
        watchdog.start()
        try:
            with transport.open_session() as channel:
                yield channel
        finally:
            watchdog.cancel()

    @contextlib.contextmanager
    def _login(self, *, compress: bool = False) -> Iterator[paramiko.Transport]:
        with self._dial() as line, contextlib.closing(paramiko.Transport(line)) as transport:
            transport.use_compression(compress)
            self._exchange_keys(transport)
            self._verify(transport.get_remote_server_key())
            try:
                self.stages.login = self._credentials.log_in(transport)
            except Obstacle as obstacle:
                # A server that chokes on compression can hang up before its word of acceptance is read.
                if not compress or transport.is_active():
                    self.stages.login = "refused" if obstacle.code == "login_refused" else None
                    raise
            yield transport

    def _exchange_keys(self, transport: paramiko.Transport) -> None:
        options = transport.get_security_options()
        known = self._known_hosts.algorithms
        options.key_types = sorted(options.key_types, key=lambda name: _key_algorithm(name) not in known)
        transport.banner_timeout = self._route.timeout
        try:
            transport.start_client(timeout=2 * self._route.timeout)
            transport.get_remote_server_key()
        except DROPPED as error:
            if not transport.remote_version:
                where = f"Port {self._route.port} of {self._route.host}"
                raise Obstacle("not_ssh", f"{where} is open, but sends no SSH banner.") from error
            raise Obstacle("key_exchange_failed", f"The key exchange failed: {quotable(error)}") from error
        finally:
            if transport.remote_version:
                self.stages.port_open, self.stages.banner = True, quotable(transport.remote_version)

    def _verify(self, key: paramiko.PKey) -> None:
        offered = HostKey(key.get_name(), key.get_base64(), key.fingerprint)
        if offered == self._accepted_key:
            return
        status = self._known_hosts.status(offered)
        self.stages.host_key = {"type": offered.algorithm, "fingerprint": offered.fingerprint, "status": status}
        if obstacle := self._known_hosts.obstacle(offered, status, has_password=bool(self._credentials.password)):
            raise obstacle
        self._accepted_key = offered

    @contextlib.contextmanager
    def _dial(self) -> Iterator[socket.socket]:
        # Behind a proxy, only a banner shows that the port is open.
        direct = not self._route.proxied
        if direct:
            self.stages.port_open = False
        with self._route.dial() as line:
            if direct:
                self.stages.port_open = True
            yield line


def _key_algorithm(signature_algorithm: str) -> str:
    return "ssh-rsa" if signature_algorithm.startswith("rsa-") else signature_algorithm
