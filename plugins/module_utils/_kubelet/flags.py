# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The kubelet's flags and environment: those of the running process, or of its systemd unit while it is down."""

from __future__ import annotations

import glob
import os
import re
import shlex
from contextlib import suppress
from typing import Iterable, Iterator, NamedTuple, Sequence

from .._node.files import CONFIG_LIMIT, FileProblem, read_file

UNIT_FOLDERS = ("/etc/systemd/system", "/run/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system")
# No other flag is read, so that none can carry a secret off the node.
_VALUES = (
    "kubeconfig",
    "bootstrap-kubeconfig",
    "cert-dir",
    "config",
    "config-dir",
    "hostname-override",
    "client-ca-file",
    "tls-cert-file",
    "tls-private-key-file",
)
_SWITCHES = ("rotate-certificates", "rotate-server-certificates")


class Flags(NamedTuple):
    values: dict[str, str]
    source: str | None  # process, or the unit's path
    environment: dict[str, str]
    # The running kubelet's folder in /proc.
    process: str | None = None


def read_flags(kubeconfig: str | None) -> Flags:
    """With `kubeconfig`, only a kubelet that uses that file counts."""
    for flags in (*_of_processes(), _of_unit()):
        if flags.source and kubeconfig in (None, flags.values.get("kubeconfig")):
            return flags
    return Flags({}, None, {})


def flags_in_container(kubeconfig: str) -> Flags:
    """Of a kubelet that knows this file by another path. Its other paths mean nothing here, so they are left out."""
    for folder, values in _kubelets():
        if _is_same_file(f"{folder}/root{values['kubeconfig']}", kubeconfig):
            kept = {name: values[name] for name in ("hostname-override", *_SWITCHES) if name in values}
            return Flags(kept, "process", _environment_of(folder), folder)
    return Flags({}, None, {})


def parse_flags(words: Sequence[str]) -> dict[str, str]:
    found = {}
    for word, following in zip(words, [*words[1:], ""]):
        name, equals, value = word[2:].partition("=")
        name = name.replace("_", "-")
        if word.startswith("--") and name in _VALUES + _SWITCHES:
            found[name] = value if equals else "true" if name in _SWITCHES else following
    return found


def _kubelets() -> Iterator[tuple[str, dict[str, str]]]:
    for folder in glob.glob("/proc/[0-9]*"):
        with suppress(OSError):
            with open(f"{folder}/comm", "rb") as comm:
                if comm.read() != b"kubelet\n":
                    continue
            with open(f"{folder}/cmdline", "rb") as command:
                values = parse_flags(os.fsdecode(command.read()).split("\0"))
            if "kubeconfig" in values:
                yield folder, values


def _of_processes() -> Iterator[Flags]:
    """A kubelet in a container, as kind and minikube run them, is not this host's."""
    for folder, values in _kubelets():
        path = values.get("config") or values["kubeconfig"]
        if _is_same_file(f"{folder}/root{path}", path):
            yield Flags(values, "process", _environment_of(folder), folder)


def _environment_of(folder: str) -> dict[str, str]:
    try:
        with open(f"{folder}/environ", "rb") as stream:
            return _variables(os.fsdecode(stream.read()).split("\0"))
    except OSError:
        return {}


def _variables(assignments: Iterable[str]) -> dict[str, str]:
    parts = (assignment.partition("=") for assignment in assignments)
    return {name: value for name, equals, value in parts if name and equals}


def _is_same_file(theirs: str, ours: str) -> bool:
    try:
        return os.path.samefile(theirs, ours)
    except OSError as error:
        # Only root may look into another user's process.
        return isinstance(error, PermissionError) and os.path.exists(ours)


def _text(path: str) -> str:
    try:
        return read_file(path, CONFIG_LIMIT).decode("utf-8", "replace")
    except FileProblem:
        return ""


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()


def _assignments(text: str) -> list[tuple[str, str]]:
    lines = [line.strip() for line in text.splitlines()]
    joined = "\n".join(line for line in lines if not line.startswith(("#", ";"))).replace("\\\n", " ")
    return [
        (name.strip(), value.strip())
        for name, equals, value in (line.partition("=") for line in joined.split("\n"))
        if equals
    ]


def unit_path() -> str | None:
    return next(filter(os.path.isfile, (f"{folder}/kubelet.service" for folder in UNIT_FOLDERS)), None)


def _of_unit() -> Flags:
    unit = unit_path()
    if not unit:
        return Flags({}, None, {})
    drop_ins = {
        os.path.basename(path): path
        for folder in reversed(UNIT_FOLDERS)
        for path in glob.glob(f"{folder}/kubelet.service.d/*.conf")
    }
    texts = [_text(path) for path in (unit, *(drop_ins[name] for name in sorted(drop_ins)))]
    command, environment = read_unit("\n".join(texts))
    return Flags(parse_flags(command), unit, environment)


def read_unit(text: str) -> tuple[list[str], dict[str, str]]:
    """The words of ExecStart, with variables expanded as systemd does, and the variables."""
    settings: dict[str, list[str]] = {"ExecStart": [], "Environment": [], "EnvironmentFile": []}
    for name, value in _assignments(text):
        if name in settings:
            settings[name] = [*settings[name], value] if value else []
    variables = _variables(word for line in settings["Environment"] for word in _words(line))
    for path in settings["EnvironmentFile"]:
        variables.update((name, " ".join(_words(value))) for name, value in _assignments(_text(path.lstrip("-"))))
    command: list[str] = []
    for word in _words(" ".join(settings["ExecStart"])):
        if re.fullmatch(r"\$\w+", word):
            command += _words(variables.get(word[1:], ""))
        else:
            command.append(re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match.group(1), ""), word))
    return command, variables
