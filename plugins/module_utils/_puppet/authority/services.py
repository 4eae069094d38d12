# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find Puppet Server and PuppetDB on a host, and have them read their files anew."""

from __future__ import annotations

import glob
import os
import re
import time
from contextlib import suppress
from typing import TypedDict

from ..._node import programs
from ..._node.files import CONFIG_LIMIT, FileProblem, read_file
from ..._node.folders import RepairError

SERVER, PUPPETDB = "puppetserver", "puppetdb"
NO_UNIT = {
    SERVER: "This host has no systemd unit puppetserver.service. Set nodecert_puppet_server_reload_command.",
    PUPPETDB: "This host has no systemd unit puppetdb.service. Set nodecert_puppetdb_reload_command.",
}
# A server that is no CA has one of these among its services. The second is Puppet Enterprise's.
_WITHOUT_CA = re.compile(r"^\s*[^#\s]*(certificate-authority-disabled|reverse-proxy-ca)-service", re.MULTILINE)
_LOOPBACK = "127.0.0.1"
_LISTENING = "0A"


class ServiceConfig(TypedDict):
    """What a service's own configuration says. Puppet's settings give the paths that it leaves out."""

    name: str
    host: str
    ports: list[int]
    cert: str | None
    key: str | None
    bundle: str | None
    crl: str | None


def is_compiler(confdir: str) -> bool:
    return bool(_WITHOUT_CA.search(_read(confdir, SERVER, "services.d/*.cfg", "bootstrap.cfg")))


def server(confdir: str) -> ServiceConfig:
    return _configured(SERVER, _read(confdir, SERVER, "conf.d/*.conf"))


def puppetdb(confdir: str) -> ServiceConfig | None:
    """A PuppetDB that serves only plain HTTP has nothing to renew."""
    found = _configured(PUPPETDB, _read(confdir, PUPPETDB, "conf.d/*.ini", "conf.d/*.conf"))
    return found if found["ports"] and found["cert"] else None


def _read(confdir: str, name: str, *patterns: str) -> str:
    """The vendor's packages put a service's folder beside the agent's, and Debian puts the server's inside it."""
    texts = []
    for parent in (confdir, os.path.dirname(confdir)):
        for pattern in patterns:
            _require_open(os.path.join(parent, name), os.path.join(parent, name, os.path.dirname(pattern)))
            for path in sorted(glob.glob(os.path.join(glob.escape(parent), name, pattern))):
                texts.append(read_file(path, CONFIG_LIMIT).decode("utf-8-sig", "replace"))
    return "\n".join(texts)


def _require_open(*folders: str) -> None:
    """A closed folder would look empty, and its host like one without a service."""
    for folder in folders:
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            raise FileProblem("unreadable", f"{folder} may not be read by this login")


def _configured(name: str, text: str) -> ServiceConfig:
    """Jetty's settings have the same names, and nearly the same form, in HOCON and in INI."""
    text = re.sub(r"(^|\s)(#|//|;).*", "", text)

    def values(setting: str) -> list[str]:
        pattern = rf'(?<![\w-]){setting}"?\s*[:=][ \t]*(?:"([^"\n]+)"|([^\s,}}"]+))'
        return [quoted or bare for quoted, bare in re.findall(pattern, text)]

    def first(setting: str) -> str | None:
        return next(iter(values(setting)), None)

    host = (first("ssl-host") or _LOOPBACK).strip("[]")
    return {
        "name": name,
        "host": _LOOPBACK if host in ("0.0.0.0", "::") else host,
        "ports": [int(port) for port in values("ssl-port") if port.isdigit()],
        "cert": first("ssl-cert"),
        "key": first("ssl-key"),
        "bundle": first("ssl-ca-cert"),
        "crl": first("ssl-crl-path"),
    }


def unit_of(name: str) -> str | None:
    for unit in (name, f"pe-{name}"):
        if programs.run("systemctl", "cat", f"{unit}.service").succeeded:
            return unit
    return None


def reload(name: str, command: str | None, port: int, *, timeout: float, after_failure: bool = False) -> None:
    """Returns once the service has let go of its old files. It may still be starting."""
    before = _listeners(port)
    if not command:
        unit = unit_of(name)
        if not unit:
            raise RepairError(NO_UNIT[name])
        # PuppetDB 7.12 has been seen to die of the signal that reloads it.
        command = f"systemctl {'restart' if name == PUPPETDB else 'reload-or-restart'} {unit}"
        if after_failure:
            # systemd refuses to start a service that has just failed too often.
            command = f"systemctl reset-failed {unit}; systemctl restart {unit}"
    ended = programs.run_command(command, timeout=36 * timeout)
    if not ended.succeeded:
        raise RepairError(f"The command that reloads {name} {ended.summary.rstrip('.')}.")
    # A command that only sends a signal returns while the old listener still answers.
    deadline = time.monotonic() + 9 * timeout
    while before and _listeners(port) >= before:
        if time.monotonic() > deadline:
            raise RepairError(f"The command that reloads {name} has ended, but {name} did not reopen port {port}.")
        time.sleep(0.1)


def _listeners(port: int) -> set[str]:
    """The inodes of the sockets that listen on the port. A reload closes the socket, and opens another."""
    inodes = set()
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with suppress(FileProblem):
            for line in read_file(table, 64 * CONFIG_LIMIT).decode().splitlines()[1:]:
                fields = line.split()
                if fields[1].endswith(f":{port:04X}") and fields[3] == _LISTENING:
                    inodes.add(fields[9])
    return inodes
