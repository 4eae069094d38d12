# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Quote what a server said, and tell a refused login in it.

auto_ssh is compiled anew in every task, so this file is small.
"""

from __future__ import annotations

import re

# The brackets list the server's methods. A proxy command may say "Permission denied (13)" of a file.
LOGIN_REFUSED = re.compile(r"Permission denied \((?:[a-z][\w,@.-]*)?\)\.|Too many authentication failures")


def quotable(text: object, *, limit: int = 300) -> str:
    """Return one line of limited length, without control characters that a terminal would obey."""
    if isinstance(text, bytes):
        text = text.decode(errors="replace")
    line = " ".join(str(text).split())[:limit]
    return "".join(character if character.isprintable() else "?" for character in line)
