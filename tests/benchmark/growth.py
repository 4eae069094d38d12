# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""100 and 1,000 hosts through the real playbook, beside a ping play."""

from __future__ import annotations

import os
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.playbooks import Invocation, prepare
from lab.processes import LabError

from .contenders import PING, Plays, enrolled_and_run, hosts_for
from .ratios import Ratio, interleave, timed
from .server import shared_server

FEW, MANY = 100, 1000
ROLE = [{"hosts": "all", "gather_facts": False, "serial": 50, "roles": ["nodecert.enrolment.diagnose"]}]
PLAYBOOKS: dict[str, str | Plays] = {"ping": PING, "diagnose": "diagnose", "the role with serial: 50": ROLE}


def measure(scratch: Path) -> Iterator[Ratio]:
    with shared_server() as ca:
        nodes = enrolled_and_run(scratch, ca, MANY)
        runs = {
            f"{name} {count}": prepare(playbook, hosts_for(nodes[:count]), scratch=scratch)
            for name, playbook in PLAYBOOKS.items()
            for count in (FEW, MANY)
        }
        peaks: dict[str, list[float]] = defaultdict(list)
        contenders = {name: timed(partial(_run, run, peaks[name])) for name, run in runs.items()}
        seconds = interleave(contenders, rounds=1)

    def growth(name: str) -> list[float]:
        pairs = zip(seconds[f"{name} {MANY}"], seconds[f"{name} {FEW}"], strict=True)
        return [(many / MANY) / (few / FEW) for many, few in pairs]

    for name in list(PLAYBOOKS)[1:]:
        title = f"growth of the time per host from {FEW} to {MANY} hosts, {name} / ping"
        yield Ratio(title, growth(name), growth("ping"), must=1.25, goal=1)
    yield Ratio(f"peak MB with {MANY} hosts, diagnose / ping", peaks[f"diagnose {MANY}"], peaks[f"ping {MANY}"], must=2)


def _run(invocation: Invocation, peaks: list[float]) -> None:
    """Note the peak of the run's largest process: ansible-playbook itself, or the worker that writes the report."""
    log = invocation.folder / "output.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            invocation.argv,
            env=invocation.env,
            cwd=invocation.folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        dummy, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise LabError(log.read_text()[-3000:])
    peaks.append(usage.ru_maxrss / 1024)
