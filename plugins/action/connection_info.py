# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run a module on a host and copy a file to it. If that fails, find out why."""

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
from ansible.plugins.connection import ConnectionBase, ssh
from ansible.plugins.loader import connection_loader

from ..plugin_utils._ansible import core_internals
from ..plugin_utils._ansible.module_results import problem_of
from ..plugin_utils._connection.check import Check, Failure, Obstacle, reconcile, summary
from ..plugin_utils._connection.shells import WINDOWS_SHELLS
from ..plugin_utils._connection.ssh_check import ARGUMENT_OPTIONS, SshSettings, check_ssh
from ..plugin_utils._connection.ssh_probe import HAS_PARAMIKO
from ..plugin_utils._connection.winrm_check import HAS_PYWINRM, WinrmCheck

_BAD_HOST_KEY = ("host_key_unknown", "host_key_changed", "host_key_revoked")
# After these, WinRM is not checked. It would get the same password, which SSH has just seen
# refused, or has kept from a host that did not verify.
_WITHHOLD_PASSWORD = ("login_refused", "login_not_checked", *_BAD_HOST_KEY)
# After these, Ansible's own attempt could only fail too, or stop to ask a question.
_SKIP_ATTEMPT = ("connection_settings_invalid", *_BAD_HOST_KEY)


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
        """Return the checks by transport, with the host's own transport first."""
        transport = self._connection.transport
        if transport == "winrm":
            check = self._check_winrm(self._connection)
            if check.works:
                self._check_become(check)
                check = reconcile(check, self._attempt(variables))
            return {"winrm": check}
        if not isinstance(self._connection, ssh.Connection):
            check = Check({}, variables={"ansible_connection": transport})
            if core_internals.is_windows(self._connection):
                self._check_become(check)
            return {transport: reconcile(check, self._attempt(variables))}

        check = self._check_ssh(variables)
        if check.stages.get("shell") in WINDOWS_SHELLS:
            self._check_become(check)
        if not check.has_any(_SKIP_ATTEMPT):
            check = reconcile(check, self._attempt_over_ssh(check, variables))
        checks = {"ssh": check}
        has_winrm_variables = any(name.startswith("ansible_winrm_") for name in variables)
        if has_winrm_variables and not check.has_any(_WITHHOLD_PASSWORD):
            checks["winrm"] = self._check_winrm(self._winrm_beside_ssh(variables))
        return checks

    def _check_become(self, check: Check) -> None:
        """The host runs Windows. This collection's modules leave sudo out there, but other tasks fail for it."""
        context = self._play_context
        method = str(context.become_method).rpartition(".")[2]
        if not context.become or method == "runas":
            return
        is_left_out = _is_auto_ssh(self._connection) and context.become_user in (None, "root")
        message = f"The host runs Windows, and become is on with the method {method}."
        check.obstacles.append(Obstacle("become_method_wrong", message, blocks=not is_left_out))
        check.variables["ansible_become"] = False

    def _attempt_over_ssh(self, check: Check, variables: Mapping[str, Any]) -> Failure | None:
        connection = self._connection
        with tempfile.TemporaryDirectory() as scratch:
            configured = connection.get_option("ssh_args") or ""
            connection.set_option("ssh_args", f"{_harmless_ssh_args(check, scratch)} {configured}")
            connection.set_option("reconnection_retries", 0)
            # An earlier login, with other settings, must not stand in for this one.
            connection.set_option("control_path_dir", scratch)
            if _is_auto_ssh(connection):
                connection.detect()
            failure = self._attempt(variables)
            with contextlib.suppress(AnsibleError):
                ssh.Connection.reset(connection)
        return failure

    def _attempt(self, variables: Mapping[str, Any]) -> Failure | None:
        """Run a module and copy a file through Ansible itself, with the host's own connection."""
        return self._attempt_module(variables) or self._attempt_transfer()

    def _attempt_module(self, variables: Mapping[str, Any]) -> Failure | None:
        module = "ansible.builtin.ping"
        arguments: dict[str, Any] = {}
        if core_internals.is_windows(self._connection):
            module = "nodecert.enrolment.win_examine"
            arguments = {"agents": [], "gather": []}
        try:
            result = self._execute_module(module, arguments, task_vars=dict(variables))
        except AnsibleConnectionFailure as error:
            return Failure("connection", str(error))
        except AnsibleError as error:
            return Failure("module", str(error))
        problem = problem_of(result)
        return Failure("module", problem) if problem else None

    def _attempt_transfer(self) -> Failure | None:
        try:
            folder = self._make_tmp_path()
            try:
                path = self._connection._shell.join_path(folder, "nodecert-check")
                self._transfer_data(path, "nodecert")
                # With pipelining, the module has not shown that a become_user can be handed a file.
                self._fixup_perms2([folder, path], execute=False)
            finally:
                self._remove_tmp_path(folder)
        except AnsibleError as error:
            return Failure("transfer", str(error))
        return None

    def _check_ssh(self, variables: Mapping[str, Any]) -> Check:
        if not HAS_PARAMIKO:
            reason = "for SSH, in version 3.2 or later"
            raise AnsibleActionFail(missing_required_lib("paramiko", reason=reason))
        connection = self._connection
        program = connection.get_option("ssh_executable")
        try:
            # auto_ssh's own method would already have changed what is to be checked.
            stock_command = ssh.Connection._build_command(connection, program, "ssh")
        except (AnsibleError, ValueError) as error:
            message = f"Ansible rejects its settings: {error}"
            return Check({"login": None}, [Obstacle("connection_settings_invalid", message)])
        command = [os.fsdecode(word) for word in stock_command]
        auto_ssh = _is_auto_ssh(connection)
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
        """Return the stock winrm plugin with the host's variables, but not with its SSH port."""
        names = [name for name in variables if name.startswith("ansible_winrm_")]
        extras = {name: self._templar.template(variables[name]) for name in names}
        shared = {
            "ansible_host": self._connection.get_option("host"),
            "ansible_user": self._connection.get_option("remote_user"),
            "ansible_password": self._connection.get_option("password") or self._play_context.password,
            "ansible_port": 5985 if extras.get("ansible_winrm_scheme") == "http" else 5986,
        }
        connection = connection_loader.get("winrm", self._play_context)
        # Like Ansible, pass the variables that the plugin does not declare on to pywinrm.
        declared = constants.config.get_plugin_vars("connection", "winrm")
        undeclared = {name: value for name, value in extras.items() if name not in declared}
        connection.set_options(var_options={**shared, **extras, "_extras": undeclared})
        return connection


def _is_auto_ssh(connection: ConnectionBase) -> bool:
    return connection.has_option("windows_multiplexing")


def _harmless_ssh_args(check: Check, scratch: str) -> str:
    """With these arguments, ssh neither changes known_hosts nor repeats a wrong password."""
    # ssh adds a new host key to the first of these files.
    files = [f"{scratch}/known_hosts", *check.known_hosts_files]
    quoted = " ".join(f'"{path}"' for path in files)
    settings = [f"UserKnownHostsFile={quoted}", "UpdateHostKeys=no", "NumberOfPasswordPrompts=1"]
    if check.was_password_refused:
        # ssh may still log in with a key that paramiko cannot use.
        settings.extend(["PasswordAuthentication=no", "KbdInteractiveAuthentication=no"])
    words = []
    for setting in settings:
        words.extend(["-o", setting])
    return shlex.join(words)
