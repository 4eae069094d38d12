# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One real control plane for the whole target."""

from __future__ import annotations

import json
from types import SimpleNamespace

import pytest
from lab.kubernetes.cluster import running_cluster
from lab.kubernetes.nodes import running_fleet
from lab.playbooks import ROOT, run_playbook


@pytest.fixture(scope="session")
def control_plane(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture
def cluster(control_plane):
    """Without the requests, Nodes and Machines of earlier tests."""
    control_plane.forget()
    return control_plane


@pytest.fixture
def fleet(cluster, tmp_path_factory):
    with running_fleet(cluster, tmp_path_factory.mktemp("fleet")) as running:
        yield running


@pytest.fixture
def run_tasks(tmp_path):
    """Run named tasks in one play, on the controller or on one host. Gives their results by name, and the output."""

    def run(tasks, *flags, hosts=None, **options):
        registered = [{**task, "register": name, "ignore_errors": True} for name, task in tasks.items()]
        results = "{{ {" + ", ".join(f"'{name}': {name}" for name in tasks) + "} | to_json }}"
        keep = {"copy": {"content": results, "dest": f"{tmp_path}/results.json"}, "delegate_to": "localhost"}
        play = {"hosts": "all" if hosts else "localhost", "gather_facts": False}
        play["tasks"] = [*registered, {**keep, "check_mode": False}]
        outcome = run_playbook([play], hosts or {}, *flags, scratch=tmp_path, **options)
        assert outcome.returncode == 0, outcome.output
        return SimpleNamespace(**json.loads((tmp_path / "results.json").read_text()), output=outcome.output)

    return run


@pytest.fixture
def approve_csrs(cluster, tmp_path):
    """Its hosts cannot be logged in to: nothing listens on port 1."""

    def run(hosts, *flags, core=None, **variables):
        shared = {"nodecert_kubeconfig": cluster.kubeconfig, "ansible_port": 1, **variables}
        hosts = {name: {"ansible_host": "127.0.0.1", **own} for name, own in hosts.items()}
        options = {"bin_dir": ROOT / ".tools" / core / "bin"} if core else {}
        return run_playbook("approve_csrs", hosts, *flags, scratch=tmp_path, variables=shared, **options)

    return run
