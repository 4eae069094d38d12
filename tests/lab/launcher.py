# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run an entry point as Ansible does with pipelining, but without Ansible."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._ansible.launch import launcher_options

from .playbooks import ROOT


def launch(
    entry_point: str, arguments: Mapping[str, Any], *, python: str | Path = sys.executable, **how: Any
) -> dict[str, Any]:
    """`how` goes to subprocess.run."""
    options = json.dumps(launcher_options(entry_point, arguments))
    source = (ROOT / "plugins" / "modules" / "launcher.py").read_text()
    program = source.replace("<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>", options)
    ended = subprocess.run([python], input=program, stdout=subprocess.PIPE, text=True, check=True, **how)
    return json.loads(ended.stdout)
