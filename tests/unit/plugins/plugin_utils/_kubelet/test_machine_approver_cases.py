# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The 48 situations of cluster-machine-approver's Test_authorizeCSR (commit a9edd695), with inputs of our own.

They stand in its order. Each has whether that approver approves, and our verdict. docs/kubernetes.md explains where
the two differ.
"""

from __future__ import annotations

from typing import NamedTuple

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.cluster import Cluster
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.verdicts import judge_node
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.vouching import OutsideEvidence
from cryptography.hazmat.primitives.asymmetric import rsa
from lab.kubernetes import pki
from lab.kubernetes.objects import NODE_GROUPS, issued, machine, reading, request

NODE, USER = "oak", "system:node:oak"
NAMES = ("oak", "oak.example.test", "192.0.2.10", "198.51.100.10")
EXTRA = "203.0.113.7"
SIGN, ENCIPHER, SERVE, CALL = "digital signature", "key encipherment", "server auth", "client auth"
BOOTSTRAPPER = "system:serviceaccount:openshift-machine-config-operator:node-bootstrapper"
ITS_GROUPS = ("system:serviceaccounts", "system:serviceaccounts:openshift-machine-config-operator", NODE_GROUPS[1])
CURRENT = issued(NODE, *NAMES)
ITS_MACHINE, UNCLAIMED = (machine(NODE, *NAMES),), (machine(None, NODE),)
APPROVES, REFUSES = True, False


class Case(NamedTuple):
    theirs: bool
    # Our verdict, or the rule that makes it csr_refused.
    ours: str
    item: dict
    machines: tuple = ITS_MACHINE
    earlier: tuple = ()


def serving(*names, cn=USER, organisations=pki.NODES, key=None, **spec):
    pem = pki.request_pem(cn, alt_names=names or NAMES, organisations=organisations, key=key)
    return request(NODE, *NAMES, **{"pem": pem, **spec})


def joining(*names, cn=USER, organisations=pki.NODES, **spec):
    usual = {"username": BOOTSTRAPPER, "groups": ITS_GROUPS, "usages": [ENCIPHER, SIGN, CALL]}
    return request(NODE, pem=pki.request_pem(cn, alt_names=names, organisations=organisations), **{**usual, **spec})


UNKNOWN = "csr_unknown_address"
RSA_KEY = rsa.generate_private_key(65537, 2048)
# fmt: off
CASES = {
    "RSA key, all on the Machine": Case(APPROVES, "approvable", serving(key=RSA_KEY, usages=[SIGN, ENCIPHER, SERVE])),
    "EC key, no key encipherment": Case(APPROVES, "approvable", serving()),
    "not PEM": Case(REFUSES, "signature", serving(pem="-----BEGIN nothing\n")),
    "requester is not a node": Case(REFUSES, "requester", serving(username=NODE)),
    "requester has no name": Case(REFUSES, "requester", serving(username="system:node:")),
    "Machine refers to no node": Case(REFUSES, UNKNOWN, serving(), (machine(None, *NAMES),)),
    "not in system:authenticated": Case(REFUSES, "groups", serving(groups=NODE_GROUPS[:1])),
    "not in system:nodes": Case(REFUSES, "groups", serving(groups=NODE_GROUPS[1:])),
    "in a further group": Case(APPROVES, "approvable", serving(groups=[*NODE_GROUPS, "trees"])),
    "in another group instead": Case(REFUSES, "groups", serving(groups=[NODE_GROUPS[1], "system:trees"])),
    "no usages": Case(REFUSES, "usages", serving(usages=[])),
    "client auth instead of server auth": Case(REFUSES, "usages", serving(usages=[SIGN, ENCIPHER, CALL])),
    "no digital signature": Case(REFUSES, "usages", serving(usages=[ENCIPHER, SERVE])),
    "no server auth": Case(REFUSES, "usages", serving(usages=[SIGN, ENCIPHER])),
    "a further usage": Case(REFUSES, "usages", serving(usages=[SIGN, ENCIPHER, SERVE, "signing"])),
    "CN of another node": Case(REFUSES, "requester", serving(cn="system:node:elm")),
    "CN without the prefix": Case(REFUSES, "subject", serving(cn=NODE)),
    "no organisation": Case(REFUSES, "organisation", serving(organisations=[])),
    "an address more than the Machine": Case(REFUSES, UNKNOWN, serving(*NAMES, EXTRA)),
    "Machine has another address": Case(REFUSES, UNKNOWN, serving(), (machine(NODE, *NAMES[:3], EXTRA),)),
    "Machine has another DNS name": Case(REFUSES, UNKNOWN, serving(), (machine(NODE, "elm", *NAMES[1:]),)),
    "Machine's name ends in a dot": Case(APPROVES, "approvable", serving(), (machine(NODE, "oak.", *NAMES[1:]),)),

    "joining, with a Machine": Case(APPROVES, "untied", joining(), UNCLAIMED),
    "joining, Machine in capitals": Case(APPROVES, "untied", joining(), (machine(None, "OAK"),)),
    "joining, Machine ends in a dot": Case(APPROVES, "untied", joining(), (machine(None, "oak."),)),
    "joining, two organisations": Case(REFUSES, "organisation", joining(organisations=["x", *pki.NODES]), UNCLAIMED),
    "joining, with a SAN": Case(REFUSES, "alt_names", joining("acorn"), UNCLAIMED),
    "joining, a further usage": Case(REFUSES, "usages", joining(usages=[ENCIPHER, SIGN, CALL, SERVE]), UNCLAIMED),
    "joining, server auth instead": Case(REFUSES, "usages", joining(usages=[ENCIPHER, SIGN, SERVE]), UNCLAIMED),
    "joining, no digital signature": Case(REFUSES, "usages", joining(usages=[ENCIPHER, CALL]), UNCLAIMED),
    "joining, CN is not a node's": Case(REFUSES, "subject", joining(cn="system:tree:oak"), UNCLAIMED),
    "joining, another account": Case(REFUSES, "untied", joining(username=f"{BOOTSTRAPPER}-2"), UNCLAIMED),
    "joining, a further group": Case(REFUSES, "untied", joining(groups=[*ITS_GROUPS, "trees"]), UNCLAIMED),
    "joining, CN has no name": Case(REFUSES, "subject", joining(cn="system:node:"), UNCLAIMED),
    "joining, the node exists": Case(REFUSES, "untied", joining(), UNCLAIMED, (CURRENT,)),
    "joining, no Machine has the name": Case(REFUSES, "untied", joining(), ()),
    "joining, Machine is another node's": Case(REFUSES, "untied", joining(), (machine("elm", NODE),)),
    "joining, client approvals turned off": Case(REFUSES, "untied", joining(), (machine("elm", NODE),), (CURRENT,)),
    # We read no Machine's age, so these four differ only in the request's own.
    "joining, minutes after the Machine": Case(APPROVES, "untied", joining(age=-480), UNCLAIMED),
    "joining, seconds before the Machine": Case(APPROVES, "untied", joining(age=9), UNCLAIMED),
    "joining, a minute before the Machine": Case(REFUSES, "untied", joining(age=60), UNCLAIMED),
    "joining, a day after the Machine": Case(REFUSES, "untied", joining(age=-90000), UNCLAIMED),

    "renewal of the same names": Case(APPROVES, "approvable", serving(), (), (CURRENT,)),
    "no certificate, but a Machine": Case(APPROVES, "approvable", serving()),
    "current certificate is another's": Case(REFUSES, UNKNOWN, serving(), (), (issued(NODE, *NAMES, name="elm"),)),
    # We read no HostSubnet, so these three are one to us.
    "new address, not an egress IP": Case(REFUSES, UNKNOWN, serving(*NAMES, EXTRA), (), (CURRENT,)),
    "new address is an egress IP": Case(APPROVES, UNKNOWN, serving(*NAMES, EXTRA), (), (CURRENT,)),
    "new address is in an egress range": Case(APPROVES, UNKNOWN, serving(*NAMES, EXTRA), (), (CURRENT,)),
}
# fmt: on


def judge(case, known=None):
    cluster = Cluster(reading([*case.earlier, case.item], case.machines), controller_time=0)
    judged = (each for node in cluster.requests for each in judge_node(cluster, node, known or OutsideEvidence()))
    return next(each for each in judged if each.request.name == case.item["metadata"]["name"])


@pytest.mark.parametrize("title", CASES)
def test_verdict(title):
    judged = judge(CASES[title])
    assert judged.evidence.get("rules", [judged.verdict]) == [CASES[title].ours], judged.reason


def test_we_approve_nothing_that_they_refuse_and_seven_fewer():
    outcomes = [(case.theirs, judge(case).verdict == "approvable") for case in CASES.values()]
    assert len(outcomes) == 48
    assert (outcomes.count((REFUSES, APPROVES)), outcomes.count((APPROVES, REFUSES))) == (0, 7)


def test_inventory_can_vouch_for_an_egress_address():
    assert judge(CASES["new address is an egress IP"], OutsideEvidence([EXTRA])).verdict == "approvable"
