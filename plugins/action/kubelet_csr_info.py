# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Read a cluster from the task's host, and judge its requests here."""

from __future__ import annotations

from ..plugin_utils._ansible.cluster_action import ClusterAction


class ActionModule(ClusterAction):
    """The base class does all that it needs."""
