# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Seeded changes to working nodes, their machines and their server. The real kubelet judges our verdict."""

from __future__ import annotations

import os
import random

import pytest
import yaml
from lab.breadth import THOROUGH
from lab.kubernetes import faults, pki
from lab.kubernetes.cluster import LEASES, ODD_SERVER_NAMES, embedded
from lab.kubernetes.nodes import CA_FILE, CLIENT_LINK, PKI, SERVING_LINK, running_fleet
from lab.kubernetes.setup_faults import ask_for_server
from lab.processes import wait_until

COUNT = int(os.environ.get("NODECERT_DIFFERENTIAL", 48 if THOROUGH else 12))
SEED = os.environ.get("NODECERT_SEED", "1")
AT_ONCE = 16
# The kubelet reports, and yet nobody could verify it, or it would fail at its next rotation.
FAILS_SOON = {"cert_expired", "csr_pending", "csr_unknown_address", "node_has_no_address"}

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "comment first": lambda text: "# note\n" + text,
    "indented": lambda text: "".join(f"  {line}" for line in text.splitlines(keepends=True)),
    "trailing blanks": lambda text: text.replace("\n", " \n"),
    "tabs": lambda text: text.replace("\n  ", "\n\t"),
    "twice": lambda text: text + text,
    "cut": lambda text: text[: len(text) // 2],
    "empty": lambda text: "",
}
SETTINGS = [
    {"rotateCertificates": False},
    {"rotateCertificates": "true"},
    {"serverTLSBootstrap": False},
    {"maxPods": "many"},
    {"unknownKey": 1},
    {"apiVersion": "kubelet.config.k8s.io/v9"},
    {"authentication": {"x509": {"clientCAFile": "../../../etc/kubernetes/pki/ca.crt"}}},
    {"tlsMinVersion": "VersionTLS99"},
]
FLAGS = [{"bootstrap_kubeconfig": None}, {"hostname_override": "other"}, {"network_plugin": "cni"}, {"v": "2"}]
LOCALES = [{"LC_ALL": "C", "TZ": "XXX-14"}, {"LC_ALL": "tr_TR.ISO-8859-9", "TZ": "XXX+12"}]
ADMISSION = "/apis/admissionregistration.k8s.io/v1/validatingadmission"


def resave(node, chance):
    path = chance.choice([node.layout.kubeconfig, node.layout.config, CA_FILE, CLIENT_LINK, SERVING_LINK])
    name, change = chance.choice(list(SAVED_AS.items()))
    (node.store if path.endswith("current.pem") else node.write)(path, change(node.read(path)))
    return f"{path} {name}"


def reconfigure(node, chance):
    node.configure(**(setting := chance.choice(SETTINGS)))
    return setting


def reflag(node, chance):
    node.set_flags(**(flag := chance.choice(FLAGS)))
    return flag


def relogin(node, chance):
    shape = chance.choice(
        [{}, {"days": faults.EXPIRED}, {"organisations": []}, {"organisations": ["system:nodes", "x"]}]
    )
    pair = node.client_pair(**shape)
    how = chance.choice(["embedded", "key first", "with its chain", "in JSON"])
    if how == "embedded":
        node.write_kubeconfig(embedded(pair))
    elif how == "in JSON":
        document = yaml.safe_load(node.read(node.layout.kubeconfig))
        node.write(node.layout.kubeconfig, yaml.safe_dump(document, default_flow_style=True))
    else:
        chain = pair.certificate_pem + node.cluster.authority.certificate_pem * (how == "with its chain")
        node.store(CLIENT_LINK, pki.key_pem(pair.key) + chain)
    return how, shape


def link_folder(node, chance):
    node.move_behind_link(folder := chance.choice([PKI, "/var/lib/kubelet", "/etc/kubernetes"]))
    return f"{folder} is a link"


def relocate(node, chance):
    variables = chance.choice(LOCALES)
    node.set_environment(**variables)
    node.write_interpreter("env", *map("=".join, variables.items()))
    return variables


def rename_host(node, chance):
    node.run_shell(f"hostname {(name := chance.choice([node.name.upper(), f'{node.name}.example.test']))}")
    return f"the host is {name}"


def change_server(node, chance):
    ask_for_server(node, name := chance.choice(list(ODD_SERVER_NAMES)))
    return f"the server's certificate is {name}"


def change_answers(node, chance):
    """Through an admission policy, the API server refuses this Node with one status or another."""
    reason = chance.choice(["Forbidden", "Invalid", "RequestEntityTooLarge"])
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["nodes"], "operations": ["CREATE"]}
    policy = {
        "matchConstraints": {"resourceRules": [{**rule, "resourceNames": [node.name]}]},
        "validations": [{"expression": "false", "reason": reason}],
    }
    binding = {"policyName": node.name, "validationActions": ["Deny"]}
    for kind, spec in (("policies", policy), ("policybindings", binding)):
        node.cluster.call("POST", f"{ADMISSION}{kind}", {"metadata": {"name": node.name}, "spec": spec})
    trial = ("POST", "/api/v1/nodes?dryRun=All", {"metadata": {"name": node.name}})
    wait_until(lambda: node.cluster.exchange(*trial)[0] >= 400, what="the policy")
    return f"the server answers {reason}"


def remount(node, chance):
    folder = chance.choice(["/etc/kubernetes", PKI])
    node.run_shell(f"mount --bind -o ro {folder} {folder}")
    return f"{folder} is read-only"


# A file is saved anew after the changes that read it, and a mount comes after all that write.
OF_FILES = [reconfigure, reflag, relogin, resave]
OF_SURROUNDINGS = [change_server, change_answers, rename_host, relocate, link_folder, remount]
ORDER = [change_server, *OF_FILES, *OF_SURROUNDINGS[1:]]


def changed(fleet, number):
    node, chance = fleet.add(f"node-{number}"), random.Random(f"{SEED} {number}")
    # Every other node has its machine or its server changed, each in turn.
    first = OF_SURROUNDINGS[number // 2 % len(OF_SURROUNDINGS)] if number % 2 else chance.choice(OF_FILES)
    changes = {first, *chance.sample(ORDER, chance.choice([0, 0, 1]))}
    story = [change(node, chance) for change in ORDER if change in changes]
    node.systemctl("start")
    return story


def works(node):
    """A kubelet makes its first Lease ten seconds after it has registered, or later on a busy machine."""
    if "Successfully registered node" not in node.log:
        return False
    lease = f"{LEASES}/{node.name}"
    wait_until(lambda: not node.runs or node.cluster.exchange("GET", lease, None)[0] == 200, what="its Lease")
    return node.runs


@pytest.fixture(scope="module")
def verdicts(control_plane, tmp_path_factory):
    found = {}
    for first in range(0, COUNT, AT_ONCE):
        control_plane.forget()
        with running_fleet(control_plane, tmp_path_factory.mktemp("fleet")) as fleet:
            stories = {f"node-{number}": changed(fleet, number) for number in range(first, min(first + AT_ONCE, COUNT))}
            outcome = fleet.run("diagnose")
            for name, node in fleet.nodes.items():
                found[name] = works(node), outcome.report["hosts"][name], stories[name]
        for kind in ("policybindings", "policies"):
            control_plane.call("DELETE", f"{ADMISSION}{kind}")
    return found


@pytest.mark.parametrize("number", range(COUNT))
def test_verdict_agrees_with_the_kubelet(verdicts, number):
    is_working, entry, story = verdicts[f"node-{number}"]
    errors = {each["code"] for each in entry["findings"] if each["severity"] == "error"}
    if is_working:
        assert errors <= FAILS_SOON, (story, entry["findings"])
        assert entry["status"] != "unknown", (story, entry["findings"])
    else:
        assert entry["status"] == "broken", (story, entry["findings"])
