# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""OpenVox 9 needs `server` even beside `server_list`. The others do not."""

from __future__ import annotations

import pytest
from lab.playbooks import run_playbook
from lab.puppet.packaged.machine import OPENVOX, UNDER_TEST
from lab.puppet.packaged.node import PackagedSite
from lab.puppet.stand_in import StandInCa


@pytest.mark.thorough
def test_server_list_without_server_is_judged_as_the_agent_takes_it(tmp_path):
    release = UNDER_TEST[-1]
    with StandInCa(tmp_path / "ca") as ca, PackagedSite(tmp_path, ca, release) as site:
        node = site.enrolled("listed")
        node.configure(server=None, server_list="localhost")
        codes = run_playbook("diagnose", site.inventory(node), scratch=tmp_path).codes(node.name)
        works = node.run_agent(guarded=False).works
    assert (works, codes) == ((False, ["config_invalid"]) if release == OPENVOX else (True, []))
