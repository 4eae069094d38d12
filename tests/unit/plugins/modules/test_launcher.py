# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The launcher runs in a Python of its own, which has neither the collection nor Ansible to import from."""

from __future__ import annotations

import pytest
from lab.launcher import launch

CLEAN = {"PATH": "/nonexistent"}


def missing_file(path, env=None, **how):
    return launch("examine", {"files": {"cert": path}}, env=env or CLEAN, **how)["evidence"]["cert"]["path"]


@pytest.mark.parametrize(
    "name",
    [
        '"""',
        "back\\slash\\",
        "syslog.LOG_USER",
        "<<ANSIBLE_VERSION>>",
        "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>",
        "{{ lookup('pipe', 'id') }}",
        "Zoë\nline two",
        "latin-\udce9",
    ],
    ids=ascii,
)
def test_text_in_an_argument_stays_text(tmp_path, name):
    assert missing_file(f"{tmp_path}/{name}") == f"{tmp_path}/{name}"


def test_paths_are_expanded_on_the_host(tmp_path):
    assert missing_file("~/$ROLE.pem", {"HOME": str(tmp_path), "ROLE": "web"}) == f"{tmp_path}/web.pem"


@pytest.mark.parametrize("name", ["json", "base64", "ssl", "nodecert_module_utils"])
def test_file_in_the_working_folder_is_not_imported(tmp_path, name):
    (tmp_path / f"{name}.py").write_text("raise SystemExit(9)\n")
    assert missing_file("absent.pem", cwd=tmp_path) == "absent.pem"


def test_crash_is_a_failed_result_that_names_the_place_and_no_argument():
    result = launch("node_steps", {"agent": "puppet", "script": "open-sesame"}, env=CLEAN)
    assert result["failed"]
    assert result["msg"] == "KeyError: 'steps'"
    assert "_entry_points/node_steps.py" in result["exception"]
    assert "open-sesame" not in str(result)
