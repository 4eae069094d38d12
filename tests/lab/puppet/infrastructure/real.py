# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hosts with the real Puppet Server 7 or 8, or the real PuppetDB. None is started yet."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...processes import free_port
from ..authority import Authority
from ..packaged.machine import Machine, Release
from ..packaged.servers import CONFIG, Server8
from ..server import QUICK_START, PuppetServer
from .host import Host
from .stand_ins import NO_CA, SERVER_NAMES

PUPPETDB = Release("puppetdb")
_POSTGRES = "/usr/lib/postgresql/15/bin"


def server7(scratch: Path, name: str = "ca", **options: Any) -> Host:
    """The options are those of PuppetServer."""
    server = PuppetServer(scratch / name, **options)
    host = Host(name, server.folder, server, certname="localhost")
    host.add_unit("puppetserver", _counting_last(server.prepare()))
    return host


def server8(scratch: Path, name: str = "ca") -> Host:
    server = Server8(scratch / name)
    host = Host(name, server.folder, server, certname="localhost", machine=server.machine)
    host.add_unit("puppetserver", _counting_last(server.prepare()))
    return host


def compiler8(scratch: Path, name: str, ca: Authority) -> Host:
    """As on many real compilers, the package's set-up has left a CA of its own there, which is not in use."""
    server = Server8(scratch / name)
    host = Host(name, server.folder, ca, certname=name, machine=server.machine)
    host.port = server.port
    host.add_unit("puppetserver", _counting_last(server.prepare()))
    server.machine.outside(f"{CONFIG}/services.d/ca.cfg").write_text(NO_CA)
    _point_agent_at(ca, host, server.machine)
    host.enrol(alt_names=SERVER_NAMES, facts={"pp_role": "compiler"})
    return host


def puppetdb(scratch: Path, name: str, ca: Authority) -> Host:
    """Its database runs from the start."""
    (scratch / name).mkdir()
    machine = Machine(PUPPETDB, scratch / name, hostname="localhost")
    host = Host(name, machine.folder, ca, certname=name, machine=machine)
    host.port, database_port = free_port(), free_port()
    _point_agent_at(ca, host, machine)
    # This is what `puppetdb ssl-setup` leaves.
    config, ssl = machine.root / "etc/puppetdb", "/etc/puppetdb/ssl"
    copied = {"public.pem": host.cert_file, "private.pem": host.key_file, "ca.pem": host.bundle_file}
    host.copies = {config / "ssl" / file: original for file, original in copied.items()}
    host.enrol(alt_names=["localhost"])
    (config / "conf.d/jetty.ini").write_text(
        f"[jetty]\nssl-host = 127.0.0.1\nssl-port = {host.port}\n"
        f"ssl-key = {ssl}/private.pem\nssl-cert = {ssl}/public.pem\nssl-ca-cert = {ssl}/ca.pem\n"
    )
    (config / "conf.d/database.ini").write_text(
        f"[database]\nsubname = //127.0.0.1:{database_port}/postgres\nusername = nobody\npassword = unused\n"
        "[puppetdb]\ndisable-update-checking = true\n"
    )
    for folder in ("var/lib/puppetdb", "var/log/puppetdb"):
        (machine.root / folder).mkdir(parents=True, exist_ok=True)
    # The packages' scripts make this link.
    clojure = machine.root / "usr/share/java/clojure.jar"
    if not clojure.is_symlink():
        clojure.symlink_to("clojure-1.11.jar")
    _start_database(host, machine, database_port)
    java = next(machine.root.glob("usr/lib/jvm/java-17-*/bin/java")).relative_to(machine.root)
    host.add_unit(
        "puppetdb",
        [
            *(f"/{java}", *QUICK_START, "-cp", "/usr/share/puppetdb/puppetdb.jar", "clojure.main"),
            *("-m", "puppetlabs.puppetdb.core", "services", "--config", "/etc/puppetdb/conf.d"),
            *("--bootstrap-config", "/etc/puppetdb/bootstrap.cfg", "--restart-file"),
        ],
    )
    return host


def _start_database(host: Host, machine: Machine, port: int) -> None:
    as_nobody = ("chroot", "--userspec=nobody:nogroup", "/")
    machine.run(*as_nobody, f"{_POSTGRES}/initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "/tmp/database")
    options = f"-p {port} -h 127.0.0.1 -k /tmp -F"
    prepare = f'{_POSTGRES}/psql -h 127.0.0.1 -p {port} -U nobody -c "create extension pg_trgm" postgres'
    serve = f"{' '.join(as_nobody)} {_POSTGRES}/postgres -D /tmp/database {options}"
    host.add_unit("postgresql", ["sh", "-c", f'(until {prepare}; do sleep 0.5; done; echo 1 >"$0") & exec {serve}'])
    host.systemctl("start", "postgresql")


def _point_agent_at(ca: Authority, host: Host, machine: Machine) -> None:
    machine.outside("/etc/puppet/puppet.conf").write_text(
        f"[main]\ncertname = {host.certname}\nserver = localhost\nserverport = {ca.port}\n"
    )


def _counting_last(argv: Sequence[str]) -> list[str]:
    position = argv.index("--restart-file")
    return [*argv[:position], *argv[position + 2 :], "--restart-file"]
