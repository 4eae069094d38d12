# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every way into a cluster, and what is said when one is closed."""

from __future__ import annotations

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.access import load_configuration
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.api import Api
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.approval import CONNECTIONS
from lab.kubernetes import faults, pki
from lab.kubernetes.cluster import DENIALS, REQUESTS, embedded, encoded
from lab.playbooks import ROOT, run_playbook

INFO, APPROVAL = "nodecert.enrolment.kubelet_csr_info", "nodecert.enrolment.kubelet_csr_approval"
MANIFEST = ROOT / "docs" / "rbac.yml"
RULES = next(each["rules"] for each in yaml.safe_load(MANIFEST.read_text())["items"] if each["kind"] == "ClusterRole")
VOUCHED = {"addresses": {"web": []}}


@pytest.fixture
def token(cluster):
    cluster.kubectl("apply", "--validate=false", "--filename", MANIFEST)
    return cluster.account_token("nodecert")


@pytest.fixture
def pod_account(cluster, token):
    """The sandbox has a /run of its own."""
    folder = Path("/var/run/secrets/kubernetes.io/serviceaccount")
    folder.mkdir(parents=True)
    (folder / "token").write_text(token)
    shutil.copy(cluster.ca_file, folder / "ca.crt")
    yield {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(cluster.port)}
    shutil.rmtree(folder)


def test_documented_manifest_suffices_for_a_whole_repair_on_the_oldest_core(fleet, token):
    node = fleet.add("web")
    faults.both_expired(node)
    fleet.cluster.set_machine("web", [node.address])
    kubeconfig = fleet.cluster.write_kubeconfig("nodecert", {"token": token})
    node.variables.update(nodecert_addresses=[], nodecert_kubeconfig=kubeconfig)
    outcome = fleet.run("repair", "-vvv", bin_dir=ROOT / ".tools" / "core-2.16" / "bin")
    assert (outcome.returncode, outcome.steps("web")) == (0, list(faults.REENROL_AND_SERVE)), outcome.report
    assert token not in outcome.output
    node.await_served()


def test_denial_outlives_the_cleaner_and_the_files_of_an_awx_job(cluster, token, tmp_path):
    kubeconfig = cluster.write_kubeconfig("nodecert", {"token": token})
    jobs = itertools.count()

    def job(**variables):
        number = str(next(jobs))
        environment = {"JOB_ID": number, "XDG_STATE_HOME": str(tmp_path / number)}
        variables = {"nodecert_kubeconfig": kubeconfig, **variables}
        return run_playbook("approve_csrs", {"web": {}}, scratch=tmp_path, variables=variables, env=environment)

    cluster.decide(cluster.ask_as_node("web", "web"), "Denied")
    job()
    cluster.call("DELETE", REQUESTS)  # The cleaner would take an hour.
    again = cluster.ask_as_node("web", "web")
    assert (job().codes("web"), cluster.state(again)) == (["csr_denied"], "Pending")
    job(nodecert_reenrol_revoked="web")
    assert (cluster.state(again), cluster.call("GET", DENIALS).get("data")) == ("Issued", None)


@pytest.mark.thorough
def test_awx_job_makes_the_config_map_or_says_that_it_may_not(cluster, tmp_path):
    cluster.decide(cluster.ask_as_node("web", "web"), "Denied")

    def run(kubeconfig, *flags, **environment):
        options = {"variables": {"nodecert_kubeconfig": kubeconfig}, "env": environment}
        outcome = run_playbook("approve_csrs", {"web": {}}, *flags, scratch=tmp_path, **options)
        return [each["code"] for each in outcome.report["fleet"]], cluster.exchange("GET", DENIALS, None)[0]

    assert run(cluster.kubeconfig) == ([], 404)
    assert run(cluster.kubeconfig, "--check", JOB_ID="1") == ([], 404)
    assert run(cluster.login_with("without-config-map", RULES), JOB_ID="2") == (["ca_answer_unusable"], 404)
    assert run(cluster.kubeconfig, JOB_ID="3") == ([], 200)
    assert list(tmp_path.glob("state/nodecert/denials-*/*")) == []


def test_each_missing_permission_is_named_also_in_check_mode(cluster, run_tasks):
    cluster.set_machine("web", ["web"])
    request = cluster.ask_as_node("web", "web")
    lacks = {
        0: "list on certificatesigningrequests",
        1: "update on certificatesigningrequests/approval",
        2: "approve on signers kubernetes.io/kubelet-serving",
        4: "list on machines.machine.openshift.io in the namespace openshift-machine-api",
    }
    logins = {at: cluster.login_with(f"lacks-{at}", RULES[:at] + RULES[at + 1 :]) for at in lacks}
    ran = run_tasks({f"lacks{at}": {APPROVAL: {"kubeconfig": login}} for at, login in logins.items()}, "--check")
    for at, permission in lacks.items():
        result = getattr(ran, f"lacks{at}")
        said = result["msg"] if result["failed"] else result["requests"][0]["reason"]
        assert f"lacks the permission {permission}" in said
        assert not result["changed"]
    assert cluster.state(request) == "Pending"


def test_every_kind_of_login_works(cluster, token, pod_account, run_tasks, tmp_path):
    request = cluster.ask_as_node("web", "web")
    credential = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}}
    plugin = {"apiVersion": credential["apiVersion"], "command": "echo", "args": [json.dumps(credential)]}
    (tmp_path / "token").write_text(token + "\n")
    two = yaml.safe_load(cluster.kubeconfig.read_text())
    two["contexts"].append({"name": "anonymous", "context": {"cluster": "lab", "user": "nobody"}})
    (tmp_path / "two").write_text(yaml.safe_dump({**two, "current-context": "anonymous"}))
    awx = {"K8S_AUTH_HOST": cluster.url, "K8S_AUTH_API_KEY": token, "K8S_AUTH_SSL_CA_CERT": str(cluster.ca_file)}
    tasks = {
        "plugin": {INFO: {"kubeconfig": cluster.write_kubeconfig("plugin", {"exec": plugin})}},
        "token_file": {INFO: {"kubeconfig": cluster.write_kubeconfig("file", {"tokenFile": str(tmp_path / "token")})}},
        "context": {INFO: {"kubeconfig": tmp_path / "two", "context": "lab"}},
        "merged": {INFO: {}, "environment": {"KUBECONFIG": f"{tmp_path}/none:{cluster.kubeconfig}:{tmp_path}/two"}},
        "awx": {INFO: {}, "environment": {**awx, "K8S_AUTH_VERIFY_SSL": "True"}},
        "in_cluster": {INFO: {}, "environment": {**pod_account, "HOME": str(tmp_path)}},
    }
    ran = run_tasks(tasks)
    for name in tasks:
        result = getattr(ran, name)
        assert [each["name"] for each in result.get("requests", ())] == [request], (name, result)
        assert result["verified"]


def test_connections_that_open_at_the_same_moment_all_get_the_client_certificate(cluster, tmp_path):
    configuration = load_configuration(kubeconfig=str(cluster.kubeconfig), context=None, scratch=str(tmp_path))

    def read(api):
        return api.call("GET", "/api/v1/namespaces/default", needs="get on namespaces")["kind"]

    for dummy in range(100):
        with ThreadPoolExecutor(CONNECTIONS) as pool:
            assert set(pool.map(read, [Api(configuration)] * CONNECTIONS)) == {"Namespace"}


def test_unverified_server_is_read_but_changed_only_on_request(cluster, token, run_tasks):
    request = cluster.ask_as_node("web", "web")
    awx = {"environment": {"K8S_AUTH_HOST": cluster.url, "K8S_AUTH_API_KEY": token, "K8S_AUTH_VERIFY_SSL": "False"}}
    insecure = cluster.write_kubeconfig("insecure", embedded(cluster.admin), {"insecure-skip-tls-verify": True})
    ran = run_tasks(
        {
            "by_awx": {APPROVAL: VOUCHED, **awx},
            "by_kubeconfig": {APPROVAL: {**VOUCHED, "kubeconfig": insecure}},
            "read": {INFO: {**VOUCHED, "kubeconfig": insecure}},
            "asked": {APPROVAL: {**VOUCHED, "allow_unverified_tls": True}, **awx},
        }
    )
    assert "No CA is given for it. Give its CA" in ran.by_awx["msg"]
    assert "cannot be verified, so nothing is changed" in ran.by_kubeconfig["msg"]
    assert (ran.read["verified"], ran.read["requests"][0]["verdict"]) == (False, "approvable")
    assert ran.asked["approved"] == [request]


def test_bad_access_names_its_cause_and_shows_no_secret(cluster, run_tasks, tmp_path):
    secret = "s3cret-t0ken"
    other_ca = {"certificate-authority-data": encoded(pki.new_authority().certificate_pem)}
    other_name = {"certificate-authority": str(cluster.ca_file), "tls-server-name": "api.example.test"}
    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "command": "false"}
    (tmp_path / "garbled").write_text(f"users:\n- user: {{token: {secret}\n")
    cases = {
        "absent": ({"kubeconfig": tmp_path / "none"}, "There is no kubeconfig at"),
        "garbled": ({"kubeconfig": tmp_path / "garbled"}, "is not valid YAML at line"),
        "context": ({"kubeconfig": cluster.kubeconfig, "context": "prod"}, "has no context prod. It has: lab"),
        "serverless": ({"kubeconfig": cluster.write_kubeconfig("bare", {}, {"server": ""})}, "has no server for the"),
        "dead": ({"kubeconfig": cluster.write_kubeconfig("dead", {"token": secret})}, "does not accept the credential"),
        "split": ({"kubeconfig": cluster.write_kubeconfig("split", {"token": f"{secret}\nx"})}, "holds a line break"),
        "other": ({"kubeconfig": cluster.write_kubeconfig("other", {"token": secret}, other_ca)}, "does not verify"),
        "named": ({"kubeconfig": cluster.write_kubeconfig("named", {"token": secret}, other_name)}, "for another name"),
        "plugin": ({"kubeconfig": cluster.write_kubeconfig("fails", {"exec": plugin})}, "gave no credential"),
    }
    ran = run_tasks({name: {INFO: options} for name, (options, dummy) in cases.items()}, "-vvv")
    for name, (dummy, cause) in cases.items():
        assert cause in getattr(ran, name)["msg"]
    assert secret not in ran.output
