# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""nodecert_puppet_settings serves an agent that gets flags from cron, and breaks none that does not get them."""

from __future__ import annotations

import shutil
from types import SimpleNamespace

import pytest
from lab.breadth import THOROUGH
from lab.processes import free_port
from lab.puppet.faults.site import FACTS
from lab.puppet.running import Service

HELD = ["other-ca", "other-folder", *(["other-name", "other-certificate", "daemon"] if THOROUGH else [])]
FROM_CRON = ["cron-rebuilt", *(["cron-reissued"] if THOROUGH else [])]


@pytest.fixture(scope="module")
def fleet(site, old, new, play):
    nodes = {name: site.enrolled(name) for name in (*HELD, *FROM_CRON)}
    for name, node in nodes.items():
        node.extra_variables.update(old.variables)
        settings = {"serverport": new.port}
        if name == "other-ca":
            node.extra_variables.update(new.variables)
        elif name == "other-folder":
            settings = {"ssldir": str(node.folder / "other")}
            shutil.copytree(node.ssldir, settings["ssldir"])
            node.extra_variables["nodecert_force_reenrol"] = name
        elif name == "other-name":
            settings = {"certname": "renamed"}
            node.extra_variables.update(nodecert_name="renamed", nodecert_previous_name=name)
        elif name == "other-certificate":
            settings = {"hostcert": shutil.copy(node.cert_file, f"{node.folder}/other.pem")}
            node.extra_variables["nodecert_force_reenrol"] = name
        elif name == "daemon":
            site.enter_context(Service(node)).await_runs(1)
            node.wipe()
            node.extra_variables.update(new.variables, nodecert_puppet_extensions=FACTS)
        else:
            node.configure(serverport=free_port())
            node.agent_flags.append(f"--serverport={old.port}")
            settings = {"serverport": old.port}
            if name == "cron-rebuilt":
                node.wipe()
            else:
                node.extra_variables["nodecert_force_reenrol"] = name
        node.extra_variables["nodecert_puppet_settings"] = settings
    before = {name: node.snapshot() for name, node in nodes.items()}
    repaired = play("repair", nodes.values(), nodecert_puppet_new_server="")
    after = {name: node.snapshot() for name, node in nodes.items()}
    return SimpleNamespace(nodes=nodes, before=before, after=after, repaired=repaired)


@pytest.mark.parametrize("name", HELD)
def test_a_repair_that_would_break_the_agent_as_it_is_configured_is_held(fleet, server_of, old, name):
    assert "settings_not_in_use" in fleet.repaired.holds(name)
    assert name in fleet.repaired.failed
    assert fleet.after[name] == fleet.before[name]
    if name != "daemon":
        assert server_of(fleet.nodes[name]) is old


@pytest.mark.parametrize("name", FROM_CRON)
def test_an_agent_that_gets_its_server_from_cron_is_repaired(fleet, server_of, old, name):
    assert name not in fleet.repaired.failed, fleet.repaired.output
    assert "sign" in fleet.repaired.steps(name)
    assert "settings_overridden" in fleet.repaired.codes(name, "info")
    assert server_of(fleet.nodes[name]) is old


@pytest.mark.thorough
def test_the_advice_of_the_hold_moves_the_agent(fleet, play, server_of, new):
    node = fleet.nodes["other-ca"]
    [hold] = fleet.repaired.report["hosts"][node.name]["held"]
    variable, value = hold["message"].rpartition("add: ")[2].split(": ")
    moved = play("repair", [node], **{variable: value})
    assert moved.returncode == 0, moved.output
    assert server_of(node) is new
