# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The diagnose playbook with --become on a mixed inventory. The windows target does the same, and more, on 2.19."""

from __future__ import annotations

import pytest
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import Site
from lab.puppet.stand_in import StandInCa
from lab.sshd import Sshd
from lab.windows.node import WindowsNode
from lab.windows.ssh import DROPS_COMPRESSION


@pytest.mark.parametrize("other_core", ["2.16", pytest.param("latest", marks=pytest.mark.thorough)])
def test_posix_and_windows_hosts_get_the_same_diagnosis(new_site, other_core):
    site = new_site()
    with StandInCa(site.scratch / "ca") as ca, Site(site.scratch, ca) as place:
        posix, windows = (place.broken(name, RECIPES["key_replaced"]) for name in ("posix", "windows"))
        # This login may read the agent's files only through sudo.
        site.add("posix", Sshd, nodecert_puppet_config=posix.config_file)
        host = WindowsNode(windows)
        site.hosts["windows"] = host.variables(place.enter_context(host.over_ssh(DROPS_COMPRESSION)))
        outcome = site.run("diagnose", "--become", "-e", "nodecert_timeout=60", core=other_core).outcome
    for name in site.hosts:
        assert set(outcome.codes(name)) == set(RECIPES["key_replaced"].findings), outcome.output
