# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How a connection failed. It is apart from https.py, so that a module can catch it without loading `ssl`."""

from __future__ import annotations


class ConnectionProblem(Exception):
    """Stages: resolve, connect, proxy, tls_hello, verify, http.

    Reasons: unresolved, refused, timeout, closed, reset, not_tls, alert, local_limit, unverified, not_http, too_large,
    unavailable.
    """

    def __init__(self, stage: str, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.stage, self.reason = stage, reason
