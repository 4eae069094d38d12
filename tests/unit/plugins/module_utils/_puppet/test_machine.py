# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the probe reads from machines that the lab does not have."""

from __future__ import annotations

import time

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.files import FileProblem
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import machine, ruby_script


@pytest.mark.parametrize("printed", ["{{ sec = {}, usec = 52 }} Tue Nov 14 22:13:20 2023", "{}"])
def test_uptime_without_proc_comes_from_the_boot_time(tmp_path, monkeypatch, printed):
    def no_proc(path, limit):
        raise FileProblem("missing", f"{path} does not exist")

    sysctl = tmp_path / "sysctl"
    sysctl.write_text(f"#!/bin/sh\n[ $2 = kern.boottime ] && echo '{printed.format(int(time.time()) - 7200)}'\n")
    sysctl.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(machine, "read_file", no_proc)
    assert machine._uptime() == pytest.approx(7200, abs=60)


@pytest.mark.parametrize(("ruby", "is_kept"), [("/opt/puppetlabs/puppet/bin/ruby", False), ("/usr/bin/ruby", True)])
def test_logins_ruby_settings_reach_only_a_ruby_that_no_wrapper_guards(monkeypatch, ruby, is_kept):
    for name in ("RUBYOPT", "GEM_HOME", "LD_LIBRARY_PATH", "LANGUAGE", "LC_ALL", "https_proxy"):
        monkeypatch.setenv(name, "of the login")
    environment = ruby_script.environment_of(ruby)
    assert [name in environment for name in ("RUBYOPT", "GEM_HOME", "LD_LIBRARY_PATH")] == [is_kept] * 3
    assert ("LANGUAGE" in environment, environment["LC_ALL"]) == (False, "C.UTF-8")
    assert environment["https_proxy"] == "of the login"
