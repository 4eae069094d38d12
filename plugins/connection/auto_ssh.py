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
  - Once a run, it asks each host for its default shell. A POSIX host is then treated as the stock plugin treats it.
  - For a Windows host it selects the C(cmd) or C(powershell) shell and PowerShell modules, and turns off multiplexing
    and compression for C(ssh), C(sftp) and C(scp), whatever the arguments or C(ssh_config) say.
notes:
  - A declared C(ansible_shell_type) is trusted, and saves the question. With a password and C(ssh_askpass) it is still
    asked, so that a wrong password costs one attempt.
  - On Windows, a request to become C(root) by any method other than C(runas) is left out.
  - Run with C(-vvv) to see what was detected and changed.
extends_documentation_fragment:
  - nodecert.enrolment._stock_ssh
  - ansible.builtin.connection_pipelining
options:
  windows_multiplexing:
    description: Leave multiplexing as it is configured for Windows hosts too. Compression stays off.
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
from ..plugin_utils._connection.quoting import quotable
from ..plugin_utils._connection.shells import QUESTION, WINDOWS_SHELLS, ShellMemo, shell_that_answered

display = Display()
core_internals.reuse_stock_options(__name__, DOCUMENTATION)

# The options that decide which machine and account a command reaches.
ROUTE = ("port", "remote_user", "ssh_executable", "ssh_args", "ssh_common_args", "ssh_extra_args")
SSH_FAILED = 255
LOGGED_IN = re.compile(r"^(?:.*: )?Authenticated to ", re.MULTILINE)
REFUSED = re.compile(r"Permission denied \([\w,@.-]+\)\.|Too many authentication failures")
PASSWORD_REFUSED = re.compile(r"Next authentication method: password(?!.*partial success)", re.DOTALL)
DEBUG_LINE = re.compile(rb"^debug\d: .*\n", re.MULTILINE)


class LoginDropped(AnsibleAuthenticationFailure):
    """The server hung up after a successful login. The stock plugin does not retry this class of failure."""


class OtherMethodNeeded(AnsibleAuthenticationFailure):
    """The login failed, but not for a wrong password."""


class Connection(ssh.Connection):
    """`transport` stays "ssh", since core words its errors by it."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._overrides: tuple[Override, ...] = ()
        self._failure: AnsibleError | None = None
        self._shell_declared = self._waits_for_host = False

    def set_options(self, task_keys: Any = None, var_options: Any = None, direct: Any = None) -> None:
        """Detect here: in __init__ the options are unknown, and by _connect the module has been chosen."""
        super().set_options(task_keys=task_keys, var_options=var_options, direct=direct)
        self.host = self.get_option("host") or self._play_context.remote_addr
        task = task_keys or {}
        self._failure = None
        self._waits_for_host = core_internals.waits_for_host(task)
        # Core later writes the shell in use back into the play context, where it looks declared.
        self._shell_declared = bool(self._play_context.shell)
        if self._shell_declared:
            self._adopt(core_internals.shell_family(self), source="declared")
        elif known := self._memo.recall():
            self._adopt(known, source="detected earlier")
            return
        if self._must_ask and not self._waits_for_host and core_internals.needs_connection(task):
            self.detect()

    def detect(self) -> None:
        """Adjust to the host's shell. An action that declares no need of a connection calls this before it uses one.

        A failure is kept for the first use of the connection, which is where Ansible expects it.
        """
        if self._failure or not self._must_ask:
            return
        try:
            shell = self._memo.recall_or(self._ask_for_shell)
            if not self._shell_declared:
                self._adopt(shell, source="detected")
        except AnsibleError as failure:
            self._failure = failure

    def reset(self) -> None:
        super().reset()
        self._memo.forget()
        failed, self._failure = self._failure, None
        if failed or self._waits_for_host:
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
        """Unlike sshpass, the askpass mechanism repeats a wrong password for each method that the server offers."""
        askpass = self.has_option("password_mechanism") and self.get_option("password_mechanism") == "ssh_askpass"
        return askpass and self._has_password and not self.get_option("pkcs11_provider")

    @property
    def _must_ask(self) -> bool:
        """The question also tries the password, by one method only."""
        return not self._shell_declared or self._repeats_password

    @property
    def _memo(self) -> ShellMemo:
        return ShellMemo(core_internals.run_folder(), route=[self.host, *map(self.get_option, ROUTE)])

    def _ask_for_shell(self) -> str:
        """Ask as the stock plugin would, so that a POSIX host's tasks share this login."""
        try:
            shell, logged_in = self._ask_as_configured()
        except LoginDropped:
            display.vvv("auto_ssh: the login was dropped; asking without multiplexing and compression", host=self.host)
            return self._ask(NO_MULTIPLEXING, NO_COMPRESSION)[0]
        if shell in WINDOWS_SHELLS and logged_in:
            # The question's own control master would linger unused, or pass on its compression.
            super().reset()
        return shell

    def _ask_as_configured(self) -> tuple[str, bool]:
        if self._repeats_password:
            with contextlib.suppress(OtherMethodNeeded):
                return self._ask(ONE_PASSWORD_METHOD)
        return self._ask(REPORT_LOGIN)

    def _ask(self, *overrides: Override) -> tuple[str, bool]:
        """Return the shell, and whether asking took a new login."""
        declared = self._overrides if self._shell_declared else ()
        self._overrides = (*declared, *overrides)
        try:
            command = self._build_command(self.get_option("ssh_executable"), "ssh", self.host, QUESTION)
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
            self._overrides, changes = (NO_COMPRESSION,), "compression off"
        else:
            self._overrides, changes = (NO_MULTIPLEXING, NO_COMPRESSION), "multiplexing and compression off"
        # Any other account is left to fail: the task must not run as somebody else than it asked for.
        if self.become and self.become.name != "runas" and self._play_context.become_user in (None, "root"):
            changes += f", {self.become.name} left out"
            self.set_become_plugin(None)
        display.vvv(f"auto_ssh: Windows with {shell}, {source}; PowerShell modules, {changes}", host=self.host)

    def _build_command(self, binary: str, subsystem: str, *other_args: bytes | str) -> list[bytes]:
        command = super()._build_command(binary, subsystem, *other_args)
        if self._overrides:
            # sshpass may come before the program.
            options = slice(command.index(os.fsencode(binary)) + 1, len(command) - len(other_args))
            words = [os.fsdecode(word) for word in command[options]]
            command[options] = map(os.fsencode, overridden(words, program=subsystem, overrides=self._overrides))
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
        """Retries, and the fall-back from sftp to scp, would each offer a refused password again."""
        if refusal := REFUSED.search(stderr):
            # The line names the user and host, which may be a jump host's.
            said = quotable(stderr[: refusal.end()].rpartition("\n")[2])
            if ONE_PASSWORD_METHOD in self._overrides and not PASSWORD_REFUSED.search(stderr):
                raise OtherMethodNeeded(said)
            if self._has_password:
                takes_password = "password" in refusal[0] or "keyboard-interactive" in refusal[0]
                cause = "Invalid/incorrect password" if takes_password else "The login was refused"
                self._failure = AnsibleAuthenticationFailure(f"{cause}: {said}")
                raise self._failure
        elif {REPORT_LOGIN, ONE_PASSWORD_METHOD} & set(self._overrides) and LOGGED_IN.search(stderr):
            raise LoginDropped("The server dropped the login.")
