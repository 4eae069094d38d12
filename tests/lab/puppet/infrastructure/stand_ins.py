# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Hosts whose files are a CA's, a compiler's or PuppetDB's, and whose service is a stand-in that starts at once.

Run as a program, this is that service. Like the real ones, it reads its certificate and bundle only when it starts or
gets SIGHUP, and then opens its port anew.
"""

from __future__ import annotations

import json
import signal
import ssl
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from ...processes import free_port
from .. import pki
from ..authority import Authority
from ..stand_in import StandInCa
from .host import Host

SERVER_NAMES = ("localhost", "puppet", "puppet.example.com")
NO_CA = "puppetlabs.services.ca.certificate-authority-disabled-service/certificate-authority-disabled-service\n"
_TESTS = Path(__file__).parents[3]


def ca_host(scratch: Path, name: str, chain: Sequence[pki.Issuer] | None = None) -> Host:
    ca = StandInCa(scratch / name, chain=chain, server_name="retired")
    for link, file in zip(ca.chain, ("ca_key.pem", "root_key.pem"), strict=False):
        (ca.cadir / file).write_bytes(pki.pem(link.key))
    (ca.cadir / "infra_crl.pem").write_bytes(ca.crl_file.read_bytes())
    (ca.cadir / "serial").write_text("002")
    (ca.cadir / "inventory.txt").write_text("")
    host = _host(name, ca.folder, ca, certname="localhost")
    host.enrol(alt_names=SERVER_NAMES, facts={"pp_cli_auth": "true"})
    _add_service(host, "puppetserver", host.cert_file, host.key_file, host.bundle_file)
    return host


def compiler(scratch: Path, name: str, ca: Authority) -> Host:
    host = _host(name, scratch / name, ca, certname=name)
    host.port = free_port()
    host.enrol(alt_names=SERVER_NAMES, facts={"pp_role": "compiler"})
    _write(host.folder / "etc/puppetserver/services.d/ca.cfg", NO_CA)
    _write(host.folder / "etc/puppetserver/conf.d/webserver.conf", f"webserver: {{\n  ssl-port: {host.port}\n}}\n")
    _add_service(host, "puppetserver", host.cert_file, host.key_file, host.bundle_file)
    return host


def puppetdb(scratch: Path, name: str, ca: Authority) -> Host:
    host = _host(name, scratch / name, ca, certname=name)
    host.port = free_port()
    cert, key, bundle = (host.folder / "puppetdb/ssl" / file for file in ("public.pem", "private.pem", "ca.pem"))
    host.copies = {cert: host.cert_file, key: host.key_file, bundle: host.bundle_file}
    host.enrol()
    settings = f"ssl-port = {host.port}\nssl-key = {key}\nssl-cert = {cert}\nssl-ca-cert = {bundle}\n"
    _write(host.folder / "puppetdb/conf.d/jetty.ini", f"[jetty]\n{settings}")
    _add_service(host, "puppetdb", cert, key, bundle)
    return host


def _host(name: str, folder: Path, ca: Authority, *, certname: str) -> Host:
    settings = {"certname": certname, "server": "localhost", "serverport": ca.port, "cadir": folder / "ca"}
    settings.update({"ssldir": folder / "ssl", "vardir": folder / "var", "publicdir": folder / "var"})
    _write(folder / "etc/puppet.conf", "[main]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items()))
    return Host(name, folder, ca, certname=certname)


def _add_service(host: Host, unit: str, *files: Path) -> None:
    options = json.dumps({"ca": str(host.ca.folder), "port": host.port, "files": list(map(str, files))})
    host.add_unit(unit, ["env", f"PYTHONPATH={_TESTS}", "NODECERT_SANDBOX=1", sys.executable, "-m", __name__, options])


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


class _Service(StandInCa):
    def __init__(self, ca: str, port: int, files: Sequence[str]) -> None:  # pylint: disable=super-init-not-called
        Authority.__init__(self, Path(ca), port=port)  # pylint: disable=non-parent-init-called
        self.autosign, self.clock_offset, self.calls = False, 0, []
        self.intercept = lambda call: None
        self._lock = threading.Lock()
        cert, key, bundle = files
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.maximum_version = ssl.TLSVersion.TLSv1_2
        self._context.load_cert_chain(cert, key)
        self._context.load_verify_locations(bundle)
        self._context.verify_mode = ssl.CERT_OPTIONAL

    def tls_context(self) -> ssl.SSLContext:
        return self._context


def _serve(options: str, starts: str) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    while True:
        with _Service(**json.loads(options)):
            Path(starts).write_text("1")
            signal.sigwait([signal.SIGHUP])


if __name__ == "__main__":
    _serve(*sys.argv[1:])
