# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the dates of a control plane's certificate tell, and when its renewal restarts the kubelet."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.control_plane import Leaf
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.goals.renew_authority import (
    _must_end_back_off,
)

DAY = 86400
CA_START = 1_700_000_000
ISSUED = CA_START + 400 * DAY + 12_345


def leaf(start, end, modified):
    pair = SimpleNamespace(cert=SimpleNamespace(not_before=start, not_after=end))
    return Leaf(
        "apiserver", "", "ca", None, pair, modified, SimpleNamespace(first=SimpleNamespace(not_before=CA_START))
    )


@pytest.mark.parametrize(
    ("start", "end", "modified", "days"),
    [
        pytest.param(ISSUED - 300, ISSUED + 90 * DAY, 0, 90, id="dated back by five minutes"),
        pytest.param(CA_START, CA_START + 300 + 730 * DAY, 0, 730, id="made with its CA"),
        pytest.param(CA_START, ISSUED + 730 * DAY, ISSUED + 1, 730, id="dated back to its CA"),
        pytest.param(CA_START, ISSUED + 730 * DAY, ISSUED + 5000, 365, id="dated back to its CA, and copied"),
        pytest.param(ISSUED - 300, ISSUED + 60, ISSUED, 365, id="a minute"),
    ],
)
def test_lifetime_is_the_one_that_it_was_given(start, end, modified, days):
    assert leaf(start, end, modified).lifetime == days * DAY


@pytest.mark.parametrize(
    ("start", "started", "is_after"),
    [(ISSUED - 300, ISSUED - 5, True), (ISSUED - 300, ISSUED + 5, False), (ISSUED - DAY, ISSUED - 5, False)],
    ids=["renewed under the process", "restarted since", "only edited"],
)
def test_process_is_old_only_if_the_certificate_is_newer(start, started, is_after):
    assert leaf(start, ISSUED + DAY, ISSUED).was_issued_after(started) == is_after


@pytest.mark.parametrize(
    ("unfinished", "crash_looping", "changed_files", "restarts"),
    [
        pytest.param(None, [], [], True, id="does not run"),
        pytest.param("/q", [], [], False, id="just stopped by a run that was cut short"),
        pytest.param("/q", ["etcd"], [], True, id="keeps exiting after that run"),
        pytest.param(None, ["etcd"], ["/var/lib/kubelet/config.yaml"], False, id="kubelet might not come back"),
    ],
)
def test_kubelet_is_restarted_only_to_end_a_back_off(unfinished, crash_looping, changed_files, restarts):
    node = SimpleNamespace(is_down=False, process=SimpleNamespace(changed_files=changed_files, start_problems=[]))
    case = SimpleNamespace(node=node, policy=SimpleNamespace(control_plane_restart_command=None))
    plane = SimpleNamespace(unfinished=unfinished, components={"etcd": SimpleNamespace(started=None)})
    assert _must_end_back_off(case, plane, {"crash_looping": crash_looping}, ["etcd"]) == restarts
