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
        ("Failed to connect to the host via ssh: Connection refused", "host_unreachable", "auto_ssh"),
    ],
)
def test_failure_is_named_with_what_to_do(error, code, words):
    finding = failed_probe(error, "ssh")
    assert finding.code == code
    assert words in finding.message + finding.advice
