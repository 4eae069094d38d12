# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The line by which a host's own log tells who changed it, and why."""

from __future__ import annotations

import syslog

from .orders import Order


def write(step: Order) -> None:
    """Log a step that is done, if it has a line. AnsibleModule.log will not do, since these modules are silenced."""
    line = step.get("log")
    if line:
        syslog.openlog("nodecert", 0, syslog.LOG_DAEMON)
        syslog.syslog(syslog.LOG_NOTICE, line)
