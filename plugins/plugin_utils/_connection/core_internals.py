# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What auto_ssh needs of ansible-core beyond the ssh plugin's own methods.

These are private parts of ansible-core, so the tests run them on every supported release.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import yaml
from ansible import constants
from ansible.plugins.connection import ssh
from ansible.plugins.loader import action_loader, get_shell_plugin, module_loader

WINDOWS_TRAITS = (
    "has_native_async",
    "always_pipeline_modules",
    "module_implementation_preferences",
    "allow_executable",
)
# These actions never connect, but do not say so.
OFFLINE_ACTIONS = ("meta", "pause")


def run_folder() -> str:
    """Return a folder that only this run and its forks use, and that is removed when it ends."""
    return constants.DEFAULT_LOCAL_TMP


def reuse_stock_options(plugin: str, documentation: str) -> None:
    """Spare each task the parsing of the stock options, which a playbook run has already parsed."""
    config = constants.config
    stock = config.get_configuration_definitions("connection", "ssh")
    if stock:
        own = yaml.load(documentation, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["options"]
        config.initialize_plugin_configuration_definitions("connection", plugin, {**stock, **own})


def waits_for_host(task: Mapping[str, Any]) -> bool:
    """wait_for_connection resets the connection before each try, which wastes an earlier login."""
    return _builtin_name(task) == "wait_for_connection"


def needs_connection(task: Mapping[str, Any]) -> bool:
    name, collections = task.get("action"), task.get("collections")
    if not name:
        return True
    if _builtin_name(task) in OFFLINE_ACTIONS:
        return False
    module = module_loader.find_plugin_with_context(name, collection_list=collections)
    action_name = module.action_plugin or name
    if not action_loader.has_plugin(action_name, collection_list=collections):
        return True
    action = action_loader.get(action_name, class_only=True, collection_list=collections)
    return getattr(action, "_requires_connection", True)


def shell_family(connection: ssh.Connection) -> str:
    return connection._shell.SHELL_FAMILY


def use_windows_shell(connection: ssh.Connection, shell: str) -> None:
    """Set the connection up as the stock constructor does if ansible_shell_type is this shell."""
    if getattr(connection._shell, "_IS_WINDOWS", False) and shell_family(connection) == shell:
        return
    model = ssh.Connection(connection._play_context, shell=get_shell_plugin(shell_type=shell))
    for name in ("_shell", *WINDOWS_TRAITS):
        if name in vars(model):
            vars(connection)[name] = vars(model)[name]


def _builtin_name(task: Mapping[str, Any]) -> str:
    return str(task.get("action")).removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")
