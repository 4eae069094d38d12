# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Follow the advice that a run prints."""

from __future__ import annotations

import re
import shlex

import pytest
from lab.playbooks import run_playbook


@pytest.fixture(scope="session")
def follow():
    def run(advice, hosts, scratch):
        """Run the command that the advice quotes."""
        program, playbook, *flags = shlex.split(re.search("`(.*?)`", advice)[1])
        assert (program, playbook.rpartition(".")[0]) == ("ansible-playbook", "nodecert.enrolment")
        return run_playbook(playbook.rpartition(".")[2], hosts, *flags, scratch=scratch)

    return run
