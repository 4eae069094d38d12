# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What must hold for each parser on any input. Seeded unit tests and `python -m fuzz` share these checks."""

from __future__ import annotations

# Each is a module with `samples()`, a list of good inputs, and `check(data)`, which raises on a fault.
PARSERS = (
    "der_keys",
    "der_records",
    "pem_files",
    "puppet_conf",
    "plain_yaml",
    "kubeconfig",
    "time_services",
)
