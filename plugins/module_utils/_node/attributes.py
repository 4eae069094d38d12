# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A file's extended attributes, which is where Linux keeps its ACL and its SELinux label."""

from __future__ import annotations

import errno
import os
from typing import Mapping

# These vouch for the file's content, and so do not hold for new content.
_OF_THE_CONTENT = ("security.ima", "security.evm", "security.capability")
_ACL = "system.posix_acl_access"


def read_attributes(file: int | str) -> dict[str, bytes]:
    # Python has no such calls on macOS and the BSDs.
    if not hasattr(os, "listxattr"):
        return {}
    try:
        names = os.listxattr(file)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return {}
    return {name: os.getxattr(file, name) for name in names if name not in _OF_THE_CONTENT}


def write_attributes(fd: int, attributes: Mapping[str, bytes]) -> None:
    present = read_attributes(fd)
    # A new file inherits its folder's default ACL, which the old one may not have had.
    if _ACL in present and _ACL not in attributes:
        os.removexattr(fd, _ACL)
    for name, value in attributes.items():
        if present.get(name) != value:
            os.setxattr(fd, name, value)
