# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reading Machines."""

from __future__ import annotations

from types import SimpleNamespace

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.errors import StatusError
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.records import list_machines


@pytest.mark.parametrize(("status", "problems"), [(403, ["No."]), (404, []), (500, ["No."]), (503, ["No."])])
def test_error_on_one_kind_of_machine_leaves_the_other(status, problems):
    def items(path, needs):
        if "openshift" in path:
            raise StatusError("No.", status=status)
        return [{"metadata": {"name": "web"}}]

    api = SimpleNamespace(call=lambda method, path, needs: {"versions": [{"groupVersion": path}]}, items=items)
    machines = list_machines(api, "machines")
    assert ([each["name"] for each in machines["items"]], machines["problems"]) == (["web"], problems)
