# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The templates that are in no workflow."""

from __future__ import annotations

import pytest
from lab import record
from lab.breadth import variants
from lab.kubernetes.cluster import RBAC, running_cluster
from lab.playbooks import ROOT, run_playbook
from lab.processes import free_port

# As AWX's built-in type "OpenShift or Kubernetes API Bearer Token" hands over a credential that has a CA.
BEARER_TOKEN = {
    "file": {"template.ca": "{{ ssl_ca_cert }}"},
    "env": {
        "K8S_AUTH_HOST": "{{ host }}",
        "K8S_AUTH_API_KEY": "{{ bearer_token }}",
        "K8S_AUTH_SSL_CA_CERT": "{{ tower.filename.ca }}",
        "K8S_AUTH_VERIFY_SSL": "True",
    },
}


def admin_token(cluster):
    cluster.call("POST", "/api/v1/namespaces/kube-system/serviceaccounts", {"metadata": {"name": "awx"}})
    binding = {
        "metadata": {"name": "awx"},
        "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "kube-system", "name": "awx"}],
    }
    cluster.call("POST", f"{RBAC}/clusterrolebindings", binding)
    return cluster.account_token("awx")


def test_connection_check_honours_its_survey(api, launcher, sshd):
    hosts = {"up": sshd.variables(), "down": {**sshd.variables(), "ansible_port": free_port()}}
    job = launcher.launch(api.named("nodecert check connection"), hosts, answers={"nodecert_fail_on": "never"})
    statuses = {host: entry["status"] for host, entry in job.report["hosts"].items()}
    assert (job.succeeded, statuses) == (True, {"up": "healthy", "down": "unreachable"})


@pytest.mark.thorough
def test_approval_of_requests_works_with_the_clusters_credential(api, launcher, scratch):
    (scratch / "cluster").mkdir()
    with running_cluster(scratch / "cluster") as cluster:
        vouched, stranger = (cluster.ask_as_node(name, f"{name}.example.com") for name in ("node1", "node2"))
        inputs = {"host": cluster.url, "bearer_token": admin_token(cluster), "ssl_ca_cert": cluster.ca_file.read_text()}
        kind = api.add("credential_types", name="Bearer token", injectors=BEARER_TOKEN)
        credential = api.add("credentials", name="Cluster", credential_type=kind["id"], inputs=inputs)
        template = {**api.named("nodecert approve CSRs"), "credentials": [credential["id"]]}
        hosts = {"node1": {"nodecert_addresses": ["node1.example.com"]}}
        job = launcher.launch(template, hosts, answers={"nodecert_machine_wait": "0"})
        assert (cluster.state(vouched), cluster.state(stranger)) == ("Issued", "Pending"), job.output
    assert {host: entry["status"] for host, entry in job.report["hosts"].items()} == {
        "node1": "healthy",
        "node2": "broken",
    }
    (line,) = record.last_lines(scratch / "copies", "node1")
    assert (line["change"], line["outcome"], line["details"]["request"]) == ("approve", "done", vouched)
    assert line["new"]["alt_names"] == ["DNS:node1.example.com"]
    assert inputs["bearer_token"] not in f"{job.output}{job.results}{job.report}"


@pytest.mark.parametrize("playbook", variants(sorted(path.stem for path in ROOT.glob("playbooks/*.yml"))))
def test_playbook_on_a_core_that_calls_itself_2_15_says_what_it_needs(tmp_path, playbook):
    (tmp_path / "sitecustomize.py").write_text("import ansible.release\nansible.release.__version__ = '2.15.13'\n")
    hosts = {"web1": {"ansible_connection": "local"}}
    outcome = run_playbook(playbook, hosts, scratch=tmp_path, env={"PYTHONPATH": str(tmp_path)})
    assert (outcome.returncode, outcome.output.count("TASK [")) == (2, 1), outcome.output
    assert "needs ansible-core 2.16 or later, and this is 2.15.13" in outcome.output
