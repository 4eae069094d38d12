# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Say why a host gave no evidence."""

from __future__ import annotations

import re

from .._model.findings import Finding, found

# What follows these words is from ssh, its proxy command or the server's banner, and not from a module.
_NOT_CONNECTED = re.compile(r"Failed to connect to the host via |Data could not be sent to remote host")
_OLD_PYTHON = re.compile(
    r"\bSyntaxError(?::|$)|future feature annotations|cannot import name '\w+' from 'typing'"
    r"|ansible-core requires a minimum of Python|Ansible requires Python [\d.]+ or newer on the target"
)
_NO_PYTHON = re.compile(
    r"module interpreter .* was not found|you probably need to set the interpreter"
    r"|(?:^|[\s/'])python[\d.]*'?: (?:(?:command )?not found|No such file or directory)"
    r"|(?:no such file or directory|command not found): \S*python[\d.]*(?:\s|$)"
)
# Before 2.19, ansible-core admits PowerShell 3.0 and refuses the module. Later it refuses the host.
_OLD_POWERSHELL = re.compile(r"Ansible requires PowerShell v\d|requires a minimum PowerShell version of")
_POWERSHELL_VERSION = re.compile(r"actual was \W*(\d+\.\d+)")
# This is matched without blanks, since PowerShell wraps lines within words. Its error ids are never translated.
_APPLICATION_CONTROL = re.compile(
    r"ConstrainedLanguage|DotSourceNotSupported|inthislanguagemode|isnottrustedtorun"
    r"|blockedbygrouppolicy|DeviceGuardpolicy|ApplicationControlpolicyhasblocked"
)
_BECOME_NOT_FOR_WINDOWS = re.compile(
    r"shell family is incompatible with the \S+ become plugin|is not supported by the Windows exec wrapper"
)
_BECOME_FAILED = re.compile(
    r"(?:Missing|Incorrect) [\w.]+ password|waiting for privilege escalation prompt|is not in the sudoers file"
    r"|sudo: (?:a password is required|sorry, you must have a tty|(?:command )?not found)"
)
_NO_TEMPORARY_FOLDER = re.compile(r"Failed to create temporary directory")
_STOCK_SSH = ("ssh", "ansible.builtin.ssh", "ansible.legacy.ssh")

BECOME_ON_WINDOWS_ADVICE = (
    "Set ansible_become to false for this host, or ansible_become_method to runas together with an ansible_become_user."
)


def failed_probe(error: str, connection: str | None) -> Finding:
    explained = fault_after_login(error)
    if explained:
        return explained
    advice = None
    if connection in _STOCK_SSH:
        advice = (
            "Run the check_connection playbook to find out why. If the host runs Windows, "
            "set ansible_connection to nodecert.enrolment.auto_ssh instead of ssh."
        )
    return found("host_unreachable", error, advice=advice)


def fault_after_login(error: str) -> Finding | None:
    """Recognise, in Ansible's words, why no module runs on a host that has let it in."""
    if _NOT_CONNECTED.search(error):
        return None
    if _OLD_POWERSHELL.search(error):
        return _old_powershell(error)
    if _APPLICATION_CONTROL.search("".join(error.split())):
        return _application_control(error)
    if _OLD_PYTHON.search(error):
        return _python_unusable("is too old for the modules", error)
    if _NO_PYTHON.search(error):
        return _python_unusable("was not found", error)
    if _BECOME_NOT_FOR_WINDOWS.search(error):
        return found("host_unreachable", error, advice=BECOME_ON_WINDOWS_ADVICE)
    if _BECOME_FAILED.search(error):
        advice = (
            "The login works, and become does not. Give its password with --ask-become-pass or "
            "ansible_become_password, and check that the host has the become method and lets this account use it."
        )
        return found("host_unreachable", error, advice=advice)
    if _NO_TEMPORARY_FOLDER.search(error):
        advice = (
            "The login works, but cannot write to its temporary folder. Make room there, or set ansible_remote_tmp. "
            "If the host runs Windows, set ansible_connection to nodecert.enrolment.auto_ssh."
        )
        return found("host_unreachable", error, advice=advice)
    return None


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


def _application_control(error: str) -> Finding:
    message = "Ansible logs in, but the host's application control (WDAC or AppLocker) refuses its PowerShell modules."
    advice = (
        "This collection's modules are not signed and need PowerShell's full language mode. Have the policy's owner "
        "exempt the host, or check its agent by hand with `puppet agent --test --noop`."
    )
    return found("evidence_incomplete", message, advice=advice, error=error)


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
