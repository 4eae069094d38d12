# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a command line does on a Windows host that has PowerShell and no Python."""

from __future__ import annotations

import base64
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..playbooks import ROOT
from ..processes import LabError, require_sandbox

PWSH = ROOT / ".tools" / "powershell" / "bin" / "pwsh"
POWERSHELL_NAMES = ("powershell", "powershell.exe", "PowerShell", "PowerShell.exe")
POSIX_PROGRAM = re.compile(r"""(?:^|[&|;]\s*)['"]?(/bin/sh|(?:/[\w/.-]*/)?python[\d.]*)['"]?(?:\s|;|$)""")
ENCODED_COMMAND = re.compile(r"-EncodedCommand'? '?([\w+/=]+)", re.IGNORECASE)


class Machine:
    """`env` adds to the environment of every command, and `wrapper` is a command put in front of PowerShell."""

    def __init__(
        self, folder: Path, *, env: Mapping[str, str] | None = None, wrapper: Sequence[str | Path] = ()
    ) -> None:
        require_sandbox()
        if not PWSH.exists():
            raise LabError(f"{PWSH} is missing. tests/lab/toolchain.py installs it.")
        self.home, temp, system = folder / "home", folder / "temp", folder / "system32"
        for path in (self.home, temp, system):
            path.mkdir(parents=True, exist_ok=True)
        programs = dict.fromkeys(POWERSHELL_NAMES, f'exec {PWSH} "$@"') | {"chcp.com": "exit 0"}
        for name, script in programs.items():
            (system / name).write_text(f"#!/bin/sh\n{script}\n")
            (system / name).chmod(0o755)
        self.has_powershell_on_path = True
        # WDAC and AppLocker put unsigned code into PowerShell's constrained language mode.
        self.has_application_control = False
        self.powershell = [*map(str, wrapper), str(PWSH)]
        self.env = {
            "OS": "Windows_NT",
            "COMSPEC": r"C:\Windows\system32\cmd.exe",
            "LANG": "C.UTF-8",
            "PATH": "/usr/bin:/bin",
            "NO_COLOR": "1",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
            "DOTNET_EnableDiagnostics": "0",
            "DOTNET_TieredPGO": "0",
            "DOTNET_EnableWriteXorExecute": "0",
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)),
            **dict.fromkeys(("TEMP", "TMP", "TMPDIR"), str(temp)),
            **(env or {}),
        }
        self.env["PATH"] = f"{system}:{self.env['PATH']}"

    def argv(self, line: str, *, shell: str) -> list[str]:
        """The local command that behaves as `line` does in `shell`, which is cmd, powershell or Git's bash."""
        if shell == "bash":
            return ["bash", "-c", line]
        if program := _posix_program(line):
            if shell == "cmd":
                return _refusal("The system cannot find the path specified.")
            return _refusal(f"The term '{program}' is not recognized as the name of a cmdlet.")
        if self.has_application_control:
            line = ENCODED_COMMAND.sub(_constrained, line)
        if shell == "powershell":
            return [*self.powershell, "-NoProfile", "-Command", line]
        return self._through_cmd(line)

    def _through_cmd(self, line: str) -> list[str]:
        variables = {name.upper(): value for name, value in self.env.items()}
        line = re.sub(r"%(\w+)%", lambda found: variables.get(found[1].upper(), found[0]), line)
        line = re.sub(r"^chcp\.com 65001 [^&]*&1 && ", "", line)
        line = re.sub(r"\^(.)", r"\1", line)
        program, dummy, rest = line.partition(" ")
        if program.lower() == "echo":
            return ["printf", r"%s\r\n", rest]
        if program.strip('"') in POWERSHELL_NAMES and self.has_powershell_on_path:
            return [*self.powershell, *shlex.split(rest)]
        return _refusal(f"'{program}' is not recognized as an internal or external command.")


def _posix_program(line: str) -> str | None:
    if found := POSIX_PROGRAM.search(line):
        return found[1]
    if encoded := ENCODED_COMMAND.search(line):
        script = base64.b64decode(encoded[1]).decode("utf-16-le")
        return next(filter(None, map(_posix_program, script.splitlines())), None)
    return None


def _constrained(command: re.Match[str]) -> str:
    script = base64.b64decode(command[1]).decode("utf-16-le")
    # The mode applies to what is parsed after it has been set.
    quoted = script.replace("'", "''")
    script = (
        "$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'\n"
        f"$lines = @($input)\nInvoke-Expression ('$lines | & {{' + '{quoted}' + '}}')"
    )
    return command[0].replace(command[1], base64.b64encode(script.encode("utf-16-le")).decode())


def _refusal(message: str) -> list[str]:
    return ["sh", "-c", r'printf "%s\r\n" "$0" >&2; exit 1', message]
