# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Each command of docs/how-do-i.md, run as typed and in the page's order."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from lab.kubernetes.cluster import running_cluster
from lab.playbooks import ROOT, prepare
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS, PASSWORD
from lab.puppet.faults.state import run_agents
from lab.puppet.stand_in import StandInCa

BLOCKS = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/how-do-i.md").read_text(), re.DOTALL)
# renew_authority needs an authority's own host, and is run by the targets that have one. After the move, the
# inventory's CA is no longer the nodes', so it comes last.
COMMANDS = sorted((each for each in BLOCKS if "renew_authority" not in each), key=lambda each: "new_server" in each)


@pytest.mark.thorough
def test_every_command_does_its_job(site, ca, tmp_path):
    recipes = {
        "web1": "healthy",
        "web2": "rebuilt",
        "db1": "healthy",
        "app1": "healthy",
        "ends": "certificate_expiring",
    }
    nodes = {name: site.broken(name, RECIPES[recipe]) for name, recipe in recipes.items()}
    for name in ("old1", "old2"):
        ca.issue(name, pki.new_key())
    hosts = site.inventory(*nodes.values())
    hosts["app2"] = {**hosts.pop("app1"), "nodecert_name": ["app1", "app2"]}
    with running_cluster(tmp_path / "cluster") as cluster, StandInCa(tmp_path / "new") as new:
        hosts["web1"]["nodecert_kubeconfig"] = cluster.kubeconfig
        run = prepare("diagnose", hosts, scratch=site.scratch, variables={**ca.variables, "nodecert_timeout": 30})
        shutil.copy(run.folder / "inventory.json", run.folder / "inventory")
        (run.folder / "playbooks").symlink_to(ROOT / "playbooks")
        (run.folder / "new-ca.yml").write_text(json.dumps(new.variables))
        shutil.copy(ca.bundle_file, run.folder / "old-ca.pem")
        requests = [cluster.ask_as_node("web1", "web1", "10.0.8.5")]
        for number, command in enumerate(COMMANDS):
            if "previous_name" in command:
                nodes["app1"].configure(certname="app2")
            if "fix_drift" in command:
                nodes["web1"].write_csr_attributes({"pp_role": "db"}, password=PASSWORD)
            if "new_nodes" in command:
                requests.append(cluster.ask_with_token("worker-9"))
            ended = subprocess.run(
                ["sh", "-c", command.replace("puppet8.example.com", f"localhost:{new.port}")],
                cwd=run.folder,
                env={**run.env, "PATH": f"{Path(run.argv[0]).parent}:{run.env['PATH']}"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
            # The first diagnosis finds web2 broken.
            assert ended.returncode == (0 if number else 2), (command, ended.stdout.decode(), ended.stderr.decode())
        assert [cluster.state(name) for name in requests] == ["Issued", "Issued"]
        assert [run.output for run in run_agents(nodes.values()).values() if not run.works] == []
    for authority in (ca, new):
        facts = [pki.trusted_facts(authority.certificate(name)) for name in ("web1", "db1", "app2")]
        assert facts == [{"pp_role": "db"}, FACTS, FACTS]
    assert [ca.certificate(name) for name in ("app1", "old1", "old2")] == [None] * 3
