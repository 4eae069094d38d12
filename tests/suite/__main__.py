# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run the suite in parallel lanes, and count its single tests."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from lab.playbooks import ROOT

from .jobs import BIN, SANDBOX, Job, all_jobs, quick_jobs, thorough_jobs
from .tally import Tally, count

LOGS = ROOT / ".build" / "logs"


def run(name: str, job: Job, scratch: Path) -> tuple[Tally, str]:
    started = time.monotonic()
    scratch.mkdir()
    command = job(scratch)
    inherited = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    log = LOGS / f"{name}.log"
    with log.open("wb") as output:
        ended = subprocess.run(
            ["timeout", "--foreground", "--verbose", command.timeout, *command.argv],
            cwd=command.cwd,
            env={**inherited, "PATH": f"{BIN}:{os.environ['PATH']}", "LC_ALL": "C.UTF-8", **command.env},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            check=False,
        )
    tally = count(scratch.glob("**/junit/*.xml"), succeeded=ended.returncode == 0)
    verdict = f"{'FAILED' if tally.failed else 'ok':6} {name} ({tally}, {time.monotonic() - started:.0f} s)"
    return tally, f"{log.read_text(errors='replace')}\n{verdict}" if tally.failed else verdict


def keep_sudo_fresh() -> None:
    """The sandbox needs root, and a second password prompt in mid-run would go unseen."""
    subprocess.run(["sudo", "true"], check=True)

    def refresh() -> None:
        while True:
            time.sleep(60)
            subprocess.run(["sudo", "--non-interactive", "true"], check=False)

    threading.Thread(target=refresh, daemon=True).start()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="checks and integration targets; all by default")
    parser.add_argument("--quick", action="store_true", help="only the linters and the unit tests")
    parser.add_argument("--thorough", action="store_true", help="the targets that have more to test, in full")
    # A lane often waits for a server or a timeout, so there is one more than a small machine has cores.
    parser.add_argument("--lanes", type=int, default=3)
    options = parser.parse_args()
    if options.quick:
        jobs = quick_jobs()
    elif options.thorough:
        jobs = thorough_jobs()
    else:
        jobs = all_jobs()
    names = options.names or list(jobs)
    if unknown := [name for name in names if name not in jobs]:
        parser.error(f"no such check: {', '.join(unknown)}. There are: {', '.join(jobs)}")
    if os.geteuid() != 0:
        keep_sudo_fresh()

    LOGS.mkdir(parents=True, exist_ok=True)
    print(f"Running {', '.join(names)}. Logs are in {LOGS.relative_to(ROOT)}.", flush=True)
    scratch = Path(tempfile.mkdtemp(prefix="nodecert-suite-"))
    total = Tally()
    lanes = ThreadPoolExecutor(options.lanes)
    try:
        for finished in as_completed(lanes.submit(run, name, jobs[name], scratch / name) for name in names):
            tally, verdict = finished.result()
            total += tally
            print(verdict, flush=True)
    finally:
        lanes.shutdown(cancel_futures=True)
        # What the sandbox wrote belongs to root.
        subprocess.run([SANDBOX, "rm", "-rf", scratch], check=False)
    print(total)
    return 1 if total.failed else 0


if __name__ == "__main__":
    sys.exit(main())
