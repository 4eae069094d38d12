# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The stock ssh connection, adjusted for each host that turns out to be Windows."""

from __future__ import annotations

DOCUMENTATION = r"""
name: auto_ssh
short_description: Connect through SSH to POSIX and Windows hosts alike, with no settings
version_added: 0.1.0
author: nodecert.enrolment maintainers (@nodecert)
description:
  - A drop-in for P(ansible.builtin.ssh#connection), with all of its options and variables.
  - Once in a run, it probes each host's default shell with one C(echo) command. For a POSIX host it then changes
    nothing.
  - For a Windows host it selects the C(cmd) or C(powershell) shell and PowerShell modules, and turns off multiplexing
    and compression for C(ssh), C(sftp) and C(scp), whatever the arguments or C(ssh_config) say.
notes:
  - If you set C(ansible_shell_type), the plugin uses it and does not probe the host's shell. The exception is a host
    whose password goes through C(ssh_askpass). That host is still probed, so that a wrong password costs one attempt.
  - On Windows, the plugin skips a request to become C(root), unless the become method is C(runas).
  - Run with C(-vvv) to see which shell the plugin detected, and what it changed.
extends_documentation_fragment:
  - nodecert.enrolment._stock_ssh
  - ansible.builtin.connection_pipelining
options:
  windows_multiplexing:
    description:
      - With V(true), a Windows host keeps the multiplexing that C(ssh_args) or C(ssh_config) asks for.
      - With V(false), the plugin turns multiplexing off for Windows hosts. Compression is off for them either way.
    type: bool
    default: false
    ini:
      - section: auto_ssh_connection
        key: windows_multiplexing
    env:
      - name: ANSIBLE_AUTO_SSH_WINDOWS_MULTIPLEXING
    vars:
      - name: ansible_auto_ssh_windows_multiplexing
"""

import contextlib
import os
import re
from typing import Any

from ansible.errors import AnsibleAuthenticationFailure, AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection import ssh
from ansible.utils.display import Display

from ..plugin_utils._connection import core_internals
from ..plugin_utils._connection.arguments import (
    NO_COMPRESSION,
    NO_MULTIPLEXING,
    ONE_PASSWORD_METHOD,
    REPORT_LOGIN,
    Override,
    overridden,
)
from ..plugin_utils._connection.quoting import LOGIN_REFUSED, quotable
from ..plugin_utils._connection.shells import SHELL_PROBE, WINDOWS_SHELLS, ShellCache, shell_that_answered

display = Display()
core_internals.reuse_stock_options(__name__, DOCUMENTATION)

# These options decide which machine and account a command reaches.
ROUTE = ("port", "remote_user", "ssh_executable", "ssh_args", "ssh_common_args", "ssh_extra_args")
SSH_FAILED = 255
LOGGED_IN = re.compile(r"^(?:.*: )?Authenticated to ", re.MULTILINE)
PASSWORD_REFUSED = re.compile(r"Next authentication method: password(?!.*partial success)", re.DOTALL)
DEBUG_LINE = re.compile(rb"^debug\d: .*\n", re.MULTILINE)


class LoginDropped(AnsibleAuthenticationFailure):
    """The server hung up after a successful login.

    This is an authentication failure only so that the stock plugin does not retry it.
    """


class OtherMethodNeeded(AnsibleAuthenticationFailure):
    """The login failed, but not for a wrong password."""


class Connection(ssh.Connection):
    """`transport` stays "ssh", since ansible-core chooses its error messages by it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._overrides: tuple[Override, ...] = ()
        self._failure: AnsibleError | None = None
        self._shell_declared = False
        self._waits_for_host = False

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        """Detect the shell as soon as the options are known.

        __init__ does not have them yet, and by _connect Ansible has already chosen the module.
        """
        super().set_options(task_keys=task_keys, var_options=var_options, direct=direct)
        self.host = self.get_option("host") or self._play_context.remote_addr
        task = task_keys or {}
        self._failure = None
        self._waits_for_host = core_internals.waits_for_host(task)
        # Core later writes the shell in use back into the play context, where it looks declared.
        self._shell_declared = bool(self._play_context.shell)
        if self._shell_declared:
            self._adopt(core_internals.shell_family(self), source="declared")
        else:
            cached = self._shell_cache.get()
            if cached:
                self._adopt(cached, source="detected earlier")
                return
        if self._waits_for_host or not self._must_probe:
            return
        if core_internals.needs_connection(task):
            self.detect()

    def detect(self) -> None:
        """Probe the host's shell, and adjust to it.

        An action that declares no need of a connection must call this before it uses one.
        A failure is kept for the first use of the connection, which is where Ansible expects it.
        """
        if self._failure or not self._must_probe:
            return
        try:
            shell = self._shell_cache.get_or_probe(self._probe_shell)
            if not self._shell_declared:
                self._adopt(shell, source="detected")
        except AnsibleError as failure:
            self._failure = failure

    def reset(self) -> None:
        super().reset()
        self._shell_cache.clear()
        had_failed = self._failure is not None
        self._failure = None
        if had_failed or self._waits_for_host:
            self.detect()

    def _connect(self) -> Connection:
        if self._failure:
            raise self._failure
        return self

    @property
    def _has_password(self) -> bool:
        return bool(self.get_option("password") or self._play_context.password)

    @property
    def _repeats_password(self) -> bool:
        """Unlike sshpass, ssh_askpass repeats a wrong password for each method of the server."""
        if not self.has_option("password_mechanism"):
            return False
        if self.get_option("password_mechanism") != "ssh_askpass":
            return False
        return self._has_password and not self.get_option("pkcs11_provider")

    @property
    def _must_probe(self) -> bool:
        """The probe also serves to try the password, by one method only."""
        return not self._shell_declared or self._repeats_password

    @property
    def _shell_cache(self) -> ShellCache:
        route = [self.host, *map(self.get_option, ROUTE)]
        return ShellCache(core_internals.run_folder(), route=route)

    def _probe_shell(self) -> str:
        """Log in as the stock plugin would, so that a POSIX host's tasks share this login."""
        try:
            shell, logged_in = self._probe_as_configured()
        except LoginDropped:
            message = "auto_ssh: the login was dropped; asking without multiplexing and compression"
            display.vvv(message, host=self.host)
            shell, dummy = self._probe(NO_MULTIPLEXING, NO_COMPRESSION)
            return shell
        if shell in WINDOWS_SHELLS and logged_in:
            # The probe's own control master would linger unused, or pass on its compression.
            super().reset()
        return shell

    def _probe_as_configured(self) -> tuple[str, bool]:
        if self._repeats_password:
            with contextlib.suppress(OtherMethodNeeded):
                return self._probe(ONE_PASSWORD_METHOD)
        return self._probe(REPORT_LOGIN)

    def _probe(self, *overrides: Override) -> tuple[str, bool]:
        """Return the shell, and whether the probe took a new login."""
        declared = self._overrides if self._shell_declared else ()
        self._overrides = (*declared, *overrides)
        try:
            program = self.get_option("ssh_executable")
            command = self._build_command(program, "ssh", self.host, SHELL_PROBE)
            dummy, stdout, stderr = self._run(command, None, sudoable=False)
        finally:
            self._overrides = declared
        return shell_that_answered(stdout), bool(LOGGED_IN.search(os.fsdecode(stderr)))

    def _adopt(self, shell: str, *, source: str) -> None:
        if shell not in WINDOWS_SHELLS:
            display.vvv(f"auto_ssh: POSIX shell, {source}; nothing changed", host=self.host)
            return
        core_internals.use_windows_shell(self, shell)
        if self.get_option("windows_multiplexing"):
            self._overrides = (NO_COMPRESSION,)
            changes = "compression off"
        else:
            self._overrides = (NO_MULTIPLEXING, NO_COMPRESSION)
            changes = "multiplexing and compression off"
        if self._becomes_posix_root:
            changes += f", {self.become.name} left out"
            self.set_become_plugin(None)
        message = f"auto_ssh: Windows with {shell}, {source}; PowerShell modules, {changes}"
        display.vvv(message, host=self.host)

    @property
    def _becomes_posix_root(self) -> bool:
        """A task that asks for another account is left to fail, and not run as the wrong user."""
        if not self.become or self.become.name == "runas":
            return False
        return self._play_context.become_user in (None, "root")

    def _build_command(self, binary: str, subsystem: str, *other_args: bytes | str) -> list[bytes]:
        command = super()._build_command(binary, subsystem, *other_args)
        if self._overrides:
            # sshpass may come before the program.
            start = command.index(os.fsencode(binary)) + 1
            end = len(command) - len(other_args)
            options = [os.fsdecode(word) for word in command[start:end]]
            options = overridden(options, program=subsystem, overrides=self._overrides)
            command[start:end] = map(os.fsencode, options)
        return command

    def _bare_run(self, *args: Any, **kwargs: Any) -> tuple[int, bytes, bytes]:
        try:
            returncode, stdout, stderr = super()._bare_run(*args, **kwargs)
        except (AnsibleConnectionFailure, ssh.AnsibleControlPersistBrokenPipeError) as failure:
            self._stop_pointless_retries(str(failure))
            raise
        if returncode == SSH_FAILED:
            self._stop_pointless_retries(stderr.decode(errors="replace"))
        if ONE_PASSWORD_METHOD in self._overrides and not self.get_option("verbosity"):
            stderr = DEBUG_LINE.sub(b"", stderr)
        return returncode, stdout, stderr

    def _stop_pointless_retries(self, stderr: str) -> None:
        """Each retry, and the fall-back from sftp to scp, would offer a refused password again."""
        refusal = LOGIN_REFUSED.search(stderr)
        if not refusal:
            logs_login = REPORT_LOGIN in self._overrides or ONE_PASSWORD_METHOD in self._overrides
            if logs_login and LOGGED_IN.search(stderr):
                raise LoginDropped("The server dropped the login.")
            return

        # The line names the user and host, which may be a jump host's.
        line = quotable(stderr[: refusal.end()].rpartition("\n")[2])
        if ONE_PASSWORD_METHOD in self._overrides and not PASSWORD_REFUSED.search(stderr):
            raise OtherMethodNeeded(line)
        if self._has_password:
            takes_password = "password" in refusal[0] or "keyboard-interactive" in refusal[0]
            cause = "Invalid/incorrect password" if takes_password else "The login was refused"
            self._failure = AnsibleAuthenticationFailure(f"{cause}: {line}")
            raise self._failure
