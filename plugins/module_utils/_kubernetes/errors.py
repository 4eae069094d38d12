# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A cluster's errors. No message quotes the client library, whose errors can hold a token."""

from __future__ import annotations


class ClusterError(Exception):
    """The cluster could not be used. The message names the cause."""

    # Whether another kubeconfig or credential would cure it.
    lacks_access = True


class OutageError(ClusterError):
    """No working API server answers."""

    lacks_access = False


class UnverifiedError(ClusterError):
    """The API server's certificate does not verify."""


class StatusError(ClusterError):
    """The API server answered with an error."""

    def __init__(self, message: str, *, status: int) -> None:
        super().__init__(message)
        self.status = status
        self.lacks_access = status in (401, 403)
