# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Recognise a Windows host whose PowerShell is too old for the modules."""

from __future__ import annotations

import re

from .._model.findings import Finding, found

# Before 2.19, ansible-core admits PowerShell 3.0 and then refuses the module. Later ones refuse the host.
_REFUSAL = re.compile(r"Ansible requires PowerShell v\d|requires a minimum PowerShell version of")
_ACTUAL = re.compile(r"actual was \W*(\d+\.\d+)")
_ADVICE = (
    "Install Windows Management Framework 5.1, which needs .NET Framework 4.5.2 or later, and restart the host. "
    "For Windows Server 2012 R2 it is the update KB3191564."
)


def old_powershell(error: str) -> Finding | None:
    """The finding for a probe that failed with this error, or None if the error has another cause."""
    if not _REFUSAL.search(error):
        return None
    message = "The host's Windows PowerShell is older than 5.1, which the modules need."
    if actual := _ACTUAL.search(error):
        message = f"The host has Windows PowerShell {actual[1]}, and the modules need 5.1."
    return found("evidence_incomplete", message, advice=_ADVICE)
