# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The report of approve_csrs."""

from __future__ import annotations

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.kubelet_approvals import fleet_findings


def test_only_hosts_of_the_inventory_go_into_the_printed_limit():
    [mixed] = fleet_findings([], {"all": [], "node": ["alias"]}, ["repair"])
    assert mixed["advice"].endswith("run: repair --limit alias")
    [strangers] = fleet_findings([], {"all": []}, ["repair"])
    assert "--limit" not in strangers["advice"]
