# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The stand-in CA, and small file systems that only this sandbox sees."""

from __future__ import annotations

import subprocess

import pytest
from lab.processes import require_sandbox
from lab.puppet.stand_in import StandInCa


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("hard")


@pytest.fixture(scope="module")
def ca(scratch):
    with StandInCa(scratch / "ca") as authority:
        yield authority


@pytest.fixture(scope="module")
def mount_small_disk():
    require_sandbox()
    mounted = []

    def mount(folder):
        folder.mkdir(parents=True)
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=755", "tmpfs", folder], check=True)
        mounted.append(folder)

    yield mount
    for folder in mounted:
        subprocess.run(["umount", folder], check=True)
