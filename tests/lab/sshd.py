# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A real OpenSSH server, with an unprivileged login that exists only in the server's own mount namespace."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from .processes import Daemon
from .ssh_access import PASSWORD, USER, SshAccess, public_half

UID = 61022

# Homes and keys live on a private /run, since the login may not enter a test's scratch folder.
ENTER = f"""
set -e
folder=$1; shift
mount -t tmpfs -o mode=755 tmpfs /run
install -d -m 755 /run/sshd /run/home /run/home/root
install -d -o {UID} -g {UID} /run/home/{USER}
install -m 644 "$folder/authorized_keys" /run/authorized_keys
for name in passwd shadow group sudoers; do mount --bind "$folder/$name" "/etc/$name"; done
exec "$@"
"""


class Sshd:
    """Lets root and USER in with the client key or PASSWORD. USER may sudo without a password.

    Sessions get `env`, also through sudo. `wrapper` is a command put in front of sshd, `settings` go into sshd_config.
    """

    def __init__(
        self,
        folder: Path,
        *,
        env: Mapping[str, str] | None = None,
        wrapper: Sequence[str | Path] = (),
        settings: Mapping[str, str] | None = None,
    ) -> None:
        self.folder = folder
        self.access = SshAccess(folder)
        self.port = self.access.port
        self.log = folder / "sshd.log"
        self._write_accounts()
        config = self._write_config(env or {}, settings or {})
        sshd = [*wrapper, "/usr/sbin/sshd", "-D", "-e", "-f", config]
        self._daemon = Daemon(["unshare", "--mount", "sh", "-c", ENTER, "sh", folder, *sshd], log=self.log)
        self._daemon.await_ready(lambda: self._count("Server listening"), what="sshd")

    def variables(self, *, user: str = USER, password: str | None = None) -> dict[str, Any]:
        return {**self.access.variables(user=user, password=password), "ansible_python_interpreter": "/usr/bin/python3"}

    @property
    def logins(self) -> int:
        return self._count("Accepted ")

    @property
    def refused_passwords(self) -> int:
        return self._count("Failed password") + self._count("Failed keyboard-interactive")

    @property
    def sessions(self) -> int:
        return self._count("Starting session")

    def stop(self) -> None:
        self._daemon.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _count(self, start: str) -> int:
        lines = self.log.read_text().splitlines()
        return sum(line.startswith(start) and not line.startswith("Accepted key") for line in lines)

    def _write_accounts(self) -> None:
        hashed = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
        others = [line for line in Path("/etc/passwd").read_text().splitlines() if not line.startswith("root:")]
        logins = [f"{name}:x:{uid}:{uid}::/run/home/{name}:/bin/sh" for name, uid in (("root", 0), (USER, UID))]
        files = {
            "passwd": (0o644, logins + others),
            "shadow": (0o600, [f"{name}:{hashed}:19000::::::" for name in ("root", USER)]),
            "group": (0o644, [*Path("/etc/group").read_text().splitlines(), f"{USER}:x:{UID}:"]),
            "sudoers": (0o440, ["Defaults !fqdn, !env_reset, !syslog", f"root,{USER} ALL=(ALL) NOPASSWD: ALL"]),
            "authorized_keys": (0o644, [public_half(self.access.client_key)]),
        }
        for name, (mode, lines) in files.items():
            (self.folder / name).write_text("\n".join(lines) + "\n")
            (self.folder / name).chmod(mode)

    def _write_config(self, env: Mapping[str, str], overrides: Mapping[str, str]) -> Path:
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": str(self.access.host_key),
            "AuthorizedKeysFile": "/run/authorized_keys",
            "PidFile": "none",
            "LogLevel": "VERBOSE",
            "PermitRootLogin": "yes",
            "KbdInteractiveAuthentication": "no",
            "MaxStartups": "100",
            "Subsystem": "sftp internal-sftp",
            # The default, sntrup761, costs ten times the CPU.
            "KexAlgorithms": "curve25519-sha256,curve25519-sha256@libssh.org",
            **overrides,
        }
        if env:
            settings["SetEnv"] = " ".join(f'"{name}={value}"' for name, value in env.items())
        config = self.folder / "sshd_config"
        config.write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        return config
