# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The command on the page repairs a host, in a clone that is not installed."""

from __future__ import annotations

import json
import shlex
import sys
from dataclasses import replace
from pathlib import Path

from lab.playbooks import prepare
from lab.puppet.faults import RECIPES


def test_copied_command_repairs_with_the_access_that_the_diagnosis_was_given(site, show):
    node = site.broken("copied", RECIPES["rebuilt"])
    extra = {**site.ca.variables, "ansible_become": False, "some_password": "s3cret"}
    hosts = {node.name: {**node.variables, "ansible_become": False}}
    diagnosis = prepare("diagnose", hosts, "-e", json.dumps(extra, default=str), scratch=site.scratch)
    page = show(diagnosis.run().folder / "nodecert-report" / "report.html", permissions=["clipboard-read"])
    page.locator(".command").get_by_role("button", name="Copy").first.click()
    command = page.evaluate("navigator.clipboard.readText()")
    assert "s3cret" not in command

    program, *arguments = shlex.split(command)
    repair = replace(diagnosis, argv=[str(Path(sys.executable).with_name(program)), *arguments]).run()
    assert (repair.returncode, "sign" in repair.steps(node.name)) == (0, True), repair.output
