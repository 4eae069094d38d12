# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run a module on a host and copy a file to it. Where that fails, find out why from the controller."""

from __future__ import annotations

import contextlib
import os
import shlex
import tempfile
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure, AnsibleError
from ansible.module_utils.basic import missing_required_lib
from ansible.plugins.action import ActionBase
from ansible.plugins.connection import ssh
from ansible.plugins.loader import connection_loader

from ..plugin_utils._ansible import core_internals
from ..plugin_utils._ansible.module_results import problem_of
from ..plugin_utils._connection.causes import Check, Obstacle, summary
from ..plugin_utils._connection.ssh_check import ARGUMENT_OPTIONS, SshSettings, check_ssh
from ..plugin_utils._connection.ssh_probe import HAS_PARAMIKO
from ..plugin_utils._connection.trial import Failure, judged
from ..plugin_utils._connection.winrm_check import HAS_PYWINRM, WinrmCheck

# WinRM would get the same password, which may just have been refused, or was kept from a host that did not verify.
_WITHHOLD_PASSWORD = ("login_refused", "login_not_checked", "host_key_unknown", "host_key_changed", "host_key_revoked")
# After these, Ansible's own attempt could only fail too, or stop to ask a question.
_FINAL = ("connection_settings_invalid", "host_key_unknown", "host_key_changed", "host_key_revoked")


class ActionModule(ActionBase):
    _VALID_ARGS: frozenset[str] = frozenset()
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        self.validate_argument_spec({})
        if self._task.delegate_to:
            raise AnsibleActionFail(
                "connection_info checks the task's own host, from the controller. Remove delegate_to."
            )
        return {**result, "changed": False, **summary(self._checks(task_vars or {}))}

    def _checks(self, variables: dict[str, Any]) -> dict[str, Check]:
        """The host's own connection comes first."""
        transport = self._connection.transport
        if transport == "winrm":
            check = self._check_winrm(self._connection)
            return {"winrm": judged(check, self._try(variables)) if check.works else check}
        if not isinstance(self._connection, ssh.Connection):
            return {transport: judged(Check({}, variables={"ansible_connection": transport}), self._try(variables))}
        checks = {"ssh": self._try_ssh(self._check_ssh(variables), variables)}
        withholds = any(obstacle.code in _WITHHOLD_PASSWORD for obstacle in checks["ssh"].obstacles)
        if not withholds and any(name.startswith("ansible_winrm_") for name in variables):
            checks["winrm"] = self._check_winrm(self._winrm_beside_ssh(variables))
        return checks

    def _try_ssh(self, check: Check, variables: Mapping[str, Any]) -> Check:
        connection, codes = self._connection, [obstacle.code for obstacle in check.obstacles]
        if any(code in _FINAL for code in codes):
            return check
        with tempfile.TemporaryDirectory() as scratch:
            # ssh adds a new host key to the first of these files.
            files = " ".join(f'"{path}"' for path in (f"{scratch}/known_hosts", *check.known_hosts_files))
            options = [f"UserKnownHostsFile={files}", "UpdateHostKeys=no", "NumberOfPasswordPrompts=1"]
            if check.has_spent_password:
                # A wrong password costs one attempt. ssh may still log in with a key that paramiko cannot use.
                options += ["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"]
            own = shlex.join(word for option in options for word in ("-o", option))
            connection.set_option("ssh_args", f"{own} {connection.get_option('ssh_args') or ''}")
            connection.set_option("reconnection_retries", 0)
            # An earlier login, with other settings, must not stand in for this one.
            connection.set_option("control_path_dir", scratch)
            if connection.has_option("windows_multiplexing"):
                connection.detect()
            failure = self._try(variables)
            with contextlib.suppress(AnsibleError):
                ssh.Connection.reset(connection)
        return judged(check, failure)

    def _try(self, variables: Mapping[str, Any]) -> Failure | None:
        """Through Ansible itself, with the host's own connection."""
        connection, stage = self._connection, "module"
        module, arguments = "ansible.builtin.ping", {}
        if core_internals.is_windows(connection):
            module, arguments = "nodecert.enrolment.win_examine", {"agents": list[str](), "gather": []}
            core_internals.drop_posix_become(connection)
        try:
            if problem := problem_of(self._execute_module(module, arguments, task_vars=dict(variables))):
                return Failure(stage, problem)
            stage, folder = "transfer", self._make_tmp_path()
            try:
                self._transfer_data(connection._shell.join_path(folder, "nodecert-check"), "nodecert")
            finally:
                self._remove_tmp_path(folder)
        except AnsibleConnectionFailure as error:
            return Failure("connection" if stage == "module" else stage, str(error))
        except AnsibleError as error:
            return Failure(stage, str(error))
        return None

    def _check_ssh(self, variables: Mapping[str, Any]) -> Check:
        if not HAS_PARAMIKO:
            raise AnsibleActionFail(missing_required_lib("paramiko", reason="for SSH, in version 3.2 or later"))
        connection = self._connection
        program = connection.get_option("ssh_executable")
        try:
            command = [os.fsdecode(word) for word in ssh.Connection._build_command(connection, program, "ssh")]
        except (AnsibleError, ValueError) as error:
            return Check(
                {"login": None}, [Obstacle("connection_settings_invalid", f"Ansible rejects its settings: {error}")]
            )
        auto_ssh = connection.has_option("windows_multiplexing")
        settings = SshSettings(
            command=command[command.index(program) :],
            name=str(connection.get_option("host") or self._play_context.remote_addr),
            password=connection.get_option("password") or self._play_context.password,
            arguments={option: connection.get_option(option) or "" for option in ARGUMENT_OPTIONS},
            shell_type=self._play_context.shell,
            transfer_method=connection.get_option("ssh_transfer_method"),
            auto_ssh=auto_ssh,
            is_chosen_by_variable="ansible_connection" in variables,
            windows_multiplexing=auto_ssh and connection.get_option("windows_multiplexing"),
        )
        return check_ssh(settings)

    def _check_winrm(self, connection: Any) -> Check:
        if not HAS_PYWINRM:
            raise AnsibleActionFail(missing_required_lib("pywinrm"))
        return WinrmCheck(connection, timeout=self._play_context.timeout).run()

    def _winrm_beside_ssh(self, variables: dict[str, Any]) -> Any:
        """The stock plugin with the host's variables, except for ansible_port, which is the SSH server's."""
        names = [name for name in variables if name.startswith("ansible_winrm_")]
        extras = {name: self._templar.template(variables[name]) for name in names}
        shared = {
            "ansible_host": self._connection.get_option("host"),
            "ansible_user": self._connection.get_option("remote_user"),
            "ansible_password": self._connection.get_option("password") or self._play_context.password,
            "ansible_port": 5985 if extras.get("ansible_winrm_scheme") == "http" else 5986,
        }
        connection = connection_loader.get("winrm", self._play_context)
        own = constants.config.get_plugin_vars("connection", "winrm")
        unlisted = {name: value for name, value in extras.items() if name not in own}
        connection.set_options(var_options={**shared, **extras, "_extras": unlisted})
        return connection
