# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Seeded changes to working nodes. Our verdict is held against what the real kubelet then does."""

from __future__ import annotations

import os
import random
import time

import pytest
import yaml
from lab.breadth import THOROUGH
from lab.kubernetes import faults, pki
from lab.kubernetes.cluster import LEASES, embedded
from lab.kubernetes.nodes import CA_FILE, CLIENT_LINK, SERVING_LINK, running_fleet

COUNT = int(os.environ.get("NODECERT_DIFFERENTIAL", 48 if THOROUGH else 8))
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


def changed(fleet, number):
    node, chance = fleet.add(f"node-{number}"), random.Random(f"{SEED} {number}")
    # A file is saved anew last, since the other changes read it.
    changes = sorted(
        chance.sample([reconfigure, reflag, relogin, resave], chance.choice([1, 1, 2])), key=lambda each: each is resave
    )
    story = [change(node, chance) for change in changes]
    node.systemctl("start")
    return story


@pytest.fixture(scope="module")
def verdicts(control_plane, tmp_path_factory):
    found = {}
    for first in range(0, COUNT, AT_ONCE):
        control_plane.forget()
        with running_fleet(control_plane, tmp_path_factory.mktemp("fleet")) as fleet:
            stories = {f"node-{number}": changed(fleet, number) for number in range(first, min(first + AT_ONCE, COUNT))}
            outcome = fleet.run("diagnose")
            time.sleep(12)  # A kubelet makes its first Lease ten seconds after it has registered.
            leases = {item["metadata"]["name"] for item in control_plane.call("GET", LEASES)["items"]}
            for name, node in fleet.nodes.items():
                found[name] = node.runs and name in leases, outcome.report["hosts"][name], stories[name]
    return found


@pytest.mark.parametrize("number", range(COUNT))
def test_verdict_agrees_with_the_kubelet(verdicts, number):
    works, entry, story = verdicts[f"node-{number}"]
    errors = {each["code"] for each in entry["findings"] if each["severity"] == "error"}
    if works:
        assert errors <= FAILS_SOON, (story, entry["findings"])
    else:
        assert entry["status"] == "broken", (story, entry["findings"])
