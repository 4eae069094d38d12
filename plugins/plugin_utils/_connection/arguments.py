# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Change what an ssh, sftp or scp command line asks for, whatever the user's arguments and ssh_config say.

The first -o beats later ones and ssh_config, but a flag such as -C beats every -o, and so has to go.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

FLAGS_WITH_VALUE = {"ssh": "BbcDEeFIiJLlmOoPpQRSWw", "sftp": "BbcDFiJloPRSsX", "scp": "cDFiJlMoPSX"}


class Override(NamedTuple):
    settings: tuple[str, ...]
    ssh_flags: str
    # For sftp and scp, -S names the ssh program, and must stay.
    transfer_flags: str = ""


NO_COMPRESSION = Override(("Compression=no",), ssh_flags="C", transfer_flags="C")
# ControlMaster=no alone would still use a socket that is there.
NO_MULTIPLEXING = Override(("ControlMaster=no", "ControlPath=none", "ControlPersist=no"), ssh_flags="MS")
# At this level, ssh says on stderr whether the login succeeded.
REPORT_LOGIN = Override(("LogLevel=VERBOSE",), ssh_flags="qyE")
# At this one it also names each method that it tries.
ONE_PASSWORD_METHOD = Override(("LogLevel=DEBUG1", "KbdInteractiveAuthentication=no"), ssh_flags="qyE")


def overridden(arguments: Sequence[str], *, program: str, overrides: Sequence[Override]) -> list[str]:
    """`arguments` are the options of `program`, without its name and its operands."""
    unwanted = "".join(each.ssh_flags if program == "ssh" else each.transfer_flags for each in overrides)
    settings = [setting for each in overrides for setting in each.settings]
    superseded = set(map(_keyword, settings))
    result = [word for setting in settings for word in ("-o", setting)]
    for flag, value in split_flags(arguments, program=program):
        if not flag:
            result.append(value)
        elif flag not in unwanted and not (flag == "o" and _keyword(value) in superseded):
            result += [f"-{flag}", value] if flag in FLAGS_WITH_VALUE[program] else [f"-{flag}"]
    return result


def without_secrets(arguments: Iterable[str]) -> Iterator[str]:
    """For words that `overridden` gave. A command, such as a proxy's, or a variable's value may hold a password."""
    words = iter(arguments)
    for word in words:
        yield word
        if word == "-o":
            setting = next(words, "")
            found = re.match(r"\W*(\w+command|setenv)\b", setting, re.IGNORECASE)
            yield f"{found[1]}=<as before>" if found else setting


def split_flags(arguments: Iterable[str], *, program: str) -> Iterator[tuple[str, str]]:
    """Yield (letter, value) as getopt reads them, bundles such as -Cq included. Any other word has no letter."""
    words = iter(arguments)
    for word in words:
        if word == "-" or word.startswith("--") or not word.startswith("-"):
            yield "", word
            continue
        for end, flag in enumerate(word[1:], start=2):
            if flag in FLAGS_WITH_VALUE[program]:
                yield flag, word[end:] or next(words, "")
                break
            yield flag, ""


def _keyword(setting: str) -> str:
    return re.split(r"[=\s]", setting.strip(), maxsplit=1)[0].lower()
