# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Find and run the node's own tools, with a bounded wait."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from typing import NamedTuple

# An unprivileged login's PATH often lacks these.
_SBIN = ("/usr/local/sbin", "/usr/sbin", "/sbin")


class Output(NamedTuple):
    succeeded: bool
    text: str

    @property
    def summary(self) -> str:
        return " ".join(self.text.split())[:200]


def find(name: str) -> str | None:
    return shutil.which(name, path=os.pathsep.join((os.environ.get("PATH") or os.defpath, *_SBIN)))


def run(name: str, *arguments: str, timeout: float = 5) -> Output:
    program = find(name)
    if not program:
        return Output(False, f"{name} was not found")
    try:
        ended = subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, "LC_ALL": "C"},
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Output(False, f"no answer within {timeout:g} s")
    except (OSError, ValueError) as error:
        return Output(False, str(error))
    return Output(ended.returncode == 0, ended.stdout.decode("utf-8", "replace"))


def run_command(command: str, *, timeout: float) -> Output:
    """Run a shell command that may leave a service in the background. If it fails, the text says how."""
    # A pipe would stay open for as long as that service runs.
    with tempfile.TemporaryFile() as output:
        try:
            status = subprocess.call(
                ["/bin/sh", "-c", command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=timeout,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            return Output(False, f"did not end within {timeout:g} s")
        output.seek(0)
        said = output.read(4096).decode(errors="replace").strip()
    return Output(False, f"ended with status {status}: {said or 'it said nothing'}") if status else Output(True, said)
