# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The command that repairs the hosts of this run, as the operator would type it in the same folder."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ansible import context
from ansible.playbook.task import Task

from .._model.settings import PREFIX
from .variables import plain

# The extra variables that a repair needs as well. None is a secret, and none replaces an identity that works.
_REPEATED = (
    "agents",
    "delegate",
    "domains",
    "fix_clock",
    "kube_context",
    "kubeconfig",
    "max_clock_skew",
    "max_reenrol",
    "puppet_ca_allows",
    "puppet_ca_bundle",
    "puppet_ca_cert",
    "puppet_ca_key",
    "puppet_ca_url",
    "puppet_config",
    "puppet_new_server",
    "puppet_previous_bundle",
    "reenrol_revoked",
    "renew_within",
    "report_dir",
    "time_servers",
)
_OWN_PLAYBOOKS = Path(__file__).resolve().parents[3] / "playbooks"


def repair_command(task: Task, task_vars: Mapping[str, Any], resolve: Callable[[str], Any]) -> list[str]:
    command = ["ansible-playbook"]
    for source in task_vars.get("ansible_inventory_sources") or ():
        command += ["-i", _short(Path(source)) if Path(source).exists() else str(source)]
    command += [_playbook(Path(task_vars["playbook_dir"])), "--become"]
    for given in context.CLIARGS.get("extra_vars") or ():
        if given.startswith("@"):
            command += ["-e", str(given)]
    extra_vars = task.get_variable_manager().extra_vars
    repeated = {PREFIX + name: plain(resolve(PREFIX + name)) for name in _REPEATED if PREFIX + name in extra_vars}
    if "@" in str(repeated.get(f"{PREFIX}puppet_ca_url")):
        # Such a URL is refused, and may hold a password.
        del repeated[f"{PREFIX}puppet_ca_url"]
    return [*command, "-e", json.dumps(repeated)] if repeated else command


def _playbook(folder: Path) -> str:
    """A clone is not installed, so Ansible would not find its playbook by name."""
    return _short(folder / "repair.yml") if folder.resolve() == _OWN_PLAYBOOKS else "nodecert.enrolment.repair"


def _short(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
