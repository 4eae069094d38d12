# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The holds that every agent shares."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet import clock_plan as clock
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import (
    HostPolicy,
    misspelling_warning,
    refuse_misspelling,
)
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model import holds
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.evidence import Offset
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.settings import PolicyError
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.steps import AgentDiagnosis


def objections(claimed, host, address=None, **variables):
    assessment = AgentDiagnosis("puppet", [], identity={"name": claimed})
    return [hold.message for hold in holds.name_not_vouched(assessment, HostPolicy.parse(host, variables, address))]


@pytest.mark.parametrize(
    ("host", "address", "variables"),
    [
        ("WEB1.example.com", None, {}),
        ("alias", "web1.example.com", {}),
        ("web1", None, {"domains": "other.org, example.com"}),
        ("alias", None, {"name": ["web1.example.com"]}),
    ],
)
def test_inventory_vouches_for_a_name(host, address, variables):
    assert objections("web1.example.com", host, address, **variables) == []


def test_given_name_replaces_the_hosts_own():
    assert objections("web1", "web1", name="web2") != []


def test_hold_prints_the_line_to_add():
    assert objections("web1.example.com", "web1")[0].endswith("add: nodecert_domains: [example.com]")
    assert objections("db1.example.com", "web1")[0].endswith("add: nodecert_name: db1.example.com")


@pytest.mark.parametrize(("count", "held"), [(10, False), (11, True)])
def test_cap_is_the_most_that_may_go_ahead(count, held):
    assert bool(list(holds.too_many(count, HostPolicy("web1")))) == held


@pytest.mark.parametrize(("claimed", "codes"), [(-600, []), (86400, ["wrong_authority"])])
def test_clock_is_stepped_only_to_a_time_that_the_delegate_has_verified(claimed, codes):
    answer = {"time": {"date": 1000}, "asked": 1000, "answered": 1001}
    found = clock.unverified_time(Offset(claimed, claimed + 1, "authority"), Offset(-601, -599, "controller"), answer)
    assert [hold.code for hold in found] == codes


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("delegate_to", "delegate"),
        ("batch_size", "batch"),
        ("ca_url", "puppet_ca_url"),
        ("max_reenrolments", "max_reenrol"),
    ],
)
def test_name_that_resembles_a_variable_is_doubted_but_not_refused(name, meant):
    refuse_misspelling(name)
    assert misspelling_warning(name).endswith(f"Did you mean nodecert_{meant}?")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("puppet_ca_key", "-----BEGIN PRIVATE KEY-----\nsecret\n-----END PRIVATE KEY-----"),
        ("puppet_ca_key", "-----BEGIN PRIVATE KEY----- secret -----END PRIVATE KEY-----"),
        ("kubeconfig", "users:\n- user: {token: secret}"),
        ("kubeconfig", '{"token": "secret"}'),
        ("kubeconfig", {"token": "secret"}),
    ],
)
def test_content_in_place_of_a_path_is_refused_and_not_quoted(name, content):
    with pytest.raises(PolicyError) as refusal:
        HostPolicy.parse("web1", {name: content})
    assert str(refusal.value) == f"nodecert_{name} must be the path of a file, and not its content."


def test_variables_and_results_are_not_doubted():
    assert [name for name in ("batch", "owner", "result", "report_copy_17") if misspelling_warning(name)] == []


def test_misspelt_limit_is_refused_and_a_users_own_variable_is_not():
    refuse_misspelling("owner")
    with pytest.raises(PolicyError, match="Did you mean nodecert_max_reenrol"):
        refuse_misspelling("max_reenroll")
