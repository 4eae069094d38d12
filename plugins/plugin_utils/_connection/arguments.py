# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Force settings on an ssh, sftp or scp command line, whatever its arguments and ssh_config say.

The first -o beats later ones and ssh_config. But a flag such as -C beats every -o, so the flags
that conflict with a setting are removed.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

FLAGS_WITH_VALUE = {
    "ssh": "BbcDEeFIiJLlmOoPpQRSWw",
    "sftp": "BbcDFiJloPRSsX",
    "scp": "cDFiJlMoPSX",
}
_MAY_HOLD_SECRET = re.compile(r"\W*(\w+command|setenv)\b", re.IGNORECASE)


class Override(NamedTuple):
    """The -o settings to put first, and the letters of the flags that would defeat them."""

    settings: tuple[str, ...]
    ssh_flags: str
    # For sftp and scp, -S names the ssh program, and must stay.
    transfer_flags: str = ""


NO_COMPRESSION = Override(("Compression=no",), ssh_flags="C", transfer_flags="C")
# ControlMaster=no alone would still use a socket that is there.
NO_MULTIPLEXING = Override(
    ("ControlMaster=no", "ControlPath=none", "ControlPersist=no"),
    ssh_flags="MS",
)
# At this level, ssh says on stderr whether the login succeeded.
REPORT_LOGIN = Override(("LogLevel=VERBOSE",), ssh_flags="qyE")
# At this level, ssh also names each method that it tries.
ONE_PASSWORD_METHOD = Override(
    ("LogLevel=DEBUG1", "KbdInteractiveAuthentication=no"),
    ssh_flags="qyE",
)


def overridden(
    arguments: Sequence[str],
    *,
    program: str,
    overrides: Sequence[Override],
) -> list[str]:
    """Apply the overrides to the options of `program`, given without its name and operands."""
    result = []
    unwanted_flags = ""
    overridden_keywords = set()
    for override in overrides:
        unwanted_flags += override.ssh_flags if program == "ssh" else override.transfer_flags
        for setting in override.settings:
            result.extend(["-o", setting])
            overridden_keywords.add(_keyword(setting))

    for flag, value in split_flags(arguments, program=program):
        if not flag:
            result.append(value)
            continue
        is_overridden_setting = flag == "o" and _keyword(value) in overridden_keywords
        if is_overridden_setting or flag in unwanted_flags:
            continue
        result.append(f"-{flag}")
        if flag in FLAGS_WITH_VALUE[program]:
            result.append(value)
    return result


def without_secrets(arguments: Iterable[str]) -> Iterator[str]:
    """Hide the values of ProxyCommand, ssh's other commands and SetEnv, which may hold a password.

    Each -o must be a word of its own, as `overridden` leaves it.
    """
    words = iter(arguments)
    for word in words:
        yield word
        if word != "-o":
            continue
        setting = next(words, "")
        match = _MAY_HOLD_SECRET.match(setting)
        if match:
            yield f"{match[1]}=<as before>"
        else:
            yield setting


def split_flags(arguments: Iterable[str], *, program: str) -> Iterator[tuple[str, str]]:
    """Yield each flag's letter and value as getopt reads them, also from a bundle such as -Cq.

    A word that is no flag comes as a value with an empty letter.
    """
    words = iter(arguments)
    for word in words:
        is_flag = re.match(r"-[^-]", word)
        if not is_flag:
            yield "", word
            continue
        for end, flag in enumerate(word[1:], start=2):
            if flag in FLAGS_WITH_VALUE[program]:
                yield flag, word[end:] or next(words, "")
                break
            yield flag, ""


def _keyword(setting: str) -> str:
    return re.split(r"[=\s]", setting.strip(), maxsplit=1)[0].lower()
