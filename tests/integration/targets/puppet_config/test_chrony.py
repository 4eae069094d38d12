# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The time service's reader and the resync, against a real chronyd."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import clock_setter
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.time_services import read_time_service
from lab.chrony import Chrony
from lab.processes import free_port

LAG = 600


@pytest.fixture(scope="module")
def time_server():
    with Chrony() as server:
        yield server


@pytest.fixture(scope="module")
def slow_chrony(time_server):
    with Chrony(source_port=time_server.port, slow_by=LAG) as client:
        client.await_sync()
        yield client


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read_from(chrony):
        chrony.install_chronyc(tmp_path)
        monkeypatch.setenv("PATH", str(tmp_path))
        return read_time_service()

    return read_from


def test_slow_clock_has_a_negative_offset(slow_chrony, read):
    service = read(slow_chrony)
    assert (service["name"], service["synced"], service["source"]) == ("chrony", True, "127.0.0.1")
    assert service["offset_seconds"] == pytest.approx(-LAG, abs=1)


def test_source_that_never_answers_is_no_source(read):
    with Chrony(source_port=free_port()) as chrony:
        service = read(chrony)
    assert (service["synced"], service["has_source"], service["offset_seconds"]) == (False, False, None)


def test_chrony_that_is_its_own_reference_is_not_synced(time_server, read):
    service = read(time_server)
    assert (service["name"], service["synced"], service["has_source"]) == ("chrony", False, False)


def test_chrony_that_may_not_step_is_an_error(slow_chrony, read):
    with pytest.raises(clock_setter.ClockError, match="chronyc makestep failed"):
        clock_setter.resync(read(slow_chrony))
