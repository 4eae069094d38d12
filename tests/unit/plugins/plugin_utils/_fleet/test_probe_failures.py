# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What Ansible says of a host that cannot run the probe, and the finding that it gets."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.probe_failures import failed_probe


@pytest.mark.parametrize(
    ("error", "code", "words"),
    [
        ("Ansible requires PowerShell v5.1", "evidence_incomplete", "Windows Management Framework 5.1"),
        (
            "This module cannot run as it requires a minimum PowerShell version of 5.1, actual was 4.0",
            "evidence_incomplete",
            "has Windows PowerShell 4.0",
        ),
        ("SyntaxError: future feature annotations is not defined", "python_unusable", "too old"),
        ("ansible-core requires a minimum of Python version 3.7. Current version: 3.6.8", "python_unusable", "too old"),
        ("/bin/sh: 1: /usr/bin/python3: not found", "python_unusable", "was not found"),
        ("/bin/sh: line 1: /usr/bin/python3: No such file or directory", "python_unusable", "was not found"),
        ("zsh:1: no such file or directory: /usr/bin/python3", "python_unusable", "was not found"),
        ("ansible-core requires a minimum of Python2 version 2.7 or Python3 version 3.6", "python_unusable", "too old"),
        ("Ansible requires Python 3.9 or newer on the target.", "python_unusable", "too old"),
        ("Failed to connect to the host via ssh: Connection refused", "host_unreachable", "auto_ssh"),
        # A proxy command runs on the controller.
        ("Failed to connect to the host via ssh: sh: 1: exec: python3: not found", "host_unreachable", "auto_ssh"),
        ("Failed to connect to the host via ssh: SyntaxError: invalid syntax", "host_unreachable", "auto_ssh"),
        ("MODULE FAILURE /etc/profile: 3: ipython: not found", "host_unreachable", "check_connection"),
        ("FullyQualifiedErrorId : CannotCreateTypeConstrainedLang uage", "evidence_incomplete", "WDAC"),
        (
            "Cannot run untrusted PowerShell script 'x.ps1' in ConstrainedLanguage mode with module util imports.",
            "evidence_incomplete",
            "WDAC",
        ),
        ("This program is blocked by group policy.", "evidence_incomplete", "AppLocker"),
        ("Missing sudo password", "host_unreachable", "--ask-become-pass"),
        ("Timeout (12s) waiting for privilege escalation prompt: ", "host_unreachable", "--ask-become-pass"),
        ("The powershell shell family is incompatible with the sudo become plugin", "host_unreachable", "runas"),
        ("Failed to create temporary directory. In some cases", "host_unreachable", "ansible_remote_tmp"),
    ],
)
def test_failure_is_named_with_what_to_do(error, code, words):
    finding = failed_probe(error, "ssh")
    assert finding.code == code
    assert words in finding.message + finding.advice
