# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The node's reader of plain YAML."""

from __future__ import annotations

import random

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.plain_yaml import Ambiguous, NotPlainYaml, load
from fuzz.plain_yaml import BY_HAND, document, written


def test_what_a_yaml_library_writes_is_read_back():
    for chance in map(random.Random, range(300)):
        value = document(chance)
        text = written(value, chance)
        assert load(text) == value, text


def test_forms_that_people_write_are_read():
    assert load(BY_HAND) == {
        "custom_attributes": {"1.2.840.113549.1.9.7": "secret"},
        "extension_requests": {"pp_role": "webé", "pp_zone": ["a", "b"], "x": {}},
        "users": [{"name": "a", "user": {"hint": "one\n\n two\n", "more": "one two"}}, [["nested"]]],
    }


@pytest.mark.parametrize(
    "text", [b"\xef\xbb\xbfa: b", b"a: b\r\n", b"# c\ra: b\r", b"a:\tb\t\n", b"---\na: b\n...\n", b"  a : b # c"]
)
def test_editors_habits_do_not_matter(text):
    assert load(text) == {"a": "b"}


@pytest.mark.parametrize("text", [b"", b"# note\n", b"---\n"])
def test_empty_document_is_none(text):
    assert load(text) is None


@pytest.mark.parametrize("word", ["0123", "0x1f", "1.10", "1_000", "1,000", "12:30", "2024-01-31", ":symbol", "yEs"])
def test_words_that_libraries_read_differently_are_marked(word):
    assert isinstance(load(f"a: {word}".encode())["a"], Ambiguous)
    assert load(f"a: '{word}'".encode())["a"].__class__ is str


@pytest.mark.parametrize(
    "line",
    [
        b"b: *secret",
        b"b: !!binary secret",
        b"<<: secret",
        b"? secret",
        b"\tb: secret",
        b"b: secret: c",
        b"b: 'secret",
        b"b: [secret",
        b'b: "\\qsecret"',
        b"b: secret\xff",
        b"b: secret\x00",
        b"secret",
    ],
)
def test_anything_else_is_refused_by_line_and_not_quoted(line):
    with pytest.raises(NotPlainYaml) as refusal:
        load(b"a: 1\n" + line + b"\n")
    assert str(refusal.value) == "line 2 is not plain YAML"


@pytest.mark.parametrize("text", [b"[" * 500_000, b"- " * 500_000, b"{a: " * 200_000], ids=["flow", "block", "mapping"])
def test_endless_nesting_is_refused(text):
    with pytest.raises(NotPlainYaml):
        load(text)


@pytest.mark.parametrize("text", [b"a: |\n \tb\n", b"..."])
def test_what_libyaml_refuses_is_refused(text):
    with pytest.raises(NotPlainYaml):
        load(text)


@pytest.mark.parametrize("text", [b'"a\n b": c', b'{"a\n b": c}'])
def test_key_over_two_lines_is_refused(text):
    with pytest.raises(NotPlainYaml):
        load(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"<<: [{a: 1}, {a: 2, b: 2}]", {"a": 1, "b": 2}),
        (b"<<: {a: 1, b: 1}\n<<: {a: 2}", {"a": 2, "b": 1}),
        (b"<<: {a: 1}\n<<: {a: 2}\na: 3", {"a": 3}),
    ],
)
def test_merged_keys_take_the_usual_precedence(text, expected):
    assert load(text) == expected
