# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which clusters approve_csrs visits, and what an inventory vouches for."""

from __future__ import annotations

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.clusters import cluster_parts, left_out

RUN = HostPolicy("localhost")


def host(alias, ansible_host=None, **variables):
    return HostPolicy.parse(alias, variables, ansible_host)


def test_host_vouches_with_its_names_its_address_and_its_list():
    [part] = cluster_parts([host("Web", "10.0.0.1", domains="example.test", addresses="10.0.0.2")], RUN)
    assert part.addresses["web.example.test"] == ["10.0.0.1", "10.0.0.2", "web", "web.example.test"]
    assert part.hosts["web.example.test"] == ["Web"]


def test_without_an_inventory_only_a_mapping_vouches():
    [by_mapping] = cluster_parts([], host("localhost", addresses='{"Web": "10.0.0.2"}'))
    [by_list] = cluster_parts([], host("localhost", addresses="10.0.0.2"))
    assert (by_mapping.addresses, by_list.addresses, by_list.hosts) == ({"web": ["web", "10.0.0.2"]}, {}, {})


def test_name_that_two_hosts_share_is_vouched_for_only_in_different_clusters():
    twins = [host("a", name="web", addresses="10.0.0.1"), host("b", name="web", addresses="10.0.0.2")]
    assert cluster_parts(twins, RUN)[0].addresses == {}
    apart = [host(each, name="web", kube_context=each, addresses=each) for each in "ab"]
    assert [each.addresses for each in cluster_parts(apart, RUN)] == [{"web": ["a", "web"]}, {"web": ["b", "web"]}]


def test_default_cluster_is_visited_beside_named_ones_only_on_request():
    named = host("web", kube_context="prod")
    assert len(cluster_parts([named, host("db")], RUN)) == 1
    assert len(cluster_parts([named, host("db", agents="kubelet")], RUN)) == 2
    assert cluster_parts([host("db", agents="puppet")], RUN) == []


def test_hosts_whose_cluster_cannot_be_told_are_named():
    assert left_out([host("web", delegate="puppet-ca"), host("worker"), host("db", agents="puppet")]) == ["worker"]
    assert left_out([host("web"), host("worker")]) == left_out([]) == []


def test_delegate_names_a_cluster_unless_all_hosts_share_it():
    def visited(*hosts):
        return [name for part in cluster_parts(hosts, RUN) for name in part.hosts]

    behind = host("web", delegate="bastion")
    assert visited(behind, host("db", kube_context="prod")) == ["web", "db"]
    assert visited(behind, host("db")) == ["web"]
    assert visited(behind, host("db", delegate="bastion", kube_context="prod")) == ["db"]


def test_hosts_of_one_cluster_with_different_settings_divide_its_nodes():
    hosts = [host("a", kube_allow_unverified_tls=True), host("b"), host("c", machine_namespace="tenant")]
    assert [(list(each.hosts), each.takes_unlisted, each.leaves) for each in cluster_parts(hosts, RUN)] == [
        (["a"], False, ["b", "c"]),
        (["b"], True, ["a", "c"]),
        (["c"], False, ["a", "b"]),
    ]


def test_different_settings_do_not_hide_a_shared_name():
    twins = [host("a", name="web"), host("b", name="web", machine_namespace="tenant")]
    assert [(each.hosts, each.addresses) for each in cluster_parts(twins, RUN)] == [({"web": ["a", "b"]}, {})]
