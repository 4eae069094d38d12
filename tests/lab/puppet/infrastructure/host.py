# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A host of Puppet's infrastructure: its files, its services, and its inventory variables."""

from __future__ import annotations

import hashlib
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from cryptography import x509

from ...processes import LabError
from .. import pki
from ..authority import Authority
from ..node import RUBY_CACHE
from ..packaged.machine import Machine


class Host:
    """A context manager, which ends its services. On a `machine`, every file is in its packaged place."""

    def __init__(
        self, name: str, folder: Path, ca: Authority, *, certname: str, machine: Machine | None = None
    ) -> None:
        self.name, self.folder, self.ca, self.certname, self.machine = name, folder, ca, certname, machine
        self.port = ca.port
        self.ssldir = machine.outside("/var/lib/puppet/ssl") if machine else folder / "ssl"
        self.key_file = self.ssldir / "private_keys" / f"{certname}.pem"
        self.cert_file = self.ssldir / "certs" / f"{certname}.pem"
        self.bundle_file = self.ssldir / "certs" / "ca.pem"
        self.crl_file = self.ssldir / "crl.pem"
        # The copies that a service keeps of these.
        self.copies: dict[Path, Path] = {}
        self.extra_variables: dict[str, Any] = {}
        self._enter = [str(machine.enter)] if machine else []
        (folder / "bin").mkdir(parents=True, exist_ok=True)
        shutil.copy(Path(__file__).with_name("systemctl.sh"), folder / "bin" / "systemctl")
        cache = "" if machine else " ".join(map("=".join, RUBY_CACHE.items()))
        _script(
            folder / "bin" / "python3",
            f"export PATH={shlex.quote(str(folder / 'bin'))} HOME={shlex.quote(str(folder))}",
            f'[ -n "$NODECERT_LAB_UNCACHED" ] || export {cache or "RUBYOPT="}',
            f'exec {shlex.join([*self._enter, "/usr/bin/python3"])} "$@"',
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        for unit in (self.folder / "units").glob("*"):
            self.systemctl("stop", unit.name)

    @property
    def variables(self) -> dict[str, Any]:
        variables = {
            "ansible_connection": "local",
            "ansible_python_interpreter": str(self.folder / "bin" / "python3"),
        }
        if not self.machine:
            variables["nodecert_puppet_config"] = str(self.folder / "etc" / "puppet.conf")
        return {**variables, **self.extra_variables}

    @property
    def certificate(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.cert_file.read_bytes())

    @property
    def quarantine(self) -> Path:
        return self.ssldir.parent / "nodecert-quarantine"

    def enrol(self, **options: Any) -> None:
        """The options are those of Issuer.issue."""
        key = pki.new_key()
        for folder in ("private_keys", "certs"):
            (self.ssldir / folder).mkdir(parents=True, exist_ok=True)
        self.key_file.write_bytes(pki.pem(key))
        self.cert_file.write_bytes(pki.pem(self.ca.issue(self.certname, key, **options)))
        self.trust()

    def trust(self) -> None:
        """Take the CA's bundle and CRL of this moment, and hand the services their copies."""
        self.bundle_file.write_bytes(self.ca.bundle_file.read_bytes())
        self.crl_file.write_bytes(self.ca.crl_file.read_bytes())
        for copy, original in self.copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(original.read_bytes())

    def add_unit(self, name: str, argv: Sequence[str]) -> None:
        """`argv` ends with the option that names the file in which the service counts its starts."""
        unit = self.folder / "units" / name
        unit.mkdir(parents=True, exist_ok=True)
        _script(unit / "start", f"exec {shlex.join([*argv, str(unit / 'starts')])}")

    def systemctl(self, verb: str, unit: str = "puppetserver") -> None:
        argv = [*self._enter, str(self.folder / "bin" / "systemctl"), verb, unit]
        if subprocess.run(argv, stdin=subprocess.DEVNULL, check=False, timeout=900).returncode:
            log = (self.folder / "units" / unit / "log").read_text(errors="replace")
            raise LabError(f"systemctl {verb} {unit} failed on {self.name}:\n{log[-3000:]}")

    def reloads(self, unit: str = "puppetserver") -> list[tuple[float, float]]:
        """When each reload that the collection asked for began, and when it ended."""
        path = self.folder / "units" / unit / "journal"
        events = [line.split() for line in path.read_text().splitlines()] if path.exists() else []
        pairs = pairwise(events)
        return [(float(began[1]), float(ended[1])) for began, ended in pairs if began[0].endswith("restart")]

    def snapshot(self) -> dict[str, tuple[int, int, int, str]]:
        """The access and the digest of the host's certificates, keys and CRLs, and of the CA's own files."""
        paths = [*self.ssldir.rglob("*"), *self.copies]
        if self.ca.folder == self.folder:
            paths += self.ca.cadir.resolve().rglob("*")
        entries = {}
        for path in paths:
            if path.is_file():
                status = path.stat()
                digest = hashlib.sha256(path.read_bytes()).hexdigest()
                entries[str(path)] = (status.st_mode, status.st_uid, status.st_gid, digest)
        return entries


def _script(path: Path, *lines: str) -> None:
    path.write_text("\n".join(["#!/bin/sh", *lines, ""]))
    path.chmod(0o755)
