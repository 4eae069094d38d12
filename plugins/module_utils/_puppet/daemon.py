# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The flags with which the agent's service runs. They beat puppet.conf."""

from __future__ import annotations

import os
import re
from typing import Iterator, Sequence

from .._node import programs
from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file

_OPTION_FILES = ("/etc/default/puppet", "/etc/sysconfig/puppet")
_SINGLE_RUN = {"-t", "--test", "-o", "--onetime", "--enable", "--disable", "--fingerprint"}
# These have no bearing on the agent's identity, and a packaged service passes them.
_IRRELEVANT = ("daemonize", "logdest", "verbose", "debug")


def flags(config_path: str | None) -> dict[str, str] | None:
    """Those of the running agent that uses this puppet.conf, or of any if none is given. None if no such agent runs."""
    for words in _running():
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


def _running() -> Iterator[list[str]]:
    """The words after `puppet agent` of each daemon. Any user can start a process that looks like one."""
    for owner, words in _processes():
        for position, word in enumerate(words[:-1]):
            is_agent = os.path.basename(word) == "puppet" and words[position + 1] == "agent"
            if is_agent and owner == os.geteuid() and not _SINGLE_RUN.intersection(words):
                yield words[position + 2 :]


def _processes() -> Iterator[tuple[int, list[str]]]:
    if not os.path.isdir("/proc/self"):
        for line in programs.run("ps", "-axww", "-o", "uid=", "-o", "args=").text.splitlines():
            owner, *words = line.split() or [""]
            if owner.isdigit():
                yield int(owner), words
        return
    for pid in filter(str.isdigit, list_folder("/proc")):
        try:
            with open(f"/proc/{pid}/cmdline", "rb") as stream:
                command = stream.read()
            # An agent in a container has files of its own.
            if b"puppet\0agent" in command and os.path.samefile(f"/proc/{pid}/root/etc", "/etc"):
                yield os.stat(f"/proc/{pid}").st_uid, os.fsdecode(command).rstrip("\0").split("\0")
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
