# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read the kubelet's flags and environment from its process, or from its unit while it is down."""

from __future__ import annotations

import glob
import os
import re
import shlex
from contextlib import suppress
from typing import Iterable, Iterator, Mapping, NamedTuple, Sequence

from .._node.files import CONFIG_LIMIT, FileProblem, read_file

UNIT_FOLDERS = (
    "/etc/systemd/system",
    "/run/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
)
DROP_IN_FOLDERS = tuple(f"{folder}/kubelet.service.d" for folder in UNIT_FOLDERS)
# No other flag is read, so that none can carry a secret off the node.
_VALUES = (
    "kubeconfig",
    "bootstrap-kubeconfig",
    "cert-dir",
    "root-dir",
    "config",
    "config-dir",
    "hostname-override",
    "pod-manifest-path",
    "client-ca-file",
    "tls-cert-file",
    "tls-private-key-file",
    "address",
    "port",
    "cloud-provider",
    "feature-gates",
    "container-runtime-endpoint",
)
_SWITCHES = ("rotate-certificates", "rotate-server-certificates", "anonymous-auth", "fail-swap-on")
_PATH_ENDINGS = ("config", "-dir", "-file", "-path")


class Flags(NamedTuple):
    values: dict[str, str]
    # The source is "process" or the unit's path. It is None if no kubelet was found.
    source: str | None
    environment: dict[str, str]
    # This is the running kubelet's folder in /proc.
    process: str | None = None


def read_flags(kubeconfig: str | None) -> Flags:
    """With `kubeconfig`, only a kubelet that uses that file counts."""
    for flags in (*_of_processes(), _of_unit()):
        if flags.source and kubeconfig in (None, flags.values.get("kubeconfig")):
            return flags
    return Flags({}, None, {})


def flags_in_container(kubeconfig: str) -> Flags:
    """Find the kubelet that knows this file by another path.

    Its other paths mean nothing outside its container, so they are left out.
    """
    for folder, values in _running_kubelets():
        if _is_same_file(f"{folder}/root{values['kubeconfig']}", kubeconfig):
            kept = {name: value for name, value in values.items() if not name.endswith(_PATH_ENDINGS)}
            return Flags(kept, "process", _environment_of(folder), folder)
    return Flags({}, None, {})


def flags_in(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Yield the names and values as Go reads them. A switch without a value is true."""
    for word, following in zip(words, [*words[1:], "--"]):
        name, equals, value = word[2:].partition("=")
        name = name.replace("_", "-")
        if word.startswith("--"):
            is_switch = name in _SWITCHES or following.startswith("--")
            yield name, value if equals else "true" if is_switch else following


def parse_flags(words: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, value in flags_in(words):
        if name not in _VALUES + _SWITCHES:
            continue
        if name == "feature-gates" and name in values:
            value = f"{values[name]},{value}"  # This flag adds to an earlier one.
        values[name] = value
    return values


def _with_absolute_paths(values: dict[str, str], working_folder: str) -> dict[str, str]:
    paths = {name: value for name, value in values.items() if value and name.endswith(_PATH_ENDINGS)}
    return {**values, **{name: os.path.join(working_folder, path) for name, path in paths.items()}}


def _working_folder(process: str) -> str:
    try:
        return os.readlink(f"{process}/cwd")
    except OSError:
        return "/"


def _running_kubelets() -> Iterator[tuple[str, dict[str, str]]]:
    for folder in glob.glob("/proc/[0-9]*"):
        with suppress(OSError):
            with open(f"{folder}/comm", "rb") as comm:
                if comm.read() != b"kubelet\n":
                    continue
            with open(f"{folder}/cmdline", "rb") as command:
                values = parse_flags(os.fsdecode(command.read()).split("\0"))
            if "kubeconfig" in values:
                yield folder, _with_absolute_paths(values, _working_folder(folder))


def _of_processes() -> Iterator[Flags]:
    """A kubelet in a container, as kind and minikube run them, is not this host's."""
    for folder, values in _running_kubelets():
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
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if name and equals:
            variables[name] = value
    return variables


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


def _assignments(text: str) -> Iterator[tuple[str, str]]:
    lines = [line.strip() for line in text.splitlines()]
    without_comments = "\n".join(line for line in lines if not line.startswith(("#", ";")))
    for line in without_comments.replace("\\\n", " ").split("\n"):
        name, equals, value = line.partition("=")
        if equals:
            yield name.strip(), value.strip()


def unit_path() -> str | None:
    for folder in UNIT_FOLDERS:
        path = f"{folder}/kubelet.service"
        if os.path.isfile(path):
            return path
    return None


def unit_files() -> list[str]:
    """Return the files from which systemd takes the kubelet's command and environment."""
    parts, text = _unit()
    return [*parts, *(path.lstrip("-") for path in _unit_settings(text)["EnvironmentFile"])]


def removed_unit_files(environment: Mapping[str, str]) -> list[str]:
    """An environment file may be missing, unless the running kubelet has got flags that nothing sets any more."""
    dummy, text = _unit()
    dummy, variables = read_unit(text)
    used = re.findall(r"\$\{?(\w+)", " ".join(_unit_settings(text)["ExecStart"]))
    if any(environment.get(name) and name not in variables for name in used):
        return [path for path in unit_files() if not os.path.exists(path)]
    return []


def _unit() -> tuple[list[str], str]:
    """Return the paths of the unit and its drop-ins, and their text."""
    unit = unit_path()
    parts = _with_drop_ins(unit) if unit else []
    return parts, "\n".join(map(_text, parts))


def _with_drop_ins(unit: str) -> list[str]:
    # Of drop-ins with the same name, the one in the earliest folder counts.
    drop_ins: dict[str, str] = {}
    for folder in DROP_IN_FOLDERS:
        for path in glob.glob(f"{folder}/*.conf"):
            drop_ins.setdefault(os.path.basename(path), path)
    return [unit, *(drop_ins[name] for name in sorted(drop_ins))]


def _of_unit() -> Flags:
    parts, text = _unit()
    if not parts:
        return Flags({}, None, {})
    command, environment = read_unit(text)
    working_folder = dict(_assignments(text)).get("WorkingDirectory", "").lstrip("-") or "/"
    return Flags(_with_absolute_paths(parse_flags(command), working_folder), parts[0], environment)


def _unit_settings(text: str) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {"ExecStart": [], "Environment": [], "EnvironmentFile": []}
    for name, value in _assignments(text):
        if name not in settings:
            continue
        if value:
            settings[name].append(value)
        else:
            settings[name].clear()  # To systemd, an empty value resets the list.
    return settings


def read_unit(text: str) -> tuple[list[str], dict[str, str]]:
    """Return the words of ExecStart, expanded as systemd does it, and the unit's variables."""
    settings = _unit_settings(text)
    variables = {}
    for line in settings["Environment"]:
        variables.update(_variables(_words(line)))
    for path in settings["EnvironmentFile"]:
        for name, value in _assignments(_text(path.lstrip("-"))):
            variables[name] = " ".join(_words(value))

    command: list[str] = []
    for word in _words(" ".join(settings["ExecStart"])):
        # $NAME is split into words, and ${NAME} is not.
        if re.fullmatch(r"\$\w+", word):
            command += _words(variables.get(word[1:], ""))
        else:
            command.append(re.sub(r"\$\{(\w+)\}", lambda match: variables.get(match[1], ""), word))
    return command, variables
