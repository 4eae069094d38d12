# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where the report goes and how the run ends, wherever the variables for it are set."""

from __future__ import annotations

import json

import pytest
from lab.breadth import variants
from lab.playbooks import ROOT, run_playbook
from lab.processes import free_port
from lab.puppet.faults import RECIPES

SETTINGS = {"nodecert_report_dir": "a folder/out", "nodecert_fail_on": "never"}
ROLE = "nodecert.enrolment.diagnose"
PLAY = {"hosts": "all", "gather_facts": False}
PLACES = {
    "imported playbook": [{"import_playbook": ROOT / "playbooks" / "diagnose.yml", "vars": SETTINGS}],
    "play": [{**PLAY, "vars": SETTINGS, "roles": [ROLE]}],
    "role": [{**PLAY, "roles": [{"role": ROLE, **SETTINGS}]}],
    "included role": [{**PLAY, "tasks": [{"include_role": {"name": ROLE}, "vars": SETTINGS}]}],
}


@pytest.fixture(scope="module")
def hosts(site):
    return site.inventory(site.broken("web1", RECIPES["rebuilt"]))


def reported_hosts(folder):
    return list(json.loads((folder / "report.json").read_text())["hosts"])


@pytest.mark.parametrize("place", variants(PLACES, quick=2))
def test_variables_of_a_play_or_role_beat_the_inventory(tmp_path, hosts, place):
    inventory = {"nodecert_report_dir": "inventory", "nodecert_fail_on": "broken"}
    outcome = run_playbook(PLACES[place], hosts, scratch=tmp_path, variables=inventory)
    assert outcome.returncode == 0, outcome.output
    assert reported_hosts(outcome.folder / "a folder/out") == ["web1"]


@pytest.mark.parametrize("flags", variants([("--limit", "a-first,web1"), ()]))
def test_variables_of_a_host_beat_those_for_all_even_if_its_probe_never_started(tmp_path, hosts, flags):
    own = {"a-first": {"ansible_connection": "no_such_plugin", **SETTINGS}, "web1": {**hosts["web1"], **SETTINGS}}
    for_all = {"nodecert_report_dir": "{{ undefined_here }}"}
    outcome = run_playbook("diagnose", own, *flags, scratch=tmp_path, variables=for_all)
    assert outcome.returncode == 0, outcome.output
    assert reported_hosts(outcome.folder / "a folder/out") == ["a-first", "web1"]


def test_report_is_copied_in_check_mode_and_although_the_run_fails(tmp_path, hosts):
    copies = {"nodecert_report_host": "localhost", "nodecert_report_host_dir": tmp_path / "new" / "copies"}
    outcome = run_playbook("repair", hosts, "--check", "--limit", "web1", scratch=tmp_path, variables=copies)
    (folder,) = (tmp_path / "new" / "copies").iterdir()
    assert outcome.returncode == 2
    assert sorted(path.name for path in folder.iterdir()) == [
        "dead-names.yml",
        "needs-repair.txt",
        *(f"report.{kind}" for kind in ("csv", "html", "json", "prom")),
        "unlisted.csv",
    ]
    assert f"Copy: localhost:{folder}/" in outcome.output


def test_report_host_out_of_reach_fails_the_run_after_the_summary(tmp_path, hosts):
    down = {"ansible_host": "127.0.0.1", "ansible_port": free_port(), "ansible_ssh_args": "-F none"}
    variables = {"nodecert_report_host": "reports", "nodecert_fail_on": "never"}
    inventory = {**hosts, "reports": down}
    outcome = run_playbook("diagnose", inventory, "-e", "nodecert_hosts=web1", scratch=tmp_path, variables=variables)
    assert (outcome.returncode, outcome.codes("web1")) == (2, ["ca_holds_other_key"])
    assert "Cannot copy the report to reports:~/nodecert-reports/" in outcome.output.partition("\nPlan:\n")[2]


def test_folder_that_cannot_be_made_fails_the_run_after_the_summary(tmp_path, hosts):
    variables = {**SETTINGS, "nodecert_report_dir": "inventory.json/out"}
    outcome = run_playbook("diagnose", hosts, scratch=tmp_path, variables=variables)
    assert outcome.returncode == 2
    assert "Not a directory. Set nodecert_report_dir." in outcome.output.partition("\nPlan:\n")[2]
