# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Say why a host gave no evidence."""

from __future__ import annotations

import re

from .._model.findings import Finding, found

_OLD_PYTHON = re.compile(r"SyntaxError|requires (?:a minimum of )?Python (?:version )?\d|future feature annotations")
_NO_PYTHON = re.compile(
    r"module interpreter .* was not found|you probably need to set the interpreter"
    r"|python[\d.]*'?: (?:command )?not found"
)
# Before 2.19, ansible-core admits PowerShell 3.0 and refuses the module. Later it refuses the host.
_OLD_POWERSHELL = re.compile(r"Ansible requires PowerShell v\d|requires a minimum PowerShell version of")
_POWERSHELL_VERSION = re.compile(r"actual was \W*(\d+\.\d+)")
_STOCK_SSH = ("ssh", "ansible.builtin.ssh", "ansible.legacy.ssh")


def failed_probe(error: str, connection: str | None) -> Finding:
    if _OLD_POWERSHELL.search(error):
        return _old_powershell(error)
    if _OLD_PYTHON.search(error):
        return _python_unusable("is too old for the modules", error)
    if _NO_PYTHON.search(error):
        return _python_unusable("was not found", error)
    advice = None
    if connection in _STOCK_SSH:
        advice = (
            "Run the check_connection playbook to find out why. If the host runs Windows, "
            "set ansible_connection to nodecert.enrolment.auto_ssh instead of ssh."
        )
    return found("host_unreachable", error, advice=advice)


def no_agent(searched: list[str]) -> Finding:
    places = ", ".join(searched) or "an agent"
    return found("agent_not_found", f"Looked in vain for {places}.", searched=searched)


def forged_variables(names: list[str]) -> Finding:
    message = f"The host's facts set {', '.join(names)}, which only the inventory or the play may."
    advice = "Clear its cached facts. Unless a set_fact with cacheable put them there, the host may be compromised."
    return found("evidence_incomplete", message, advice=advice)


def unreadable_evidence(kind_of_error: str) -> Finding:
    message = f"The host returned evidence that cannot be read ({kind_of_error})."
    advice = "Run nodecert.enrolment.enrolment_info on it with -vvv, and look for noise from its login shell."
    return found("evidence_incomplete", message, advice=advice)


def _python_unusable(problem: str, error: str) -> Finding:
    advice = (
        "Install Python 3.8 or later (`dnf install python3.12`, `apt install python3`), and set "
        "ansible_python_interpreter to its path. Your ansible-core may need a later one than 3.8."
    )
    return found("python_unusable", f"The host's Python {problem}.", advice=advice, error=error)


def _old_powershell(error: str) -> Finding:
    message = "The host's Windows PowerShell is older than 5.1, which the modules need."
    version = _POWERSHELL_VERSION.search(error)
    if version:
        message = f"The host has Windows PowerShell {version[1]}, and the modules need 5.1."
    advice = (
        "Install Windows Management Framework 5.1, which needs .NET Framework 4.5.2 or later, "
        "and restart the host. For Windows Server 2012 R2 it is the update KB3191564."
    )
    return found("evidence_incomplete", message, advice=advice)
