# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The plan that a diagnosis hands to the repair."""

from __future__ import annotations

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.handover import artifacts, plan_of
from lab.reports import healthy, rebuilt, report_of


def test_plan_has_only_the_hosts_that_a_repair_would_change():
    held = {**rebuilt("held"), "held": [{"code": "too_many_reenrolments", "message": "Too many."}]}
    plan = plan_of({"fine": healthy("fine"), "held": held, "ready": rebuilt("ready")})
    assert plan == {"hosts": {"ready": rebuilt("ready")["digest"]}, "left_out": 0}


def test_ten_thousand_hosts_with_usual_names_fit_uncut():
    entry = rebuilt("any")
    assert plan_of({f"web{number}.production.example.com": entry for number in range(10_000)})["left_out"] == 0


def test_only_a_diagnosis_hands_on_a_plan():
    def handed(playbook):
        return artifacts(report_of({"a": rebuilt("a")}, playbook=playbook)).get("nodecert_approved_plan")

    assert list(handed("diagnose")["hosts"]) == ["a"]
    assert [handed(name) for name in ("repair", "approve_csrs", "check_connection")] == ["", None, None]
