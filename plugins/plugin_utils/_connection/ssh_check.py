# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Lay what a host's SSH server can do beside what Ansible is set to ask of it."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from .arguments import NO_COMPRESSION, NO_MULTIPLEXING, Override, overridden, split_flags, without_secrets
from .causes import Check, Obstacle
from .shells import WINDOWS_SHELLS
from .ssh_login import Credentials
from .ssh_probe import SshProbe, Stages
from .ssh_route import Route

PLAIN = (NO_MULTIPLEXING, NO_COMPRESSION)
ARGUMENT_OPTIONS = ("ssh_args", "ssh_common_args", "ssh_extra_args")


@dataclass(frozen=True)
class SshSettings:
    """A host's connection settings. `command` is what the stock plugin would run, without the operands."""

    command: Sequence[str]
    name: str
    password: str | None
    arguments: Mapping[str, str]
    shell_type: str | None
    transfer_method: str
    auto_ssh: bool
    # Whether ansible_connection has picked the plugin.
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
        probe.walk()
        check.obstacles = [*_of_the_shell(probe, settings), *_mismatches(probe.stages, route, settings)]
        check.variables = _stock_variables(probe.stages, settings)
    except Obstacle as obstacle:
        check.obstacles = [obstacle]
        check.has_spent_password = obstacle.code.startswith("login_") and credentials.has_sent_password
    is_refused = probe.stages.login == "refused"
    for path, mode in credentials.too_open.items():
        message = f"{path} has the mode {mode:o}, and ssh uses no key that others can read or write."
        check.obstacles.insert(0, Obstacle("key_file_too_open", message, blocks=is_refused))
    check.seen = asdict(probe.stages)
    return check


def _of_the_shell(probe: SshProbe, settings: SshSettings) -> Iterator[Obstacle]:
    if probe.has_posix_shell_on_windows:
        yield Obstacle("default_shell_unsupported", "The host runs Windows, and its DefaultShell is a POSIX shell.")
    if probe.stages.shell in WINDOWS_SHELLS and not settings.auto_ssh and settings.is_chosen_by_variable:
        message = "The host runs Windows, and ansible_connection gives it the stock ssh connection."
        yield Obstacle("auto_ssh_bypassed", message, blocks=False)
    if probe.greeting and probe.stages.file_transfer != "sftp":
        message = f"The profile of the login's shell prints text before each command: {probe.greeting}"
        yield Obstacle("profile_prints_text", message, blocks=False)


def _mismatches(stages: Stages, route: Route, settings: SshSettings) -> Iterator[Obstacle]:
    windows = stages.shell in WINDOWS_SHELLS
    adjusted = windows and settings.auto_ssh
    if not stages.compression:
        asked = bool(route.setting("compression")) and not adjusted
        yield Obstacle("compression_dropped", "The server drops logins that use compression.", blocks=asked)
    if not stages.second_session:
        asked = bool(route.setting("controlmaster")) and (not adjusted or settings.windows_multiplexing)
        yield Obstacle("second_session_dropped", "The server allows no second session on a connection.", blocks=asked)
    declared = settings.shell_type
    if (declared != stages.shell) if windows else (declared in WINDOWS_SHELLS):
        message = f"The default shell is {stages.shell}, but ansible_shell_type is {declared or 'not set'}."
        yield Obstacle("shell_type_wrong", message, blocks=bool(declared) or not settings.auto_ssh)
    if stages.file_transfer != "sftp":
        yield Obstacle("sftp_unavailable", "The server offers no SFTP.", blocks=settings.transfer_method == "sftp")


def _stock_variables(stages: Stages, settings: SshSettings) -> dict[str, Any]:
    windows = stages.shell in WINDOWS_SHELLS
    variables: dict[str, Any] = {"ansible_connection": "ssh"}
    if windows or settings.shell_type in WINDOWS_SHELLS:
        variables["ansible_shell_type"] = stages.shell if windows else "sh"
    if not (stages.compression and stages.second_session):
        variables.update(_plain_arguments(settings.arguments))
    if stages.file_transfer != "sftp" and not windows:
        variables["ansible_ssh_transfer_method"] = "piped"
    elif stages.file_transfer == "scp":
        # From OpenSSH 9, scp speaks SFTP unless told otherwise.
        variables.update(ansible_ssh_transfer_method="scp", ansible_scp_extra_args="-O")
    return variables


def _plain_arguments(arguments: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """ssh_args comes first on the command line and takes the settings. The others change only to lose a flag."""
    for option, text in arguments.items():
        words = shlex.split(text)
        if option == "ssh_args":
            yield "ansible_ssh_args", _shown(words, PLAIN)
        elif any(
            flag and flag in each.ssh_flags for flag, value in split_flags(words, program="ssh") for each in PLAIN
        ):
            without_flags = [each._replace(settings=()) for each in PLAIN]
            yield f"ansible_{option}", _shown(words, without_flags)


def _shown(words: Sequence[str], overrides: Sequence[Override]) -> str:
    return shlex.join(without_secrets(overridden(words, program="ssh", overrides=overrides)))
