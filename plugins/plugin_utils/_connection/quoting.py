# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Quote what a server said. auto_ssh is compiled anew in every task, so this stays apart from the causes."""

from __future__ import annotations


def quotable(text: object, *, limit: int = 300) -> str:
    """A server's words as one bounded line, without the control characters that a terminal would obey."""
    line = " ".join((text.decode(errors="replace") if isinstance(text, bytes) else str(text)).split())
    return "".join(character if character.isprintable() else "?" for character in line[:limit])
