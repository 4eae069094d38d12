# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Compare what a host's SSH server can do with what Ansible is set to ask of it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .arguments import NO_COMPRESSION, NO_MULTIPLEXING, Override, overridden, split_flags, without_secrets
from .check import Check, Obstacle
from .shells import WINDOWS_SHELLS
from .ssh_login import Credentials
from .ssh_probe import SftpFailure, SshProbe, Stages
from .ssh_route import Route

# With these overrides, ssh asks the server for nothing but one plain session.
PLAIN = (NO_MULTIPLEXING, NO_COMPRESSION)
ARGUMENT_OPTIONS = ("ssh_args", "ssh_common_args", "ssh_extra_args")
# The exit statuses with which sh and cmd say that they could not start a program.
_SHELL_STATUSES = {126: "cannot be executed", 127: "is not found", 9009: "is not found"}


@dataclass(frozen=True)
class SshSettings:
    """A host's connection settings."""

    # The stock plugin would run this command, followed by the host's name.
    command: Sequence[str]
    name: str
    password: str | None
    arguments: Mapping[str, str]
    shell_type: str | None
    transfer_method: str
    auto_ssh: bool
    # This is true if ansible_connection has picked the plugin.
    is_chosen_by_variable: bool
    windows_multiplexing: bool


def check_ssh(settings: SshSettings) -> Check:
    try:
        route = Route.resolve(settings.command, settings.name)
    except Obstacle as obstacle:
        return Check(asdict(Stages(host=settings.name)), [obstacle])
    credentials = Credentials(route, settings.password)
    probe = SshProbe(route, credentials)
    check = Check({}, known_hosts_files=route.setting("userknownhostsfile").split())
    try:
        probe.run()
        check.obstacles.extend(_shell_obstacles(probe, settings))
        check.obstacles.extend(_mismatches(probe.stages, route, settings))
        check.obstacles.extend(_transfer_obstacles(probe, settings))
        check.variables = _stock_variables(probe.stages, settings)
    except Obstacle as obstacle:
        check.obstacles = [obstacle]
        if obstacle.code.startswith("login_"):
            check.was_password_refused = credentials.has_sent_password

    is_refused = probe.stages.login == "refused"
    for path, mode in credentials.too_open.items():
        message = f"{path} has the mode {mode:o}, and ssh uses no key that others can read or write."
        check.obstacles.insert(0, Obstacle("key_file_too_open", message, blocks=is_refused))
    check.stages = asdict(probe.stages)
    return check


def _shell_obstacles(probe: SshProbe, settings: SshSettings) -> Iterator[Obstacle]:
    if probe.has_posix_shell_on_windows:
        message = "The host runs Windows, and its DefaultShell is a POSIX shell."
        yield Obstacle("default_shell_unsupported", message)
    is_stock_by_variable = settings.is_chosen_by_variable and not settings.auto_ssh
    if probe.stages.shell in WINDOWS_SHELLS and is_stock_by_variable:
        message = "The host runs Windows, and ansible_connection gives it the stock ssh connection."
        yield Obstacle("auto_ssh_bypassed", message, blocks=False)


def _transfer_obstacles(probe: SshProbe, settings: SshSettings) -> Iterator[Obstacle]:
    failure = probe.sftp_failure
    if failure is None:
        return
    needs_sftp = settings.transfer_method == "sftp"
    is_only_the_profile = failure.is_enabled and not failure.exit_status
    if probe.profile_output:
        message = f"The profile of the login's shell prints text before each command: {probe.profile_output}"
        yield Obstacle("profile_prints_text", message, blocks=needs_sftp)
        if is_only_the_profile:
            return
    if failure.is_enabled:
        yield _broken_sftp(failure, is_windows=probe.stages.shell in WINDOWS_SHELLS, blocks=needs_sftp)
    else:
        yield Obstacle("sftp_unavailable", "The server has no sftp subsystem.", blocks=needs_sftp)


def _broken_sftp(failure: SftpFailure, *, is_windows: bool, blocks: bool) -> Obstacle:
    if failure.exit_status is None:
        fault = "what it starts speaks no SFTP"
    else:
        meaning = _SHELL_STATUSES.get(failure.exit_status, "ends at once")
        fault = f"its program {meaning} (exit status {failure.exit_status})"
    cure = "`Subsystem sftp internal-sftp`, which needs no program,"
    if is_windows:
        cure = "the full path of sftp-server.exe, without blanks, on the line `Subsystem sftp`"
    advice = (
        f"Put {cure} into the host's sshd_config, see that no ForceCommand takes its place, and restart sshd. "
        "Or choose another transfer method."
    )
    return Obstacle("sftp_unavailable", f"The sftp subsystem is enabled, but {fault}.", blocks=blocks, advice=advice)


def _mismatches(stages: Stages, route: Route, settings: SshSettings) -> Iterator[Obstacle]:
    """Yield what the server cannot do. That blocks Ansible only if Ansible asks for it."""
    compresses = bool(route.setting("compression"))
    multiplexes = bool(route.setting("controlmaster"))
    if settings.auto_ssh and stages.shell in WINDOWS_SHELLS:
        compresses = False
        multiplexes = multiplexes and settings.windows_multiplexing

    if not stages.compression:
        message = "The server drops logins that use compression."
        yield Obstacle("compression_dropped", message, blocks=compresses)
    if not stages.second_session:
        message = "The server allows no second session on a connection."
        yield Obstacle("second_session_dropped", message, blocks=multiplexes)
    if not _shell_type_fits(settings.shell_type, stages.shell):
        declared = settings.shell_type or "not set"
        message = f"The default shell is {stages.shell}, but ansible_shell_type is {declared}."
        is_detected = settings.auto_ssh and not settings.shell_type
        yield Obstacle("shell_type_wrong", message, blocks=not is_detected)


def _shell_type_fits(shell_type: str | None, shell: str | None) -> bool:
    if shell in WINDOWS_SHELLS:
        return shell_type == shell
    return shell_type not in WINDOWS_SHELLS


def _stock_variables(stages: Stages, settings: SshSettings) -> dict[str, Any]:
    """Return the host variables with which the stock ssh connection works."""
    is_windows = stages.shell in WINDOWS_SHELLS
    variables: dict[str, Any] = {"ansible_connection": "ssh"}
    if is_windows:
        variables["ansible_shell_type"] = stages.shell
    elif settings.shell_type in WINDOWS_SHELLS:
        variables["ansible_shell_type"] = "sh"
    if not (stages.compression and stages.second_session):
        variables.update(_plain_arguments(settings.arguments))
    if stages.file_transfer != "sftp" and not is_windows:
        variables["ansible_ssh_transfer_method"] = "piped"
    elif stages.file_transfer == "scp":
        # From OpenSSH 9, scp speaks SFTP unless told otherwise.
        variables.update(ansible_ssh_transfer_method="scp", ansible_scp_extra_args="-O")
    return variables


def _plain_arguments(arguments: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Yield the ansible_ssh_*args variables that turn off multiplexing and compression.

    ssh_args comes first on the command line, so it takes the settings. The other two change only
    if they have a flag that would defeat those settings.
    """
    for option, text in arguments.items():
        words = shlex.split(text)
        if option == "ssh_args":
            yield "ansible_ssh_args", _printable_arguments(words, PLAIN)
        elif _has_conflicting_flag(words):
            only_flags = [override._replace(settings=()) for override in PLAIN]
            yield f"ansible_{option}", _printable_arguments(words, only_flags)


def _has_conflicting_flag(words: Sequence[str]) -> bool:
    flags = {flag for flag, dummy in split_flags(words, program="ssh")}
    return any(flags.intersection(override.ssh_flags) for override in PLAIN)


def _printable_arguments(words: Sequence[str], overrides: Sequence[Override]) -> str:
    return shlex.join(without_secrets(overridden(words, program="ssh", overrides=overrides)))
