# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which requests pass, beyond the cases that other approvers have thought of."""

from __future__ import annotations

import base64
import subprocess
import time

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.new_request import make_key_and_request
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import pem
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.cluster import Cluster
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.request_rules import findings
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.verdicts import judge_node
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.vouching import OutsideEvidence
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.pki import load_certificate
from cryptography import x509
from lab.kubernetes import pki
from lab.kubernetes.objects import AUTHORITY, decided, der, issued, machine, reading, request

USER = "system:node:web"
TOKEN = {"username": "system:bootstrap:abcdef", "groups": ["system:bootstrappers", "system:authenticated"]}
VOUCHED = OutsideEvidence(["web"])


def judge(*items, known=VOUCHED, machines=(), **changes):
    cluster = Cluster(reading(items, machines, **changes), controller_time=0)
    return [each for node in cluster.requests for each in judge_node(cluster, node, known)]


def verdicts(*items, **options):
    return [each.verdict for each in judge(*items, **options)]


def with_bad_signature():
    block = bytearray(pem.blocks(pki.request_pem(USER, alt_names=["web"]).encode(), pem.REQUEST)[0])
    block[-1] ^= 1
    return pem.armour(bytes(block), pem.REQUEST).decode()


@pytest.mark.parametrize(
    ("rule", "item"),
    [
        ("subject", request("web", "web", pem=pki.request_pem("system:node:db", USER, alt_names=["web"]))),
        ("signature", request("web", "web", pem=pki.request_pem(USER, alt_names=["web"]) * 2)),
        ("signature", request("web", "web", pem=with_bad_signature())),
        ("signature", request("web", "web", request="not base64")),
        ("signer", request("web", signerName="kubernetes.io/kube-apiserver-client")),
        ("signer", request("web", "web", signerName=None)),
        ("alt_names", request("web", "web", pem=pki.request_pem(USER))),
        ("alt_names", request("web", "*.web")),
        ("alt_names", request("web", "")),
        ("alt_names", request("web", x509.DNSName("10.0.0.1"))),
        ("alt_names", request("web", x509.RFC822Name("web@example.test"))),
        ("alt_names", request("web", x509.UniformResourceIdentifier("spiffe://web"))),
        ("alt_names", request("web", x509.RegisteredID(x509.ObjectIdentifier("1.2.3")))),
        ("requester", request("web", "web", **TOKEN)),
        ("requester", request("web", username="system:node:db")),
    ],
)
def test_refusal_names_the_rule_whatever_vouches(rule, item):
    [judged] = judge(item, known=OutsideEvidence(["web", "*.web", "", "10.0.0.1", "web@example.test"]))
    assert (judged.verdict, judged.evidence["rules"]) == ("csr_refused", [rule])


def test_addresses_compare_as_addresses_and_each_may_have_another_source():
    item = request("web", "WEB.example.test.", "fd00::1", "10.0.0.1", age=0)
    sources = {"machines": [machine("web", "FD00:0:0::01")], "known": OutsideEvidence(["web.EXAMPLE.test"])}
    assert verdicts(issued("web", "10.0.0.1"), item, **sources) == ["issued", "approvable"]
    assert (
        verdicts(request("web", "web1"), request("db", "10.0.0.10"), known=OutsideEvidence(["web", "10.0.0.1"]))
        == ["csr_unknown_address"] * 2
    )


def test_node_name_alone_vouches_for_nothing():
    assert verdicts(request("kubernetes.default", "kubernetes.default"), known=OutsideEvidence()) == [
        "csr_unknown_address"
    ]


@pytest.mark.parametrize(
    "earlier",
    [
        [issued("web", "10.0.0.1", days=(-9, -1))],
        [issued("web", "10.0.0.1", authority=pki.new_authority())],
        [issued("web", "10.0.0.1", days=(-9, 9)), issued("web", "10.0.0.2")],
        [{**issued("web", "10.0.0.1"), "spec": request("web", "10.0.0.1", **TOKEN)["spec"]}],
    ],
    ids=["expired", "another CA's", "replaced", "a stranger's"],
)
def test_only_the_current_verified_certificate_vouches(earlier):
    assert verdicts(*earlier, request("web", "10.0.0.1"))[-1] == "csr_unknown_address"


def test_certificate_from_the_probe_vouches_if_the_clusters_ca_signed_it():
    def seen(authority):
        certificate = load_certificate(der(pki.issue(authority, USER, alt_names=["10.0.0.1"])))
        return verdicts(request("web", "10.0.0.1"), known=OutsideEvidence(None, {"serving": certificate}))

    assert (seen(AUTHORITY), seen(pki.new_authority())) == (["approvable"], ["csr_unknown_address"])


def test_signer_may_be_an_intermediate_that_only_the_cluster_publishes():
    signer = pki.new_authority("csr-signer", parent=pki.new_authority("root"))
    items = issued("web", "10.0.0.1", authority=signer), request("web", "10.0.0.1")
    assert verdicts(*items, published_bundle=[der(signer)])[-1] == "approvable"
    assert verdicts(*items)[-1] == "csr_unknown_address"


@pytest.mark.parametrize(
    ("newer", "expected"),
    [
        (request("web", "web"), "superseded"),
        (request("web", "10.9.9.9"), "superseded"),
        (request("web", "web", status=decided("Approved")), "superseded"),
        (request("web", "web", status=decided("Denied")), "superseded"),
        (request("web", "web", **TOKEN), "approvable"),
        (request("web"), "approvable"),
    ],
    ids=["pending", "not vouched", "approved", "denied", "a stranger's", "other signer"],
)
def test_only_the_newest_of_the_nodes_own_requests_passes(newer, expected):
    assert verdicts(newer, request("web", "web", age=900))[0] == expected


def test_request_from_before_the_certificate_on_the_node_is_superseded():
    certificate = load_certificate(der(pki.issue(AUTHORITY, USER, alt_names=["web"], days=(-0.1, 9))))
    known = OutsideEvidence(["web"], {"serving": certificate})
    assert verdicts(request("web", "web", age=20000), known=known) == ["superseded"]
    assert verdicts(request("web", "web", age=60), known=known) == ["approvable"]


def test_enrolment_supersedes_the_bootstrap_requests_before_it():
    ours = request("web", username="admin", status=decided("Approved", pair=pki.issue(AUTHORITY, USER)))
    judged = judge(request("web", age=60, **TOKEN), ours)
    assert [each.verdict for each in judged] == ["superseded", "issued"]
    assert list(findings(judged, ["client"], {})) == []


def test_flood_of_denials_is_one_finding():
    judged = judge(*(request("web", "web", age=age, status=decided("Denied")) for age in range(34)))
    assert [each.code for each in findings(judged, ["serving"], {})] == ["csr_denied"]


def test_failed_request_gives_the_signers_reason():
    [judged] = judge(request("web", "web", status=decided("Approved", "Failed")))
    assert (judged.verdict, "the signer failed it (Test)" in judged.reason) == ("csr_not_issued", True)


def test_request_of_a_network_plugin_is_not_listed():
    pem_text = pki.request_pem("system:multus:web", organisations=["system:multus"])
    assert judge(request("web", pem=pem_text, signerName="kubernetes.io/kube-apiserver-client")) == []


def test_item_without_any_field_is_refused():
    assert verdicts({}) == ["csr_refused"]


def test_request_that_a_node_makes_passes_also_with_a_long_name():
    name = "gke-" + "long-" * 20 + "1"
    key, made = make_key_and_request(name)
    item = request("web", username=f"system:node:{name}", request=base64.b64encode(made).decode())
    assert [(each.request.node, each.verdict) for each in judge(item)] == [(name, "approvable")]
    public = [["req", "-noout", "-pubkey"], ["pkey", "-pubout"]]
    halves = {
        subprocess.check_output(["openssl", *how], input=data) for how, data in zip(public, (made, key), strict=True)
    }
    assert len(halves) == 1


PREFIX = OutsideEvidence(["web", "10.0.8.0/24"], others={"10.0.8.2": ["db"], "10.0.8.7": ["web"]})


@pytest.mark.parametrize(
    ("address", "verdict"),
    [("10.0.8.7", "approvable"), ("10.0.8.9", "approvable")]
    + [(f"10.0.{each}", "csr_unknown_address") for each in ("9.1", "8.1", "8.2", "8.3", "8.4", "8.5", "8.6", "8.8")],
)
def test_prefix_vouches_for_no_address_that_is_anothers(address, verdict):
    others = {"machines": [machine(None, "10.0.8.3")], "node_addresses": {"db": ["10.0.8.4"]}}
    asked = [request("web", "web", address), issued("cache", "10.0.8.5"), request("rival", "10.0.8.6")]
    judged = judge(*asked, known=PREFIX, server="https://10.0.8.1:6443", service_addresses=["10.0.8.8"], **others)
    assert [each.verdict for each in judged if each.request.node == "web"] == [verdict]


def test_prefix_vouches_for_nothing_while_the_api_servers_service_cannot_be_read():
    [judged] = judge(request("web", "web", "10.0.8.7"), known=PREFIX, service_addresses=None)
    assert judged.verdict == "csr_unknown_address"
    assert "get on the Service kubernetes" in judged.reason


def new_machine(age):
    return {**machine(None, "Web."), "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))}


@pytest.mark.parametrize(
    ("admitted", "cluster", "verdict"),
    [
        (["web"], {}, "approvable"),
        (["db"], {}, "untied"),
        (["web"], {"node_addresses": {"web": []}}, "untied"),
        (["web"], {"node_addresses": None}, "untied"),
        (["web"], {"denials": [request("web", age=5000, status=decided("Denied"), **TOKEN)]}, "csr_denied"),
        (["machines"], {"machines": [new_machine(60)]}, "approvable"),
        (["machines"], {"machines": [new_machine(3 * 3600)]}, "untied"),
        (["machines"], {"machines": [{**new_machine(60), "node": "db"}]}, "untied"),
        (["machines"], {"machines": [new_machine(60)], "node_addresses": {"web": []}}, "untied"),
    ],
)
def test_new_node_is_admitted_only_while_its_name_is_free(admitted, cluster, verdict):
    assert verdicts(
        request("web", **TOKEN), known=OutsideEvidence(new_nodes=admitted), **{"node_addresses": {}, **cluster}
    ) == [verdict]


def test_only_the_first_client_request_of_a_new_node_is_admitted():
    asked = [request("web", age=60, status=decided("Approved"), **TOKEN), request("web", **TOKEN)]
    assert verdicts(*asked, known=OutsideEvidence(new_nodes=["web"]), node_addresses={})[-1] == "untied"


@pytest.mark.parametrize(
    ("denied", "known", "verdict"),
    [
        (request("web", "web", age=5000, status=decided("Denied")), VOUCHED, "csr_denied"),
        (request("web", "web", age=5000, status=decided("Denied")), VOUCHED.overruling_denials(), "approvable"),
        (request("web", "web", "other", age=5000, status=decided("Denied")), VOUCHED, "approvable"),
        (request("web", "web", age=5000, status=decided("Denied"), **TOKEN), VOUCHED, "approvable"),
    ],
    ids=["the same", "overruled", "for more addresses", "a stranger's"],
)
def test_denial_that_the_cluster_has_forgotten_still_holds(denied, known, verdict):
    assert verdicts(request("web", "web"), known=known, denials=[denied]) == [verdict]
