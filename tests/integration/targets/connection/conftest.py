# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs whose every task result can be read, and servers that last as long as a test module."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from lab.playbooks import ROOT, run_playbook

HERE = Path(__file__).parent
CORES = {
    "2.16": ROOT / ".tools/core-2.16/bin",
    "2.19": Path(sys.executable).parent,
    "latest": ROOT / ".tools/core-latest/bin",
}


class Site:
    """Hosts, each with a server of its own, so that a server's log is one host's."""

    def __init__(self, scratch, stack):
        self.scratch, self.stack = scratch, stack
        self.hosts, self.servers, self.results = {}, {}, {}
        self.outcome = None

    def serve(self, name, kind, *arguments, **options):
        self.servers[name] = self.stack.enter_context(kind(self.scratch / name, *arguments, **options))
        return self.servers[name]

    def add(self, name, kind, *arguments, password=None, server=None, **variables):
        started = self.serve(name, kind, *arguments, **server or {})
        self.hosts[name] = {**started.variables(**{"password": password} if password else {}), **variables}
        return started

    def configure(self, name, *lines):
        """Put lines at the top of the host's ssh_config."""
        config = self.servers[name].access.config
        config.write_text("\n".join([*lines, config.read_text()]))

    def add_jump_host(self, name, sshd):
        """Make `sshd` known to the host's ssh_config as "bastion"."""
        access = self.servers[name].access
        access.known_hosts.write_text(access.known_hosts.read_text() + sshd.access.known_hosts.read_text())
        block = f"Host bastion\nHostName 127.0.0.1\nPort {sshd.port}\nUser lab\nIdentityFile {sshd.access.client_key}\n"
        access.config.write_text(access.config.read_text() + block)

    def environment(self):
        return {
            "ANSIBLE_COLLECTIONS_PATH": f"{ROOT}/playbooks/collections:{HERE}/collections",
            # A socket's path has a limit, which a scratch folder's can exceed.
            "ANSIBLE_SSH_CONTROL_PATH_DIR": self.stack.enter_context(tempfile.TemporaryDirectory()),
            "ANSIBLE_TIMEOUT": "60",
        }

    def call(self, program, *arguments, core):
        """One of Ansible's other commands, in the scratch folder."""
        env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "HOME": str(self.scratch), **self.environment()}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run([CORES[core] / program, *arguments], cwd=self.scratch, env=env, check=False, **options)

    def run(self, playbook, *flags, core="2.19"):
        environment = {
            **self.environment(),
            "ANSIBLE_CALLBACK_PLUGINS": str(HERE / "callback_plugins"),
            "ANSIBLE_ACTION_PLUGINS": str(HERE / "action_plugins"),
        }
        self.outcome = run_playbook(
            playbook, self.hosts, *flags, scratch=self.scratch, env=environment, bin_dir=CORES[core]
        )
        recorded = self.outcome.folder / "results.jsonl"
        assert recorded.exists(), self.outcome.output
        for host, task, result in map(json.loads, recorded.read_text().splitlines()):
            self.results[host, task] = result
        return self


@pytest.fixture(scope="module")
def new_site(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield lambda: Site(tmp_path_factory.mktemp("site"), stack)


# Every other target runs on 2.19.
@pytest.fixture(scope="module", params=["2.16", "latest", pytest.param("2.19", marks=pytest.mark.thorough)])
def core(request):
    return request.param
