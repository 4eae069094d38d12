# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run playbooks as a user would, and read what they leave."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .processes import kill_tree, require_sandbox

ROOT = Path(__file__).resolve().parents[2]
# Most of the lab's time would go into compiling the same code again. The benchmarks turn this off.
CACHES = Path(__file__).with_name("caches")
# In the sandbox's own /run, which ends with it.
PAYLOADS = Path("/run/lab-payloads")

Hosts = Mapping[str, Mapping[str, Any]]


@dataclass
class Outcome:
    returncode: int
    output: str
    folder: Path

    @cached_property
    def report(self) -> dict[str, Any]:
        path = self.folder / "nodecert-report" / "report.json"
        if not path.exists():
            raise AssertionError(f"The run wrote no report:\n{self.output}")
        return json.loads(path.read_text())

    def recorded(self, change: str, outcome: str = "done") -> list[dict[str, Any]]:
        """The lines of that kind in the record of changes."""
        lines = map(json.loads, (self.folder / "nodecert-report" / "changes.jsonl").read_text().splitlines())
        return [line for line in lines if (line["change"], line["outcome"]) == (change, outcome)]

    def codes(self, host: str, *severities: str) -> list[str]:
        """The host's finding codes: errors and warnings, unless severities are named."""
        wanted = severities or ("error", "warning")
        return [finding["code"] for finding in self.report["hosts"][host]["findings"] if finding["severity"] in wanted]

    def holds(self, host: str) -> list[str]:
        return [hold["code"] for hold in self.report["hosts"][host]["held"]]

    @property
    def failed(self) -> set[str]:
        """The hosts that the recap fails."""
        recap = re.findall(r"^(\S+) +: ok=.* unreachable=(\d+) +failed=(\d+)", self.output, re.MULTILINE)
        return {host for host, unreachable, failed in recap if int(unreachable) or int(failed)}

    def steps(self, host: str, field: str = "done") -> list[str]:
        return [step["step"] for step in self.report["hosts"][host][field]]


@dataclass
class Invocation:
    """A prepared ansible-playbook command, for callers that time it or kill it."""

    argv: list[str]
    env: dict[str, str]
    folder: Path

    def run(self, *, timeout: float = 900) -> Outcome:
        with subprocess.Popen(
            self.argv,
            env=self.env,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            self._pid = process.pid
            try:
                output = process.communicate(timeout=timeout)[0]
            except subprocess.TimeoutExpired:
                self.kill()
                raise
        (self.folder / "output.log").write_text(output)
        return Outcome(process.returncode, output, self.folder)

    def kill(self) -> None:
        """From another thread, while it runs."""
        kill_tree(self._pid)


def complaints(text: str) -> list[str]:
    """The lines that begin a traceback or a warning."""
    marks = ("Traceback (most recent", "[WARNING]", "[DEPRECATION WARNING]")
    return [line for line in text.splitlines() if any(mark in line for mark in marks)]


def cache_variables(*, share_payloads: bool = True) -> dict[str, str]:
    """The environment that turns the caches on. A payload fits only the core and the checkout that built it."""
    if os.environ.get("NODECERT_LAB_UNCACHED"):
        return {}
    if not share_payloads:
        return {"PYTHONPATH": str(CACHES)}
    PAYLOADS.mkdir(exist_ok=True)
    return {"PYTHONPATH": str(CACHES), "NODECERT_LAB_PAYLOADS": str(PAYLOADS)}


def prepare(
    playbook: str | Sequence[Mapping[str, Any]],
    hosts: Hosts,
    *flags: str,
    scratch: Path,
    variables: Mapping[str, Any] | None = None,
    env: Mapping[str, str] | None = None,
    bin_dir: Path = Path(sys.executable).parent,
    checkout: Path = ROOT,
) -> Invocation:
    """Prepare one of the collection's playbooks, by name, or a list of plays. Variables go to the group all."""
    require_sandbox()
    folder = Path(tempfile.mkdtemp(prefix="run-", dir=scratch))
    (folder / "inventory.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": variables or {}}}, default=str))
    # ansible-test sets ANSIBLE_* variables that a user does not have.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHONPATH"))}
    # Container images often set this, and Python then reads a pipelined module byte by byte.
    environment.pop("PYTHONUNBUFFERED", None)
    environment.update(ANSIBLE_PIPELINING="1", ANSIBLE_FORKS="10", ANSIBLE_HOME=str(folder), LC_ALL="C.UTF-8")
    # The delegate's notes stay with the test.
    environment["XDG_STATE_HOME"] = str(scratch / "state")
    environment.update(cache_variables(share_payloads=bin_dir == Path(sys.executable).parent and checkout == ROOT))
    if isinstance(playbook, str):
        path = checkout / "playbooks" / f"{playbook}.yml"
    else:
        path = folder / "playbook.yml"
        path.write_text(json.dumps(playbook, default=str))
        environment["ANSIBLE_COLLECTIONS_PATH"] = str(ROOT / "playbooks" / "collections")
    argv = [str(bin_dir / "ansible-playbook"), "-i", "inventory.json", str(path), *flags]
    return Invocation(argv, {**environment, **(env or {})}, folder)


def run_playbook(
    playbook: str | Sequence[Mapping[str, Any]], hosts: Hosts, *flags: str, scratch: Path, **options: Any
) -> Outcome:
    return prepare(playbook, hosts, *flags, scratch=scratch, **options).run()
