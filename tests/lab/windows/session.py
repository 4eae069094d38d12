# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One PowerShell for many module runs. Through Ansible each costs seconds, for starting up and compiling C#."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import ansible

from ..playbooks import ROOT
from ..processes import LabError
from .machine import Machine

UTILITIES = ROOT / "plugins" / "module_utils" / "_windows"


class Session:
    """`env` and `wrapper` are those of Machine."""

    def __init__(self, folder: Path, *, env: Mapping[str, str] | None = None, wrapper: Sequence[str] = ()) -> None:
        machine = Machine(folder, env=env, wrapper=wrapper)
        script = [Path(__file__).with_suffix(".ps1"), UTILITIES, Path(ansible.__path__[0], "module_utils")]
        self._log = folder / "session.log"
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [*machine.powershell, "-NoProfile", "-NonInteractive", "-File", *map(str, script)],
                env=machine.env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.kill()
        self._process.communicate()

    def kill(self) -> None:
        self._process.kill()

    def module(self, name: str, env: Mapping[str, str], /, **arguments: Any) -> dict[str, Any]:
        return self.script(ROOT / "plugins" / "modules" / f"{name}.ps1", env, **arguments)

    def script(self, path: Path, env: Mapping[str, str], /, **arguments: Any) -> Any:
        """The script finds its arguments in $complex_args, and prints one line of JSON."""
        assert self._process.stdin and self._process.stdout
        request = json.dumps({"script": path, "env": env, "arguments": arguments}, default=str)
        self._process.stdin.write(f"{request}\n".encode())
        self._process.stdin.flush()
        line = self._process.stdout.readline()
        if not line.startswith((b"{", b"[")) or line.startswith(b'{"crashed"'):
            raise LabError(f"{path.name} gave {line.decode()}\n{self._log.read_text()}")
        return json.loads(line)
