# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run one of the collection's Python modules without a playbook."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def run_module(
    name: str, arguments: Mapping[str, Any], *, python: str | Path = sys.executable, **how: Any
) -> dict[str, Any]:
    """`how` goes to subprocess.run."""
    start = (
        f"import sys, runpy; sys.path += {sys.path!r}; "
        f"runpy.run_module('ansible_collections.nodecert.enrolment.plugins.modules.{name}', run_name='__main__')"
    )
    given = {key: each for key, each in arguments.items() if each is not None}
    options = json.dumps({"ANSIBLE_MODULE_ARGS": {**given, "_ansible_no_log": True}})
    ended = subprocess.run([python, "-Bc", start], input=options, stdout=subprocess.PIPE, text=True, check=False, **how)
    return json.loads(ended.stdout)
