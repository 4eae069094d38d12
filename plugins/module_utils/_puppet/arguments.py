# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The options with which a node-side module is told about the Puppet agent."""

from __future__ import annotations

from typing import Any, Mapping

from .settings import AgentConfig, read_config

ARGUMENT_SPEC: dict[str, Any] = {
    "puppet_config": {"type": "path"},
    "puppet_settings": {"type": "dict", "default": {}},
    "puppet_proxy_password": {"type": "str", "no_log": True},
    "timeout": {"type": "int", "default": 10},
}


def agent_config(params: Mapping[str, Any]) -> AgentConfig:
    password = {"http_proxy_password": params["puppet_proxy_password"]} if params["puppet_proxy_password"] else {}
    return read_config(params["puppet_config"], {**params["puppet_settings"], **password})
