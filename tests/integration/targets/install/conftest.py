# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The collection, installed outside the checkout in each of three ways, on three cores."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from lab.checkout import copy_checkout
from lab.playbooks import ROOT, prepare

TOOLS = ROOT / ".tools"


def execute(*argv, cwd=None, **env):
    ended = subprocess.run(
        argv,
        cwd=cwd,
        env={**{name: value for name, value in os.environ.items() if name != "PYTHONPATH"}, "LC_ALL": "C.UTF-8", **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    return ended.stdout


@dataclass
class Installation:
    bin_dir: Path
    home: Path

    def call(self, program, *arguments):
        return execute(self.bin_dir / program, *arguments, cwd=self.home, ANSIBLE_HOME=str(self.home))

    def pip(self, *arguments):
        """The sandbox has no network: make test has downloaded what the index offers."""
        return self.call("pip", "--isolated", *arguments, "--no-index", "--find-links", TOOLS / "wheels")

    def play(self, playbook, hosts, **options):
        """Run a list of plays, or a playbook by its collection name."""
        invocation = prepare(playbook, hosts, scratch=self.home, bin_dir=self.bin_dir, **options)
        if isinstance(playbook, str):
            invocation.argv[-1] = f"nodecert.enrolment.{playbook}"
        invocation.env["ANSIBLE_COLLECTIONS_PATH"] = str(self.home / "collections")
        return invocation.run()


@pytest.fixture(scope="session")
def run():
    return execute


@pytest.fixture(scope="session")
def clone(tmp_path_factory):
    """A repository of the working tree, with the litter that using it leaves."""
    folder = copy_checkout(tmp_path_factory.mktemp("clone"))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--message", "Test"]):
        execute(*git, *arguments, cwd=folder)
    litter = (".venv/bin/python", ".tools/etcd", ".build/logs/a.log", "nodecert-report/report.json")
    for name in (*litter, "playbooks/nodecert-report/report.json", "plugins/action/__pycache__/a.pyc"):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).touch()
    return folder


@pytest.fixture(scope="session")
def tarball(clone):
    execute(Path(sys.executable).with_name("ansible-galaxy"), "collection", "build", cwd=clone)
    (built,) = clone.glob("*.tar.gz")
    return built


@pytest.fixture(scope="session")
def from_tarball(tarball, tmp_path_factory):
    installation = Installation(TOOLS / "core-2.16" / "bin", tmp_path_factory.mktemp("tarball"))
    installation.call("ansible-galaxy", "collection", "install", tarball)
    return installation


@pytest.fixture(scope="session")
def from_git(clone, tmp_path_factory):
    installation = Installation(TOOLS / "core-latest" / "bin", tmp_path_factory.mktemp("git"))
    installation.call("ansible-galaxy", "collection", "install", f"git+file://{clone}")
    return installation


@pytest.fixture(scope="session")
def from_pip(clone, tmp_path_factory):
    home = tmp_path_factory.mktemp("pip")
    execute(sys.executable, "-m", "venv", home / "venv")
    installation = Installation(home / "venv" / "bin", home)
    installation.pip("install", "--no-compile", clone)
    return installation
