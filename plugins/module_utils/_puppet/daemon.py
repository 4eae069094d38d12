# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The agent's running service: its flags, which beat puppet.conf, and whether it still holds older files."""

from __future__ import annotations

import os
import re
import signal
import time
from typing import TYPE_CHECKING, Iterator, Sequence

from .._node import programs
from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file
from .conf import release_of

if TYPE_CHECKING:
    from .evidence import Config, OldDaemon, PemSetting

_OPTION_FILES = ("/etc/default/puppet", "/etc/sysconfig/puppet")
_SINGLE_RUN = {"-t", "--test", "-o", "--onetime", "--enable", "--disable", "--fingerprint"}
# These have no bearing on the agent's identity, and a packaged service passes them.
_IRRELEVANT = ("daemonize", "logdest", "verbose", "debug")


def find_old(config: Config, pid_files: Sequence[str]) -> OldDaemon | None:
    release = release_of(config["version"])
    if not config["is_running"] or not ((6, 5) <= release <= (6, 27) or (7, 0) <= release <= (7, 16)):
        return None
    return find(config, pid_files)


def find(config: Config, pid_files: Sequence[str]) -> OldDaemon | None:
    """The daemon that uses this configuration, of any version."""
    daemons = dict(_running())
    for pid_file in pid_files:
        try:
            pid = int(read_file(pid_file, CONFIG_LIMIT))
        except (FileProblem, ValueError):
            continue
        if pid in daemons and _uses(parse_flags(daemons[pid]), config["path"] or config["searched"][0]):
            loaded = _modified(pid_file)
            files: list[PemSetting] = ["hostcert", "localcacert"]
            changed = [name for name in files if _modified(config["settings"][name]) > loaded]
            is_detached = "--no-daemonize" not in daemons[pid]
            return {"pid": pid, "pid_file": pid_file, "changed": changed, "is_detached": is_detached}
    return None


def restart(daemon: OldDaemon, timeout: float) -> bool:
    """Send the signal of `systemctl reload puppet`. The daemon first ends any run. Returns whether it is back."""
    before, deadline = _modified(daemon["pid_file"]), time.monotonic() + timeout
    os.kill(daemon["pid"], signal.SIGHUP)
    while _modified(daemon["pid_file"]) <= before:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    return True


def _modified(path: str) -> float:
    try:
        return os.path.getmtime(path)
    except OSError:
        return 0


def flags(config_path: str | None) -> dict[str, str] | None:
    """Those of the running agent that uses this puppet.conf, or of any if none is given. None if no such agent runs."""
    for dummy, words in _running():
        found = parse_flags(words)
        if config_path is None or _uses(found, config_path):
            return found
    if config_path:
        return None
    return _of_stopped_service()


def parse_flags(words: Sequence[str]) -> dict[str, str]:
    found = {}
    for word, following in zip(words, [*words[1:], "-"]):
        if not word.startswith("--"):
            continue
        name, equals, value = word[2:].partition("=")
        if name.startswith("no-"):
            name, value = name[3:], "false"
        elif not equals:
            value = "true" if following.startswith("-") else following
        if name not in _IRRELEVANT:
            found[name] = value
    return found


def _uses(agent_flags: dict[str, str], config_path: str) -> bool:
    """Whether an agent with these flags reads this puppet.conf."""
    named = agent_flags.get("config")
    if not named and "confdir" in agent_flags:
        named = os.path.join(agent_flags["confdir"], "puppet.conf")
    if named:
        return os.path.realpath(named) == os.path.realpath(config_path)
    return re.fullmatch(r"(/usr/local)?/etc/(puppetlabs/)?puppet/puppet\.conf", config_path) is not None


def single_runs(config_path: str) -> set[int]:
    """The processes of the agents that use this puppet.conf for one run, as under cron."""
    return {
        pid for pid, words in _agents() if _SINGLE_RUN.intersection(words) and _uses(parse_flags(words), config_path)
    }


def _running() -> Iterator[tuple[int, list[str]]]:
    return ((pid, words) for pid, words in _agents() if not _SINGLE_RUN.intersection(words))


def _agents() -> Iterator[tuple[int, list[str]]]:
    """Each agent's pid, and its words after `puppet agent`. Any user can start a process that looks like one."""
    for pid, owner, words in _processes():
        for position, word in enumerate(words[:-1]):
            is_agent = os.path.basename(word) == "puppet" and words[position + 1] == "agent"
            if is_agent and owner == os.geteuid():
                yield pid, words[position + 2 :]


def _processes() -> Iterator[tuple[int, int, list[str]]]:
    if not os.path.isdir("/proc/self"):
        for line in programs.run("ps", "-axww", "-o", "pid=", "-o", "uid=", "-o", "args=").text.splitlines():
            process = re.match(r" *([0-9]+) +([0-9]+) (.*)", line)
            if process:
                yield int(process.group(1)), int(process.group(2)), process.group(3).split()
        return
    for pid in filter(str.isdigit, list_folder("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as stream:
                command = stream.read()
            # An agent in a container has files of its own.
            if b"puppet\0agent" in command and os.path.samefile(f"/proc/{pid}/root/etc", "/etc"):
                yield int(pid), os.stat(f"/proc/{pid}").st_uid, os.fsdecode(command).rstrip("\0").split("\0")
        except OSError:
            continue


def _of_stopped_service() -> dict[str, str] | None:
    for path in _OPTION_FILES:
        try:
            text = read_file(path, CONFIG_LIMIT).decode("utf-8", "replace")
        except FileProblem:
            continue
        options = re.search(r"""^PUPPET_EXTRA_OPTS=["']?([^"'\n]+)""", text, re.MULTILINE)
        if options:
            return parse_flags(options.group(1).split())
    return None
