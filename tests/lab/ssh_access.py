# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The keys, password and inventory variables that the lab's SSH servers have in common."""

from __future__ import annotations

import subprocess
from pathlib import Path
from typing import Any

from .processes import free_port

USER = "lab"
PASSWORD = "sesame-7f3a"


def make_key(path: Path) -> Path:
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], check=True)
    return path


def public_half(key: Path) -> str:
    return key.with_suffix(".pub").read_text().strip()


class SshAccess:
    """A port on loopback, a host key, a client key, and an ssh_config that knows the host key and nothing else."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.host_key = make_key(folder / "host_key")
        self.client_key = make_key(folder / "client_key")
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {public_half(self.host_key)}\n")
        self.config = folder / "ssh_config"
        self.config.write_text(
            f"UserKnownHostsFile {self.known_hosts}\nStrictHostKeyChecking yes\nIdentityAgent none\n"
        )

    def variables(self, *, user: str = USER, password: str | None = None) -> dict[str, Any]:
        """Inventory variables for a login with the client key, or with the given password."""
        secret = {"ansible_password": password} if password else {"ansible_ssh_private_key_file": str(self.client_key)}
        return {
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": user,
            "ansible_ssh_common_args": f"-F {self.config}",
            **secret,
        }
