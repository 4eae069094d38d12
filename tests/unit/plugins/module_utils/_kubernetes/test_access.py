# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubeconfig's credentials go only to its own server."""

from __future__ import annotations

import json
import os

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.access import load_configuration

OWN, OTHER = "https://127.0.0.1:1", "https://127.0.0.1:2"


@pytest.fixture
def load(tmp_path, monkeypatch):
    config = {
        "current-context": "prod",
        "contexts": [{"name": "prod", "context": {"cluster": "prod", "user": "admin"}}],
        "clusters": [{"name": "prod", "cluster": {"server": OWN}}],
        "users": [{"name": "admin", "user": {"token": "own-token"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    monkeypatch.chdir(tmp_path)

    def run(context, variables):
        monkeypatch.setattr(os, "environ", {"KUBECONFIG": "config", "K8S_AUTH_HOST": OTHER, **variables})
        loaded = load_configuration(kubeconfig=None, context=context, scratch=str(tmp_path))
        return loaded.host, set(loaded.api_key.values())

    return run


@pytest.mark.parametrize(
    ("context", "variables"),
    [
        ("prod", {}),
        ("prod", {"K8S_AUTH_API_KEY": "other-token"}),
        (None, {"K8S_AUTH_CONTEXT": "prod"}),
        (None, {"K8S_AUTH_KUBECONFIG": "config"}),
    ],
)
def test_chosen_context_keeps_its_server_and_credential(load, context, variables):
    assert load(context, variables) == (OWN, {"Bearer own-token"})


def test_chosen_context_is_reached_through_the_proxy_of_the_environment(load, tmp_path):
    load("prod", {"K8S_AUTH_PROXY": "http://127.0.0.1:3"})
    assert load_configuration(kubeconfig=None, context="prod", scratch=str(tmp_path)).proxy == "http://127.0.0.1:3"


def test_host_variable_alone_gets_nothing_from_a_kubeconfig(load):
    assert load(None, {}) == (OTHER, set())


@pytest.mark.parametrize(("token", "must_verify"), [("awx-token", True), ("", False)])
def test_token_of_an_awx_credential_goes_only_to_a_verified_server(load, tmp_path, token, must_verify):
    load(None, {"K8S_AUTH_API_KEY": token, "K8S_AUTH_VERIFY_SSL": "False"})
    assert load_configuration(kubeconfig=None, context=None, scratch=str(tmp_path)).verify_ssl is must_verify


def test_empty_and_missing_files_in_a_list_are_passed_over(load, tmp_path):
    (tmp_path / "empty").touch()
    assert load("prod", {"KUBECONFIG": "empty:missing:config"}) == (OWN, {"Bearer own-token"})
