# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""ACLs as SDDL in an extended attribute, which follows a renamed file. They are recorded, and never enforced."""

from __future__ import annotations

import os
import re
from pathlib import Path

ATTRIBUTE = "user.sddl"
# As under %ProgramData%, every user may read what nobody has closed.
HANDED_DOWN = ["A;OICI;FA;;;SY", "A;OICI;FA;;;BA", "A;OICI;FR;;;BU"]


def read(path: Path) -> str:
    try:
        return os.getxattr(path, ATTRIBUTE).decode()
    except OSError:
        path.stat()
        return _joined("O:BAG:SYD:AI", _inherited(path))


def write(path: Path, sddl: str) -> None:
    """A protected list keeps what it had inherited, as its own. Any other inherits anew from its folder."""
    head, listed = sddl.partition("(")[0], entries(sddl)
    if head.partition("D:")[2].startswith("P"):
        listed = [_with_flags(entry, entry.split(";")[1].replace("ID", "")) for entry in listed]
    else:
        listed = [entry for entry in listed if "ID" not in entry.split(";")[1]] + _inherited(path)
    os.setxattr(path, ATTRIBUTE, _joined(head, listed).encode())


def entries(sddl: str) -> list[str]:
    return re.findall(r"\(([^()]*)\)", sddl)


def trustees(path: Path) -> set[str]:
    return {entry.rpartition(";")[2] for entry in entries(read(path))}


def _inherited(path: Path) -> list[str]:
    offered = HANDED_DOWN if path == path.parent else entries(read(path.parent))
    return [_with_flags(entry, "OICIID" if path.is_dir() else "ID") for entry in offered if ";OI" in entry]


def _with_flags(entry: str, flags: str) -> str:
    kind, dummy, rest = entry.split(";", 2)
    return f"{kind};{flags};{rest}"


def _joined(head: str, listed: list[str]) -> str:
    return head + "".join(f"({entry})" for entry in listed)
