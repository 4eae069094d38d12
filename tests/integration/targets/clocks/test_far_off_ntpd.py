# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""An offset that fills ntpq's column is read from the peer's own variables, of a real ntpsec."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.time_services import read_time_service
from lab.chrony import TimeServer
from lab.processes import wait_until
from lab.puppet.node import Node
from lab.puppet.stand_in import StandInCa
from lab.time_hosts import TimeHost, add_server_addresses

SERVER = "192.0.2.10"


def test_whole_offset_is_read(tmp_path, monkeypatch):
    add_server_addresses()
    with (
        StandInCa(tmp_path / "ca") as ca,
        TimeServer(SERVER, ahead_by=1500.5),
        TimeHost(Node(tmp_path, "slow", ca), "ntpd", server=SERVER) as host,
    ):
        wait_until(lambda: " 1500" in host.run("ntpq", "-pn"), what="ntpd's first sample")
        assert "." not in host.run("ntpq", "-pn").split()[-2]
        with monkeypatch.context() as patch:
            patch.setenv("PATH", str(host.node.bin))
            assert read_time_service()["offset_seconds"] == pytest.approx(-1500.5, abs=0.4)
