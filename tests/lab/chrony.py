# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A real chronyd that never touches the clock (-x) and knows no server beyond loopback."""

from __future__ import annotations

import shlex
import shutil
import socketserver
import struct
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import Any, Self

from .processes import Daemon, LabError, free_port, require_sandbox, wait_until
from .puppet.clock import Clock

_SECONDS_FROM_1900 = 2208988800
# With -x, chronyd refuses to step. The lab's clock takes the correction that chronyd has measured.
STEP_LAB_CLOCK = """if [ "$*" = makestep ]; then
    IFS=,
    set -- $({chronyc} -n -c tracking)
    read -r offset <{clock}
    printf '%+d\\n' $((offset + ${{5%.*}})) >{clock}
    exit
fi
"""


class Chrony:
    """A context manager. With a source it is a client, which measures its clock as `slow_by` seconds behind."""

    def __init__(self, *, source_port: int | None = None, slow_by: float = 0) -> None:
        self.port = free_port()
        self._source_port, self._slow_by = source_port, slow_by

    def __enter__(self) -> Self:
        # The path of a socket must be short.
        self._folder = Path(tempfile.mkdtemp(prefix="chrony-"))
        self._chronyc = [_program("chronyc"), "-h", f"{self._folder}/socket"]
        server = [f"port {self.port}", "bindaddress 127.0.0.1", "allow 127.0.0.1", "local stratum 8"]
        client = ["port 0", f"server 127.0.0.1 port {self._source_port} minpoll -3 maxpoll -3 offset {self._slow_by}"]
        own = ["cmdport 0", f"bindcmdaddress {self._folder}/socket", f"pidfile {self._folder}/pid"]
        directives = own + (client if self._source_port else server)
        self._daemon = Daemon(
            [_program("chronyd"), "-x", "-d", "-4", "-u", "root", *directives], log=self._folder / "log"
        )
        self._daemon.await_ready(lambda: "Leap status" in self.ask("tracking"), what="chronyd")
        return self

    def __exit__(self, *details: object) -> None:
        self._daemon.stop()
        shutil.rmtree(self._folder)

    def ask(self, *command: str) -> str:
        return subprocess.run([*self._chronyc, "-n", *command], capture_output=True, text=True, check=False).stdout

    def await_sync(self) -> None:
        wait_until(lambda: "Normal" in self.ask("tracking"), what="chronyd to synchronise")

    def install_chronyc(self, folder: Path, *, clock: Clock | None = None) -> None:
        """Put a chronyc for this daemon in a folder of a node's PATH."""
        chronyc = shlex.join(self._chronyc)
        step = STEP_LAB_CLOCK.format(chronyc=chronyc, clock=shlex.quote(str(clock.file))) if clock else ""
        (folder / "chronyc").write_text(f'#!/bin/sh\n{step}exec {chronyc} "$@"\n')
        (folder / "chronyc").chmod(0o755)


class TimeServer(socketserver.UDPServer):
    """An NTP server that is `ahead_by` seconds fast, and gives its own error as `error`. A context manager."""

    allow_reuse_address = True

    def __init__(self, address: str = "127.0.0.1", port: int = 123, *, ahead_by: float = 0, error: int = 0) -> None:
        require_sandbox()
        super().__init__((address, port), socketserver.BaseRequestHandler)
        self.address, self.port = address, self.server_address[1]
        self._ahead_by, self._error = ahead_by, error
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, request: Any, client_address: Any) -> None:
        question, channel = request
        now = int((time.time() + self._ahead_by + _SECONDS_FROM_1900) * 2**32) % 2**64
        head = struct.pack("!BBBbII4s", question[0] & 0x38 | 4, 1, question[2], -20, 0, self._error << 16, b"GPS")
        channel.sendto(head + struct.pack("!Q8sQQ", now - 2**32, question[40:48], now, now), client_address)

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()


class DomainController(TimeServer):
    """It gives its own error as 10 s, as Windows does by default."""

    def __init__(self, address: str = "127.0.0.1", port: int = 0) -> None:
        super().__init__(address, port, error=10)


def _program(name: str) -> str:
    path = shutil.which(name)
    if not path:
        raise LabError(f"The lab needs {name} on PATH.")
    return path
