# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The playbooks that the collection's own are measured against."""

from __future__ import annotations

import shutil
import sys
import zipfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lab.playbooks import ROOT, Hosts, Invocation
from lab.processes import LabError
from lab.puppet.authority import Authority
from lab.puppet.node import Node

from .ratios import Contender, timed

Plays = Sequence[Mapping[str, Any]]


def _play(*tasks: Mapping[str, Any]) -> Plays:
    return [{"hosts": "all", "gather_facts": False, "tasks": tasks}]


PING = _play({"ansible.builtin.ping": {}})

BY_HAND = _play(
    {"community.crypto.x509_certificate_info": {"path": "{{ cert_file }}"}, "register": "cert"},
    {"community.crypto.openssl_privatekey_info": {"path": "{{ key_file }}"}, "register": "key"},
    {
        "ansible.builtin.uri": {
            "url": "{{ ca_url }}/puppet-ca/v1/certificate/{{ inventory_hostname }}",
            "ca_path": "{{ bundle_file }}",
            "return_content": True,
        },
        "register": "record",
    },
    {"ansible.builtin.command": "/bin/date +%s", "register": "clock"},
    {
        "ansible.builtin.assert": {
            "that": [
                "cert.public_key == key.public_key",
                "not cert.expired",
                "'BEGIN CERTIFICATE' in record.content",
                "(clock.stdout | int - now().timestamp()) | abs < 3600",
            ]
        }
    },
)

_AGENT = {"ansible.builtin.command": {"argv": "{{ agent_command }}"}}
RUNBOOK = _play(
    {"ansible.builtin.command": "puppetserver ca clean --config {{ ca_config }} --certname {{ inventory_hostname }}"},
    {"ansible.builtin.file": {"path": "{{ ssldir }}", "state": "absent"}},
    {**_AGENT, "failed_when": False},
    {"ansible.builtin.command": "puppetserver ca sign --config {{ ca_config }} --certname {{ inventory_hostname }}"},
    _AGENT,
)


def hosts_for(nodes: Sequence[Node], login: Mapping[str, Any] | None = None) -> Hosts:
    """One inventory for every contender. Its Python has `cryptography`, which community.crypto needs on the node."""
    return {
        node.name: {
            **(login or {"ansible_connection": "local"}),
            "ansible_python_interpreter": sys.executable,
            "nodecert_puppet_config": node.config_file,
            "ca_url": node.ca.url,
            **{name: getattr(node, name) for name in ("cert_file", "key_file", "bundle_file", "ssldir")},
        }
        for node in nodes
    }


def enrolled_and_run(scratch: Path, ca: Authority, count: int) -> list[Node]:
    """Nodes whose agents have run. The first one's really has, and the others get a copy of its summary."""
    nodes = [Node(scratch, f"node-{number}", ca) for number in range(count)]
    for node in nodes:
        node.enrol()
    if not nodes[0].run_agent().works:
        raise LabError("The agent does not work.")
    for node in nodes[1:]:
        shutil.copytree(nodes[0].vardir / "public", node.vardir / "public")
    return nodes


def unpack_community_crypto(folder: Path) -> Path:
    [wheel] = (ROOT / ".tools" / "wheels").glob("ansible-[0-9]*.whl")
    with zipfile.ZipFile(wheel) as archive:
        wanted = [name for name in archive.namelist() if name.startswith("ansible_collections/community/crypto/")]
        archive.extractall(folder, wanted)
    return folder


def succeed(invocation: Invocation) -> None:
    """A contender that fails early would look fast."""
    outcome = invocation.run(timeout=3600)
    if outcome.returncode:
        # The summary names the cause, and a large fleet's recap would crowd it out.
        raise LabError(outcome.output.partition("PLAY [Fail the hosts")[0][-5000:])


def replacing_certificates(
    nodes: Sequence[Node], ca: Authority, run: Invocation, *, before: Callable[[], object]
) -> Contender:
    """Time a run that must leave each node with a new certificate of this CA."""

    def contender() -> float:
        before()
        old = [ca.certificate(node.name) for node in nodes]
        seconds = timed(partial(succeed, run))()
        for node in nodes:
            if node.certificate in old or node.certificate != ca.certificate(node.name):
                raise LabError(f"{node.name} has no new certificate.")
        return seconds

    return contender
