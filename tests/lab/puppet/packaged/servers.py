# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Puppet Server 8 and the Ruby master of Puppet 5, as packaged but for their name, address and key length."""

from __future__ import annotations

import http.client
import json
import shutil
import signal
import ssl
from pathlib import Path
from typing import Any, Self

from cryptography import x509

from ...processes import Daemon, LabError, listens
from .. import pki
from ..authority import ADMIN_NAME, Authority
from ..server import QUICK_START
from .machine import PUPPET_5, PUPPET_8, Machine, Release

CONFIG = "/etc/puppet/puppetserver"
STARTS = "/var/lib/puppet/starts"
# The packaged auth.conf allows these to nobody. A rule for this path also covers certificate_statuses.
ADMIN_RULE = f"path /puppet-ca/v1/certificate_status\nauth yes\nallow {ADMIN_NAME}, localhost\n\n"


class PackagedServer(Authority):
    """A context manager."""

    release: Release
    packaged_cadir: str

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.machine = Machine(self.release, folder, hostname="localhost")
        self.cadir.symlink_to(self.machine.outside(self.packaged_cadir))
        config = self.machine.outside("/etc/puppet/puppet.conf")
        own = f"certname = localhost\nserver = localhost\n{self.release.port_setting} = {self.port}\nkeylength = 2048\n"
        config.write_text(f"[main]\n{own}{config.read_text()}")
        self.machine.outside("/etc/puppet/code/environments/production").mkdir(parents=True, exist_ok=True)
        self._daemon: Daemon

    def __enter__(self) -> Self:
        self._daemon = Daemon([self.machine.enter, *self.prepare()], log=self.folder / "server.log")
        try:
            self._daemon.await_ready(self._is_ready, what=f"The server of {self.release.name}", timeout=600)
            self._create_admin()
        except BaseException:
            self._daemon.kill()
            raise
        return self

    def __exit__(self, *details: object) -> None:
        self._daemon.kill()

    def prepare(self) -> list[str]:
        """Set the server up, and return its command."""
        raise NotImplementedError

    def _is_ready(self) -> bool:
        raise NotImplementedError


class Server8(PackagedServer):
    release = PUPPET_8
    packaged_cadir = f"{CONFIG}/ca"
    _options: dict[str, bool]

    def configure(self, **options: bool) -> None:
        """Run with these options in ca.conf, such as enable_infra_crl, and the packaged ones otherwise."""
        if options == self._options:
            return
        self._options = options
        lines = "".join(f"{name.replace('_', '-')}: {json.dumps(value)}\n" for name, value in options.items())
        packaged = (self.machine.root / f".{CONFIG}/conf.d/ca.conf").read_text()
        self.machine.outside(f"{CONFIG}/conf.d/ca.conf").write_text(
            f"{packaged}\ncertificate-authority: {{\n{lines}}}\n"
        )
        self.machine.outside(STARTS).write_text("0")
        self._daemon.process.send_signal(signal.SIGHUP)
        self._daemon.await_ready(self._is_ready, what="Puppet Server's reload", timeout=600)

    def prepare(self) -> list[str]:
        self._options = {}
        self._edit("conf.d/webserver.conf", "ssl-host: 0.0.0.0", "ssl-host: 127.0.0.1")
        self._edit("conf.d/webserver.conf", "ssl-port: 8140", f"ssl-port: {self.port}")
        # This service calls the vendor.
        self._edit("services.d/bootstrap.cfg", "puppetlabs.services.analytics", "#")
        self._edit(
            "conf.d/puppetserver.conf", "jruby-puppet: {", "jruby-puppet: {\nmax-active-instances: 1\ncompile-mode: off"
        )
        # The packages' scripts make this link.
        clojure = self.machine.root / "usr/share/java/clojure.jar"
        if not clojure.is_symlink():
            clojure.symlink_to("clojure-1.12.jar")
        self.machine.run("puppetserver", "ca", "setup")
        self.machine.outside(STARTS).write_text("0")
        java = next(self.machine.root.glob("usr/lib/jvm/java-21-*/bin/java")).relative_to(self.machine.root)
        return [
            *(f"/{java}", *QUICK_START, "-Djruby.lib=/usr/share/jruby/lib", "-Dlogappender=STDOUT"),
            *("-jar", "/usr/share/puppetserver/puppetserver.jar", "--restart-file", STARTS),
            *("--config", f"{CONFIG}/conf.d", "--bootstrap-config", f"{CONFIG}/services.d"),
        ]

    def _is_ready(self) -> bool:
        return self.machine.outside(STARTS).read_text().startswith("1")

    def _edit(self, name: str, old: str, new: str) -> None:
        path = self.machine.outside(f"{CONFIG}/{name}")
        if old not in path.read_text():
            raise LabError(f"The packaged {name} no longer has {old!r}.")
        path.write_text(path.read_text().replace(old, new))


class Master5(PackagedServer):
    """It has a one-tier CA, and enforces only the CRL that it started with."""

    release = PUPPET_5
    packaged_cadir = "/var/lib/puppet/ssl/ca"

    def submit(self, name: str, request: x509.CertificateSigningRequest) -> None:
        # On Ruby 2.7 the master stores a request and then fails to write its answer.
        self.call("PUT", f"certificate_request/{name}", pki.pem(request))
        if self.request(name) != request:
            raise LabError(f"The master did not store the request for {name}.")

    def call(self, method: str, path: str, body: bytes | dict[str, Any] | None = None) -> tuple[int, bytes]:
        if method != "DELETE":
            status, answer = super().call(method, f"{path}?environment=production", body)
        else:
            status, answer = self._delete(path)
        # Puppet Server answers a change of status with 204.
        is_change = method != "GET" and path.startswith("certificate_status/")
        return (204 if is_change and status == 200 else status), answer

    def _delete(self, path: str) -> tuple[int, bytes]:
        context = ssl.create_default_context(cafile=self.bundle_file)
        context.load_cert_chain(self.admin_cert_file, self.admin_key_file)
        connection = http.client.HTTPSConnection("localhost", self.port, context=context, timeout=120)
        try:
            headers = {"Content-Type": "application/x-www-form-urlencoded"}
            connection.request("DELETE", f"/puppet-ca/v1/{path}", "environment=production", headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def prepare(self) -> list[str]:
        rules = self.machine.outside("/etc/puppet/auth.conf")
        rules.write_text(ADMIN_RULE + rules.read_text())
        shutil.chown(self.machine.outside("/var/lib/puppet"), "puppet", "puppet")
        return ["/usr/bin/puppet", "master", "--no-daemonize", "--verbose", "--bindaddress=127.0.0.1"]

    def _is_ready(self) -> bool:
        return listens(self.port)
