# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How ssh says that a server has refused the login.

auto_ssh is compiled anew in every task, so this file is small.
"""

from __future__ import annotations

import re

# The brackets list the server's methods. A proxy command may say "Permission denied (13)" of a file.
LOGIN_REFUSED = re.compile(r"Permission denied \((?:[a-z][\w,@.-]*)?\)\.|Too many authentication failures")
