# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Install the programs that Debian does not package into .tools/: python -m lab.toolchain [NAME...]."""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import rattler

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
REQUIREMENTS = ROOT / "requirements.txt"


@dataclass(frozen=True)
class Toolset:
    conda: tuple[str, ...]
    core: str | None = None


TOOLSETS = {
    "kubernetes": Toolset(("etcd", "kubernetes-server 1.34.*", "kubernetes-node 1.34.*", "kubernetes-client 1.34.*")),
    # Only its kubeadm is used. It is old enough to need an older form of configuration, without a lifetime.
    "kubernetes-1.20": Toolset(("kubernetes-server 1.20.*",)),
    "powershell": Toolset(("powershell 7.*",)),
    "python-3.8": Toolset(("python 3.8.*",)),
    # The oldest supported core runs on the oldest supported Python.
    "core-2.16": Toolset(("python 3.10.*", "pip"), core="ansible-core==2.16.*"),
    "core-latest": Toolset(("python 3.13.*", "pip"), core="ansible-core"),
}


async def install_from_conda_forge(specs: tuple[str, ...], prefix: Path) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


def install(name: str) -> None:
    """Install a toolset unless it is there. The stamp is written last, so an interrupted install starts afresh."""
    toolset = TOOLSETS[name]
    prefix = TOOLS / name
    stamp = prefix / "installed.json"
    # Scripts hold their prefix, so a moved checkout needs them anew.
    wanted = json.dumps([asdict(toolset), str(prefix), REQUIREMENTS.read_text() if toolset.core else None])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing into .tools/{name} from conda-forge: {', '.join(toolset.conda)}", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    asyncio.run(install_from_conda_forge(toolset.conda, prefix))
    if toolset.core:
        print(f"Installing into .tools/{name} with pip: {toolset.core} and requirements.txt", flush=True)
        pip = [str(prefix / "bin" / "python"), "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
        subprocess.run([*pip, toolset.core, "-r", str(REQUIREMENTS)], check=True)
    stamp.write_text(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(TOOLSETS)}; all by default")
    names = parser.parse_args().names or list(TOOLSETS)
    if unknown := [name for name in names if name not in TOOLSETS]:
        parser.error(f"no such toolset: {', '.join(unknown)}")
    for name in names:
        install(name)


if __name__ == "__main__":
    main()
    # py-rattler's threads can outlive Python's shutdown, and then crash a run that has done all its work.
    sys.stdout.flush()
    os._exit(0)
