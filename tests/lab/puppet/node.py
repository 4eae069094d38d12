# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Puppet node in a folder: its own configuration, files and clock, for Ansible and for the real agent."""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import shutil
import stat
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cryptography import x509

from ..playbooks import CACHES
from . import pki
from .authority import Authority
from .clock import Clock

Snapshot = dict[str, tuple[str, int, int, str]]
RUBY_CACHE = {"RUBYOPT": f"-r{CACHES}/bytecode", "RUBY_GC_HEAP_INIT_SLOTS": "1000000"}
SSL_FOLDERS = {
    ".": 0o771,
    "certificate_requests": 0o755,
    "certs": 0o755,
    "private": 0o750,
    "private_keys": 0o750,
    "public_keys": 0o755,
}


@dataclass(frozen=True)
class AgentRun:
    returncode: int
    output: str

    @property
    def works(self) -> bool:
        return self.returncode == 0 and "Applied catalog" in self.output


class Node:
    """A new node is configured for its CA and has never run. `name` is its inventory name, and its first certname."""

    def __init__(self, scratch: Path, name: str, ca: Authority, *, config_name: str = "puppet.conf") -> None:
        self.name = name
        self.ca = ca
        self.folder = scratch / name
        self.confdir = self.folder / "etc"
        self.vardir = self.folder / "cache"
        self.home = self.folder / "home"
        self.bin = self.folder / "bin"
        self.config_file = self.confdir / config_name
        self.interpreter = self.bin / "python3"
        self.clock = Clock(self.folder / "clock")
        self.login: str | None = None
        self.locale = "C.UTF-8"
        self.extra_variables: dict[str, Any] = {}
        self.agent_flags: list[str] = []
        self.settings: dict[str, Any] = {}
        for folder in (self.confdir, self.vardir / "state", self.home, self.bin):
            folder.mkdir(parents=True)
        self.configure(
            certname=name,
            server="localhost",
            serverport=ca.port,
            confdir=self.confdir,
            vardir=self.vardir,
            publicdir=self.vardir / "public",
            ssldir=self.folder / "ssl",
            keylength=2048,
        )
        self.clock.install_date(self.bin / "date")
        self.provide("ruby", "puppet")
        self._write_interpreter()

    @property
    def certname(self) -> str:
        return self.settings["certname"]

    @property
    def ssldir(self) -> Path:
        return Path(self.settings["ssldir"])

    @property
    def key_file(self) -> Path:
        return self._path("hostprivkey", f"private_keys/{self.certname}.pem")

    @property
    def cert_file(self) -> Path:
        return self._path("hostcert", f"certs/{self.certname}.pem")

    @property
    def request_file(self) -> Path:
        return self.ssldir / "certificate_requests" / f"{self.certname}.pem"

    @property
    def bundle_file(self) -> Path:
        return self._path("localcacert", "certs/ca.pem")

    @property
    def crl_file(self) -> Path:
        return self._path("hostcrl", "crl.pem")

    @property
    def quarantine(self) -> Path:
        return self.ssldir.parent / "nodecert-quarantine"

    @property
    def key(self) -> pki.Key:
        return pki.load_key(self.key_file.read_bytes())

    @property
    def certificate(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.cert_file.read_bytes())

    @property
    def variables(self) -> dict[str, Any]:
        """The node's inventory variables, without the CA's."""
        return {
            "ansible_connection": "local",
            "ansible_python_interpreter": str(self.interpreter),
            "nodecert_puppet_config": str(self.config_file),
            **self.extra_variables,
        }

    def configure(self, **settings: Any) -> None:
        """Change settings in [main]; None removes one."""
        self.settings = {name: value for name, value in {**self.settings, **settings}.items() if value is not None}
        self.config_file.write_text("[main]\n" + "".join(f"{key} = {value}\n" for key, value in self.settings.items()))

    def write_csr_attributes(self, facts: Mapping[str, str], *, password: str | None = None) -> None:
        sections = {"extension_requests": facts, "custom_attributes": password and {"1.2.840.113549.1.9.7": password}}
        lines = ["---"]
        for section, values in sections.items():
            if values:
                lines += [f"{section}:", *(f"  {name}: {json.dumps(value)}" for name, value in values.items())]
        (self.confdir / "csr_attributes.yaml").write_text("\n".join(lines) + "\n")

    def write(self, path: Path, content: bytes) -> None:
        """Put a file under the ssldir, with the owner and mode that the agent would give it."""
        for name, mode in SSL_FOLDERS.items():
            if not (self.ssldir / name).exists():
                (self.ssldir / name).mkdir(parents=True)
                _hand_to_puppet(self.ssldir / name, mode)
        path.write_bytes(content)
        _hand_to_puppet(path, 0o640 if path == self.key_file or b"PRIVATE KEY" in content else 0o644)

    def trust(self) -> None:
        """Take the CA's bundle and its CRL of this moment."""
        self.write(self.bundle_file, self.ca.bundle_file.read_bytes())
        self.write(self.crl_file, self.ca.crl_file.read_bytes())

    def replace_key(self, key: pki.Key | None = None) -> pki.Key:
        key = key or pki.new_key()
        self.write(self.key_file, pki.pem(key))
        return key

    def enrol(self, key: pki.Key | None = None, **options: Any) -> x509.Certificate:
        """Become a healthy node. The options are those of Issuer.issue."""
        self.trust()
        certificate = self.ca.issue(self.certname, self.replace_key(key), **options)
        self.write(self.cert_file, pki.pem(certificate))
        return certificate

    def submit_request(self, **options: Any) -> None:
        """Leave what a first agent run leaves. The options are those of new_request."""
        self.trust()
        request = pki.new_request(self.certname, self.replace_key(), **options)
        self.write(self.request_file, pki.pem(request))
        self.ca.submit(self.certname, request)

    def wipe(self) -> None:
        shutil.rmtree(self.ssldir)

    def provide(self, *programs: str) -> None:
        """A node's PATH has only what it is given, so that it never meets this machine's time service."""
        for program in programs:
            (self.bin / program).symlink_to(shutil.which(program) or f"/usr/bin/{program}")

    def mount(self, mounts: Mapping[str, Path], *, hostname: str = "") -> None:
        """Let Ansible's modules, and nothing else, see the node's own files in the system's places."""
        inner = self.interpreter.rename(self.bin / "python3-inner")
        steps = [f"/bin/mount --bind {shlex.quote(str(own))} {place}" for place, own in mounts.items()]
        steps += [f"/bin/hostname {hostname}"] if hostname else []
        script = shlex.quote(" && ".join([*steps, f'exec {inner} "$@"']))
        self.interpreter.write_text(f'#!/bin/sh\nexec /usr/bin/unshare --mount --uts /bin/sh -c {script} sh "$@"\n')
        self.interpreter.chmod(0o755)

    def use_locale(self, locale: str) -> None:
        """For the real agent, and for Ansible's modules."""
        self.locale = locale
        self.interpreter.write_text(self.interpreter.read_text().replace("\n", f"\nexport LC_ALL={locale}\n", 1))

    def log_in_as(self, user: str) -> None:
        """Have Ansible's modules run as an unprivileged user."""
        for folder in self.folder.parents:
            if not folder.stat().st_mode & stat.S_IXOTH:
                if not folder.is_relative_to("/tmp"):
                    raise PermissionError(f"{user} cannot enter {folder}: keep the scratch folder under /tmp.")
                folder.chmod(folder.stat().st_mode | stat.S_IXOTH)
        self.login = user
        self._write_interpreter()

    def agent_command(self, *flags: str, guarded: bool = True) -> list[str]:
        """The real `puppet agent -t`, with facts from a file.

        An agent that discards its puppet.conf would turn to the host `puppet` and this machine's ssldir, so both are
        repeated on the command line. Turn that off only to judge a file that Puppet is known to read.
        """
        facts = self.vardir / "client_yaml" / "facts" / f"{self.certname}.yaml"
        facts.parent.mkdir(parents=True, exist_ok=True)
        facts.write_text(f"--- !ruby/object:Puppet::Node::Facts\nname: {self.certname}\nvalues: {{lab: true}}\n")
        options = {
            "config": self.config_file,
            "confdir": self.confdir,
            "vardir": self.vardir,
            **{f"{name}dir": self.vardir / name for name in ("code", "log", "run", "public")},
            "facts_terminus": "yaml",
            "color": "false",
            **({"server": self.settings.get("server", "localhost"), "ssldir": self.ssldir} if guarded else {}),
        }
        arguments = [*(f"--{name}={value}" for name, value in options.items()), *self.agent_flags, *flags]
        return ["puppet", "agent", "-t", "--no-report", *arguments]

    def run_agent(self, *flags: str, guarded: bool = True) -> AgentRun:
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "LC_ALL": self.locale}
        ended = subprocess.run(
            self.agent_command(*flags, guarded=guarded),
            env={**environment, **RUBY_CACHE, **self.clock.environment()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
            check=False,
        )
        return AgentRun(ended.returncode, ended.stdout)

    def snapshot(self) -> Snapshot:
        """The mode, owner, group and digest of everything on the node, by relative path. The clock is one of them."""
        entries = {}
        for path in sorted(self.folder.rglob("*")):
            # Ansible itself works in the login's home.
            if not path.is_relative_to(self.home / ".ansible"):
                status = path.lstat()
                digest = hashlib.sha256(path.read_bytes()).hexdigest() if stat.S_ISREG(status.st_mode) else ""
                entry = (stat.filemode(status.st_mode), status.st_uid, status.st_gid, digest)
                entries[os.path.relpath(path, self.folder)] = entry
        return entries

    def _path(self, setting: str, usual: str) -> Path:
        return Path(str(self.settings.get(setting, f"$ssldir/{usual}")).replace("$ssldir", str(self.ssldir)))

    def _write_interpreter(self) -> None:
        become = f"/usr/bin/setpriv --reuid {self.login} --regid nogroup --clear-groups " if self.login else ""
        self.interpreter.write_text(
            "#!/bin/sh\n"
            f"export PATH={shlex.quote(str(self.bin))} HOME={shlex.quote(str(self.home))}\n"
            f'[ -n "$NODECERT_LAB_UNCACHED" ] || export {" ".join(map("=".join, RUBY_CACHE.items()))}\n'
            f"{self.clock.shell_setup()}\n"
            f'exec {become}/usr/bin/python3 "$@"\n'
        )
        self.interpreter.chmod(0o755)


def inventory(*nodes: Node) -> dict[str, dict[str, Any]]:
    return {node.name: node.variables for node in nodes}


def _hand_to_puppet(path: Path, mode: int) -> None:
    shutil.chown(path, "puppet", "puppet")
    path.chmod(mode)
