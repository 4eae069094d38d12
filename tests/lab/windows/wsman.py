# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A WS-Man endpoint with basic authentication: as much of the remote shell protocol as pywinrm uses."""

from __future__ import annotations

import base64
import ssl
import subprocess
import threading
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from xml.etree import ElementTree

from ..ssh_access import PASSWORD, USER
from .machine import Machine

SHELL = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"
ENVELOPE = f"""<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"
 xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"
 xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:rsp="{SHELL}">
<s:Header><a:RelatesTo>{{request}}</a:RelatesTo></s:Header><s:Body>{{body}}</s:Body></s:Envelope>"""


@dataclass
class _Command:
    line: str
    stdin: bytes = b""


class WsMan:
    """Serves from a thread until stopped: HTTP, or HTTPS under a certificate of its own.

    `env` and `wrapper` are those of Machine.
    """

    def __init__(
        self,
        folder: Path,
        *,
        https: bool = False,
        port: int = 0,
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str | Path] = (),
    ) -> None:
        self.machine = Machine(folder, env=env, wrapper=wrapper)
        self.passwords: list[str] = []
        self.commands: list[str] = []
        self.open_shells = 0
        self.challenges = ['Basic realm="WSMAN"']
        self.certificate = folder / "endpoint.pem" if https else None
        self._pending: dict[str, _Command] = {}
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.endpoint = self
        if self.certificate:
            self._server.socket = _self_signed(self.certificate).wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def variables(self, *, password: str = PASSWORD) -> dict[str, Any]:
        trust = {"ansible_winrm_ca_trust_path": str(self.certificate)} if self.certificate else {}
        return {
            "ansible_connection": "winrm",
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": USER,
            "ansible_password": password,
            "ansible_winrm_scheme": "https" if self.certificate else "http",
            "ansible_winrm_transport": "basic",
            # Windows answers a long wait with a fault that means "ask again". This endpoint just takes its time.
            "ansible_winrm_operation_timeout_sec": 600,
            "ansible_winrm_read_timeout_sec": 610,
            **trust,
        }

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def admits(self, authorization: str) -> bool:
        if not authorization.startswith("Basic "):
            return False
        user, dummy, password = base64.b64decode(authorization.removeprefix("Basic ")).decode().partition(":")
        self.passwords.append(password)
        return (user, password) == (USER, PASSWORD)

    def answer(self, request: ElementTree.Element) -> str:
        def text(name: str) -> str:
            return request.findtext(f".//{{*}}{name}") or ""

        named = request.find(".//*[@CommandId]")
        command_id = str(uuid.uuid4()) if named is None else named.attrib["CommandId"]
        body = ""
        match text("Action").rpartition("/")[2]:
            case "Create":
                self.open_shells += 1
                body = f'<w:Selector Name="ShellId">{uuid.uuid4()}</w:Selector>'
            case "Delete":
                self.open_shells -= 1
            case "Command":
                self.commands.append(f"{text('Command')} {text('Arguments')}".strip())
                self._pending[command_id] = _Command(self.commands[-1])
                body = f"<rsp:CommandResponse><rsp:CommandId>{command_id}</rsp:CommandId></rsp:CommandResponse>"
            case "Send":
                self._pending[command_id].stdin += base64.b64decode(text("Stream"))
            case "Receive":
                body = self._run(command_id)
        return ENVELOPE.format(request=text("MessageID"), body=body)

    def _run(self, command_id: str) -> str:
        command = self._pending.pop(command_id)
        ended = subprocess.run(
            self.machine.argv(command.line, shell="cmd"),
            input=command.stdin,
            capture_output=True,
            env=self.machine.env,
            cwd=self.machine.home,
            check=False,
        )
        streams = "".join(
            f'<rsp:Stream Name="{name}" CommandId="{command_id}">{base64.b64encode(data).decode()}</rsp:Stream>'
            for name, data in (("stdout", ended.stdout), ("stderr", ended.stderr))
        )
        return (
            f"<rsp:ReceiveResponse>{streams}"
            f'<rsp:CommandState CommandId="{command_id}" State="{SHELL}/CommandState/Done">'
            f"<rsp:ExitCode>{ended.returncode}</rsp:ExitCode></rsp:CommandState></rsp:ReceiveResponse>"
        )


class _Server(ThreadingHTTPServer):
    endpoint: WsMan


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: _Server

    def do_POST(self) -> None:
        request = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != "/wsman":
            self._reply(HTTPStatus.NOT_FOUND)
        elif not self.server.endpoint.admits(self.headers.get("Authorization", "")):
            self._reply(HTTPStatus.UNAUTHORIZED)
        else:
            self._reply(HTTPStatus.OK, self.server.endpoint.answer(ElementTree.fromstring(request)).encode())

    def log_message(self, *arguments: object) -> None:
        """Keep requests out of the test's output."""

    def _reply(self, status: HTTPStatus, body: bytes = b"") -> None:
        self.send_response(status)
        if status == HTTPStatus.UNAUTHORIZED:
            for challenge in self.server.endpoint.challenges:
                self.send_header("WWW-Authenticate", challenge)
        self.send_header("Content-Type", "application/soap+xml;charset=UTF-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _self_signed(certificate: Path) -> ssl.SSLContext:
    key = certificate.with_suffix(".key")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=wsman"
    subprocess.run(
        ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context
