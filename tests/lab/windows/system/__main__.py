# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Answer one call of cmdlets.psm1, or of w32tm.exe, from the node's state file. Every change is noted there."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

from . import acls, w32tm

TRANSITIONS = {"Resume-Service": "Running", "Start-Service": "Running", "Stop-Service": "Stopped"}
START_TYPES = {"Automatic": 2, "Manual": 3}


def ask(state: dict[str, Any], call: list[str]) -> bool:
    match call:
        case ["Get-Acl", path]:
            print(acls.read(Path(path)))
        case ["Set-Acl", path, sddl]:
            if not state["administrator"]:
                sys.exit("The security identifier is not allowed to be the owner of this object.")
            acls.write(Path(path), sddl)
        case ["Get-CimInstance", "Win32_ComputerSystem"]:
            if state["in_domain"] is None:
                sys.exit("Invalid class")
            print(json.dumps({"PartOfDomain": state["in_domain"]}))
        case ["Get-CimInstance", "Win32_Service"]:
            service = {"Name": "puppet", "State": state["services"].get("puppet")}
            print(json.dumps([{**service, "PathName": state["service_command"]}] if service["State"] else []))
        case ["Get-CimInstance", "Win32_Process"]:
            rubies = [state["service_command"], *state.get("runs", ())]
            print(json.dumps([{"ProcessId": number, "CommandLine": each} for number, each in enumerate(rubies, 1)]))
        case ["Get-ItemProperty", key]:
            values = state["registry"][key.rpartition("\\")[2]]
            print(json.dumps({**values, "Start": 4} if state["services"]["w32time"] == "Disabled" else values))
        case ["w32tm", "/query", "/status", "/verbose"]:
            sys.stdout.buffer.write(w32tm.status(state))
            sys.exit(state["services"]["w32time"] != "Running")
        case _:
            return False
    return True


def change(state: dict[str, Any], call: list[str]) -> None:
    clock = Path(state["clock"])
    match call:
        case [cmdlet, name] if cmdlet in TRANSITIONS:
            if state["services"][name] == "Disabled":
                sys.exit(f"Service '{name}' cannot be started.")
            state["services"][name] = TRANSITIONS[cmdlet]
        case ["Set-Date", seconds]:
            clock.write_text(f"{int(clock.read_text()) + round(float(seconds)):+d}\n")
        case ["Set-ItemProperty", key, name, value]:
            state["registry"][key.rpartition("\\")[2]][name] = json.loads(value)
        case ["Set-Service", "w32time", start_type]:
            state["registry"]["W32Time"]["Start"] = START_TYPES[start_type]
        case ["sc", "triggerinfo", "w32time", *_]:
            pass
        case ["w32tm", "/resync", *_]:
            state["time_source"] = state["time_source"] or w32tm.peer_that_is_followed(state)
            if state["time_source"] and not state["sync_error"]:
                clock.write_text("+0\n")
        case _:
            sys.exit(f"The lab has no stand-in for {call}.")
    state["changes"].append(" ".join(call))


def log(folder: Path, call: list[str]) -> bool:
    """A source's events are the lines of a file beside the state."""
    match call:
        case ["New-EventLog", "Application", source]:
            if (folder / f"{source}.events").exists():
                print("registered")
            (folder / f"{source}.events").touch()
        case ["Write-EventLog", "Application", source, message]:
            if not (folder / f"{source}.events").exists():
                sys.exit(f'The source name "{source}" does not exist on computer "localhost".')
            with (folder / f"{source}.events").open("a") as events:
                print(message, file=events)
        case _:
            return False
    return True


def main() -> None:
    file = Path(os.environ["LAB_WINDOWS_STATE"])
    state = json.loads(file.read_text())
    if not (log(file.parent, sys.argv[1:]) or ask(state, sys.argv[1:])):
        change(state, sys.argv[1:])
        file.write_text(json.dumps(state))


if __name__ == "__main__":
    main()
