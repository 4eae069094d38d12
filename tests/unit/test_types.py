# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""mypy cannot read the agent's Ruby, so the recordings show that the types say what really arrives."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubelet.evidence import KubeletEvidence
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.evidence import ClockEvidence
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.evidence import PuppetEvidence
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._kubelet.cluster import ClusterAnswer
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.ca_record import CaAnswer
from lab.recordings import FOLDER

OF_ANSIBLE = ("changed", "invocation")
fields_of = cache(get_type_hints)


def misfits(value, wanted, place):
    origin, parts = get_origin(wanted), get_args(wanted)
    if wanted in (Any, object):
        return []
    if origin in (Union, UnionType):
        # Of a value and None, the value says more about what is wrong.
        found = [misfits(value, each, place) for each in parts]
        return found[0] if all(found) else []
    if is_typeddict(wanted) and isinstance(value, dict):
        fields = fields_of(wanted)
        found = [f"{place}.{name} is missing" for name in wanted.__required_keys__ - value.keys()]
        found += [f"{place}.{name} is not declared" for name in value.keys() - fields.keys()]
        for name in value.keys() & fields.keys():
            found += misfits(value[name], fields[name], f"{place}.{name}")
        return found
    if origin in (dict, Mapping) and isinstance(value, dict):
        return [misfit for each in value.values() for misfit in misfits(each, parts[1], f"{place}.*")]
    if origin in (list, Sequence) and isinstance(value, list):
        return [misfit for each in value for misfit in misfits(each, parts[0], f"{place}[]")]
    # A TypedDict is no class to test against, and a whole number is a float in JSON.
    kind = dict if is_typeddict(wanted) else int | float if wanted is float else origin or wanted
    fits = value in parts if origin is Literal else isinstance(value, kind)
    return [] if fits else [f"{place} is a {type(value).__name__}"]


@pytest.mark.parametrize(
    ("agent", "evidence_type", "answer_type"),
    [("puppet", PuppetEvidence, CaAnswer), ("kubelet", KubeletEvidence, ClusterAnswer)],
)
def test_recorded_evidence_and_answers_fit_their_types(agent, evidence_type, answer_type):
    recordings = [json.loads(path.read_text()) for path in (FOLDER / agent).glob("*.json")]
    found = set()
    for recording in recordings:
        for probe in recording["probes"]:
            found.update(misfits(probe["evidence"]["clock"], ClockEvidence, "clock"))
            found.update(misfits(probe["evidence"][agent], evidence_type, "evidence"))
        answer = {name: value for name, value in (recording["answer"] or {}).items() if name not in OF_ANSIBLE}
        found.update(misfits(answer, answer_type, "answer"))
    assert recordings
    assert not found, "\n".join(sorted(found))


def test_misspelt_key_and_wrong_value_are_named():
    clock = {"started": "now", "endet": 1.0, "service": None}
    named = ["clock.ended is missing", "clock.endet is not declared", "clock.started is a str"]
    assert misfits(clock, ClockEvidence, "clock") == named
