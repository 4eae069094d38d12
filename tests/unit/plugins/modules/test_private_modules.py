# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What the modules that only the roles call have in common."""

from __future__ import annotations

import pytest
from lab.modules import run_module

SETTINGS = {"http_proxy_password": "open-sesame"}


def step(folder):
    settings = {"certname": "web1", "ssldir": f"{folder}/ssl"}
    arguments = {"settings": settings, "puppet_settings": SETTINGS, "holder": "lab:1:ab", "supersedes": None}
    return {"id": 1, "step": "finish", "arguments": arguments}


def test_paths_are_expanded_on_the_host(tmp_path):
    result = run_module("posix_examine", {"files": {"cert": "~/$ROLE.pem"}}, env={"HOME": str(tmp_path), "ROLE": "web"})
    assert result["evidence"]["cert"]["path"] == f"{tmp_path}/web.pem"


def test_no_step_is_taken_in_check_mode(tmp_path):
    steps = [step(tmp_path)]
    for name, options in {
        "puppet_node_steps": {"steps": steps, "script": ""},
        "kubelet_node_steps": {"steps": steps},
        "puppet_ca_step": {"orders": [steps]},
    }.items():
        result = run_module(name, {**options, "_ansible_check_mode": True})
        assert result["changed"]
        assert not result.get("done") and not result.get("outcomes")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("mistake", [{}, {"timeout": "soon"}])
def test_arguments_are_not_echoed(tmp_path, mistake):
    options = {"files": {"cert": f"{tmp_path}/absent.pem"}, "puppet_settings": SETTINGS, **mistake}
    result = run_module("posix_examine", options)
    assert bool(result.get("failed")) == bool(mistake)
    assert "open-sesame" not in str(result)
