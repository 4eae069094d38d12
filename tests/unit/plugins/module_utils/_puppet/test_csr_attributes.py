# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Trusted facts from csr_attributes.yaml."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import csr_attributes

ROLE = "1.3.6.1.4.1.34380.1.1.13"
PASSWORD = "custom_attributes:\n  1.2.840.113549.1.9.7: 0123secret\n"


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        (tmp_path / "csr_attributes.yaml").write_text(text)
        answer = csr_attributes.read_extension_requests(str(tmp_path / "csr_attributes.yaml"))
        assert "secret" not in str(answer).replace(str(tmp_path), "")
        return answer

    return read_text


@pytest.mark.parametrize(
    ("written", "text"), [("web", "web"), ("'0123'", "0123"), ("7", "7"), ("1.5", "1.5"), ("yes", "true"), ("", "")]
)
def test_value_is_the_text_that_the_agent_would_request(read, written, text):
    assert read(f"{PASSWORD}extension_requests:\n  pp_role: {written}\n")["extensions"] == {ROLE: text}


@pytest.mark.parametrize("text", ["", "---\n", PASSWORD, "extension_requests:\n"])
def test_file_without_requests_asks_for_nothing(read, text):
    assert read(text) == {"state": "ok", "problem": None, "extensions": {}, "has_custom_attributes": text == PASSWORD}


@pytest.mark.parametrize(
    ("text", "state", "words"),
    [
        ("secret: 1\n", "invalid", "may hold only"),
        ("- secret\n", "invalid", "may hold only"),
        ("extension_requests: secret\n", "invalid", "must be a mapping"),
        ("extension_requests:\n  pp_rol: web\n", "invalid", "pp_rol"),
        ("extension_requests:\n  secret: web\n", "invalid", "no known name"),
        ("extension_requests:\n  pp_role: 0123\n", "not_plain", "pp_role in quotes"),
        ("extension_requests:\n  pp_role: [a]\n", "not_plain", "pp_role in quotes"),
        ("extension_requests:\n  pp_role: *secret\n", "not_plain", "line 2"),
    ],
)
def test_unusable_file_names_the_cause_and_no_secret(read, text, state, words):
    answer = read(text)
    assert (answer["state"], answer["extensions"]) == (state, {})
    assert words in answer["problem"]


def test_missing_file_is_no_problem(tmp_path):
    answer = csr_attributes.read_extension_requests(str(tmp_path / "absent"))
    assert answer == {"state": "missing", "problem": None, "extensions": {}, "has_custom_attributes": False}


def test_names_and_oids_translate_both_ways():
    assert (csr_attributes.oid_of("pp_role"), csr_attributes.name_of(ROLE)) == (ROLE, "pp_role")
    assert csr_attributes.oid_of("1.2.3") == csr_attributes.name_of("1.2.3") == "1.2.3"
