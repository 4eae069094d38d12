# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A machine that runs one of the Debian systems that `make test-setup` unpacks into .tools."""

from __future__ import annotations

import os
import pwd
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ...playbooks import CACHES, ROOT
from ...processes import LabError, require_sandbox

# The sandbox has a /run of its own, so these mounts and all that is written to them end with it.
MOUNTED = Path("/run/lab-systems")
# The folders in which one machine differs from the next, and their names in the machine's own folder.
OWN_FOLDERS = {"/etc/puppet": "etc", "/var/lib/puppet": "lib", "/var/cache/puppet": "cache"}
NO_CLOUD_FACTS = 'facts: { blocklist: ["EC2", "az_metadata", "cloud", "gce"] }\n'


@dataclass(frozen=True)
class Release:
    # The folder in .tools.
    name: str
    port_setting: str = "serverport"

    def mount(self) -> Path:
        """A writable view of the unpacked system, which all its machines share."""
        require_sandbox()
        unpacked, place = ROOT / ".tools" / self.name, MOUNTED / self.name
        root = place / "root"
        if root.is_mount():
            return root
        if not unpacked.is_dir():
            raise LabError(f"{unpacked} is missing. Run: make .tools/{self.name}.stamp")
        for name in ("root", "upper", "work"):
            (place / name).mkdir(parents=True, exist_ok=True)
        layers = f"lowerdir={unpacked.resolve()},upperdir={place}/upper,workdir={place}/work"
        subprocess.run(["mount", "--types", "overlay", "--options", layers, "overlay", root], check=True)
        _set_up(root)
        return root


PUPPET_5 = Release("puppet-5", port_setting="masterport")
PUPPET_8 = Release("puppet-8")
OPENVOX = Release("openvox")
# OpenVox is only in Debian's testing suite, which moves, so it has `make openvox` to itself.
UNDER_TEST = (OPENVOX,) if os.environ.get("NODECERT_OPENVOX") else (PUPPET_5, PUPPET_8)


class Machine:
    """The script `enter` runs a command on the machine. Its folder has the same path inside as outside."""

    def __init__(self, release: Release, folder: Path, hostname: str) -> None:
        self.folder = folder
        self.root = release.mount()
        self.enter = folder / "enter"
        binds = {"/proc": Path("/proc"), "/dev": Path("/dev"), str(CACHES): CACHES, str(folder): folder}
        for place, name in OWN_FOLDERS.items():
            shutil.copytree(self.root / place.lstrip("/"), folder / name, symlinks=True, dirs_exist_ok=True)
            binds[place] = folder / name
        with (folder / "fstab").open("w") as fstab:
            for place, source in binds.items():
                target = self.root / place.lstrip("/")
                target.mkdir(parents=True, exist_ok=True)
                print(*(str(path).replace(" ", r"\040") for path in (source, target)), "none rbind", file=fstab)
        steps = [
            shlex.join(["/bin/mount", "--all", "--fstab", str(folder / "fstab")]),
            shlex.join(["/bin/hostname", hostname[:63]]),
            shlex.join(["exec", "/usr/sbin/chroot", str(self.root)]) + ' "$@"',
        ]
        script = shlex.quote(" && ".join(steps))
        self.enter.write_text(f'#!/bin/sh\nexec /usr/bin/unshare --mount --uts /bin/sh -c {script} sh "$@"\n')
        self.enter.chmod(0o755)

    def outside(self, path: str) -> Path:
        """Where a path of the machine is for the tests."""
        for place, name in OWN_FOLDERS.items():
            if Path(path).is_relative_to(place):
                return self.folder / name / Path(path).relative_to(place)
        return Path(path)

    def run(self, *argv: str) -> str:
        environment = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "LC_ALL": "C.UTF-8"}
        ended = subprocess.run([self.enter, *argv], env=environment, capture_output=True, text=True, check=False)
        if ended.returncode:
            raise LabError(f"{shlex.join(argv)} failed:\n{ended.stdout}{ended.stderr}")
        return ended.stdout


def _set_up(root: Path) -> None:
    """Do what an installer and the packages' scripts would have done."""
    users = [pwd.getpwnam(name) for name in ("root", "nobody", "puppet")]
    groups = zip(("root", "nogroup", "puppet"), users, strict=True)
    files = {
        "etc/passwd": "".join(
            f"{each.pw_name}:x:{each.pw_uid}:{each.pw_gid}::{each.pw_dir}:/bin/sh\n" for each in users
        ),
        "etc/group": "".join(f"{name}:x:{user.pw_gid}:\n" for name, user in groups),
        "etc/hosts": "127.0.0.1 localhost\n",
        "etc/nsswitch.conf": "hosts: files\n",
        "etc/resolv.conf": "",
        "etc/facter/facter.conf": NO_CLOUD_FACTS,
        "etc/puppetlabs/facter/facter.conf": NO_CLOUD_FACTS,
    }
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text)
    (root / "tmp").chmod(0o1777)
    # Two agents that start at once would race to make these.
    for shared in ("run/puppet", "var/log/puppet"):
        (root / shared).mkdir(parents=True, exist_ok=True)
