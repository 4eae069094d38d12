# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Debian's Puppet Server, wholly inside one scratch folder."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from ..processes import Daemon, LabError
from .authority import Authority

PACKAGED = Path("/etc/puppet/puppetserver")
UNUSED_SERVICES = "analytics-service|metrics-webservice"
CATALOG_SERVICES = "master-service|request-handler|puppet-admin|versioned-code|jruby-metrics"
QUICK_START = (
    *("-Xms768m", "-Xmx768m", "-Xmn384m", "-XX:MetaspaceSize=256m", "-XX:+UseSerialGC", "-XX:+UseTransparentHugePages"),
    *("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Dclojure.spec.skip-macros=true"),
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"),
)
# Only with Java's second compiler is the server as quick as a user's.
AS_PACKAGED = ("-Xms1g", "-Xmx1g")
LOGGING = """<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d %p %m%n</pattern></encoder>
  </appender>
  <root level="info"><appender-ref ref="console"/></root>
</configuration>
"""


class PuppetServer(Authority):
    """A context manager. Started again, it keeps its CA and port, and takes up changed options."""

    def __init__(
        self,
        folder: Path,
        *,
        port: int | None = None,
        ca_only: bool = False,
        one_tier: bool = False,
        autosigns: Sequence[str] = (),
        allow_alt_names: bool = False,
        allow_authorization_extensions: bool = False,
        tls13: bool = False,
        java_flags: Sequence[str] = QUICK_START,
    ) -> None:
        super().__init__(folder, port=port)
        self.ca_only = ca_only
        self.one_tier = one_tier
        self.autosigns = autosigns
        self.allow_alt_names = allow_alt_names
        self.allow_authorization_extensions = allow_authorization_extensions
        # Over TLS 1.3 the real agent stalls for 30 s after it submits a request.
        self.tls13 = tls13
        self.java_flags = java_flags
        self.config_file = folder / "etc" / "puppet.conf"
        self.log = folder / "log" / "server.log"
        # The server counts its starts and reloads here.
        self.starts = folder / "run" / "starts"
        self._daemon: Daemon | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *details: object) -> None:
        self.kill()

    def prepare(self) -> list[str]:
        """Set the server up, and return its command."""
        self._configure_puppet()
        self._configure_services()
        if not self.one_tier and not self.bundle_file.exists():
            self._set_up_two_tiers()
        self.starts.write_text("0")
        properties = {"java.io.tmpdir": self.folder / "tmp", "user.home": self.folder}
        return [
            *("java", *self.java_flags, "-Djruby.lib=/usr/share/jruby/lib"),
            *(f"-D{name}={value}" for name, value in properties.items()),
            *("-jar", "/usr/share/puppetserver/puppetserver.jar", "--restart-file", str(self.starts)),
            *("--config", str(self.folder / "conf.d"), "--bootstrap-config", str(self.folder / "services.cfg")),
        ]

    def start(self) -> None:
        self._daemon = Daemon(self.prepare(), log=self.log, env={"HOME": str(self.folder)})
        self._daemon.await_ready(lambda: self.starts.read_text().startswith("1"), what="Puppet Server", timeout=600)
        if not self.admin_cert_file.exists():
            self._create_admin()
        (self.folder / "port").write_text(str(self.port))

    def stop(self) -> None:
        if self._daemon:
            self._daemon.stop()

    def kill(self) -> None:
        if self._daemon:
            self._daemon.kill()

    def _configure_puppet(self) -> None:
        for name in ("conf.d", "etc", "var", "run", "log", "tmp", "gems", "code/environments/production/manifests"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        (self.folder / "etc" / "autosign.conf").write_text("".join(f"{pattern}\n" for pattern in self.autosigns))
        settings = {
            "certname": "localhost",
            "server": "localhost",
            "serverport": self.port,
            "confdir": self.folder / "etc",
            "vardir": self.folder / "var",
            "ssldir": self.folder / "ssl",
            "cadir": self.cadir,
            "publicdir": self.folder / "var" / "public",
            "keylength": 2048,
            "autosign": self.folder / "etc" / "autosign.conf",
            "reports": "none",
            "manage_internal_file_permissions": "false",
        }
        self.config_file.write_text("[main]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))

    def _configure_services(self) -> None:
        # The packaged access rules, so that tests meet the defaults that users meet.
        for name in ("auth.conf", "web-routes.conf"):
            shutil.copy(PACKAGED / "conf.d" / name, self.folder / "conf.d")
        (self.folder / "logback.xml").write_text(LOGGING)
        config = {
            "global": {"logging-config": self.folder / "logback.xml"},
            "product": {"check-for-updates": False},
            "dropsonde": {"enabled": False},
            "metrics": {"server-id": "localhost"},
            "webserver": {
                "client-auth": "want",
                "ssl-host": "127.0.0.1",
                "ssl-port": self.port,
                "ssl-protocols": ["TLSv1.3", "TLSv1.2"] if self.tls13 else ["TLSv1.2"],
            },
            "certificate-authority": {
                "allow-subject-alt-names": self.allow_alt_names,
                "allow-authorization-extensions": self.allow_authorization_extensions,
            },
            "jruby-puppet": {
                "ruby-load-path": ["/usr/lib/puppetserver/ruby/vendor_ruby"],
                "gem-home": self.folder / "gems",
                "gem-path": [self.folder / "gems", "/usr/lib/puppetserver/vendored-jruby-gems"],
                "server-conf-dir": self.folder / "etc",
                **{f"server-{name}-dir": self.folder / name for name in ("code", "var", "run", "log")},
                "max-active-instances": 1,
                "compile-mode": "off",
            },
        }
        (self.folder / "conf.d" / "lab.conf").write_text(json.dumps(config, default=str, indent=2))
        unwanted = f"^#|{UNUSED_SERVICES}" + (f"|{CATALOG_SERVICES}" if self.ca_only else "")
        lines = [line for path in sorted(PACKAGED.glob("services.d/*.cfg")) for line in path.read_text().splitlines()]
        services = [line for line in lines if line and not re.search(unwanted, line)]
        (self.folder / "services.cfg").write_text("\n".join(services) + "\n")

    def _set_up_two_tiers(self) -> None:
        """Left to itself, the server makes a one-tier CA at its first start."""
        ended = subprocess.run(
            ["puppetserver", "ca", "setup", "--config", self.config_file], capture_output=True, text=True, check=False
        )
        if ended.returncode:
            raise LabError(f"puppetserver ca setup failed:\n{ended.stdout}{ended.stderr}")


def usual_server(scratch: Path) -> contextlib.AbstractContextManager[Authority]:
    """A server with the default options: a new one, or the running one whose folder NODECERT_LAB_CA names."""
    if kept := os.environ.get("NODECERT_LAB_CA"):
        return contextlib.nullcontext(Authority(Path(kept), port=int(Path(kept, "port").read_text())))
    return PuppetServer(scratch / "puppetserver")
