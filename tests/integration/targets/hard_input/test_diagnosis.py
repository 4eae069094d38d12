# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One diagnosis of a fleet in which nearly every host is hostile, each under a cap on memory and processor time."""

from __future__ import annotations

import json
import shlex
from contextlib import ExitStack

import pytest
from lab.bad_input import OK, PAGE, answering, drip, flood, replace_with, reply
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.listeners import Listener, stay_silent
from lab.puppet.node import Node, inventory

# What lies in place of which file; the finding, and words of its message.
FILES = {
    "fifo-config": ("fifo", "config_file", "config_invalid", "not a regular file"),
    "huge-config": ("huge", "config_file", "config_invalid", "limit of 1 MiB"),
    "fifo-key": ("fifo", "key_file", "files_unreadable", "not a regular file"),
    "device-cert": ("device", "cert_file", "files_unreadable", "not a regular file"),
    "huge-cert": ("huge", "cert_file", "files_unreadable", "limit of 1 MiB"),
    "folder-bundle": ("folder", "bundle_file", "files_unreadable", "not a regular file"),
    "loop-crl": ("loop", "crl_file", "files_unreadable", "symbolic links"),
    "huge-crl": ("huge", "crl_file", "files_unreadable", "limit of 64 MiB"),
}
# What the server sends, and words of the finding.
SERVERS = {
    "mute": (list, "in time"),
    "dripping": (lambda: drip(OK), "in time"),
    "redirecting": (lambda: [reply(302, header="Location: https://localhost:1/")], "302"),
    "html": (lambda: [reply(200, PAGE, "Content-Type: text/html")], "unusable"),
    "http-500": (lambda: [reply(500, PAGE)], "500"),
    "http-429": (lambda: [reply(429, header="Retry-After: 86400")], "429"),
    "flooding": (lambda: flood(OK + b"\r\n"), "limit of 1 MiB"),
}
MODULE_OUTPUT = {
    "no-json": "Segmentation fault",
    "no-evidence": json.dumps({"changed": False}),
    "evidence-is-text": json.dumps({"evidence": "{{ 7 * 7 }}"}),
    "evidence-is-empty": json.dumps({"evidence": {}}),
    "evidence-half-there": json.dumps({"evidence": {"puppet": {"config": {"state": "ok"}}, "clock": None}}),
    "clock-is-no-number": json.dumps({"evidence": {"clock": {"started": float("nan"), "ended": 1, "service": None}}}),
    "evidence-of-wrong-types": json.dumps({"evidence": {"puppet": [1], "clock": {"started": "now", "ended": []}}}),
}
REFUSED_NAMES = {"climbing": "../../outside", "two-lines": "a\nGET /planted"}
TEMPLATE_NAME = "{{ 7 * 7 }}"


def cap(node):
    first, rest = node.interpreter.read_text().split("\n", 1)
    node.interpreter.write_text(f"{first}\nulimit -v {1024 * 1024}; ulimit -t 20\n{rest}")


@pytest.fixture(scope="module")
def diagnosis(scratch, ca):
    others = ["healthy", "silent", "closes-idle", "fifos-beside", "template-name"]
    nodes = {name: Node(scratch, name, ca) for name in [*SERVERS, *others, *FILES, *MODULE_OUTPUT, *REFUSED_NAMES]}
    for node in nodes.values():
        node.enrol()
        cap(node)
    for name, (kind, place, *dummy) in FILES.items():
        replace_with(kind, getattr(nodes[name], place))
    node = nodes["fifos-beside"]
    for path in (node.request_file, node.confdir / "csr_attributes.yaml", node.vardir / "state/agent_disabled.lock"):
        replace_with("fifo", path)
    for name, output in MODULE_OUTPUT.items():
        nodes[name].interpreter.write_text(f"#!/bin/sh\ncat >/dev/null\necho {shlex.quote(output)}\n")
    for name, certname in REFUSED_NAMES.items():
        nodes[name].extra_variables["nodecert_puppet_settings"] = {"certname": certname}
    # Braces cannot be written in puppet.conf, but a certificate can hold them.
    node = nodes["template-name"]
    node.cert_file.write_bytes(pki.pem(ca.chain[0].issue(TEMPLATE_NAME, node.key.public_key())))

    conversations = {name: answering(ca.tls_context(), pieces) for name, (pieces, dummy) in SERVERS.items()}
    conversations.update({"silent": stay_silent, "closes-idle": one_request_a_connection(ca)})
    with ExitStack() as stack:
        for name, conversation in conversations.items():
            nodes[name].configure(serverport=stack.enter_context(Listener(conversation)).port)
        return run_playbook("diagnose", inventory(*nodes.values()), scratch=scratch)


def one_request_a_connection(ca):
    context = ca.tls_context()

    def converse(client):
        with context.wrap_socket(client, server_side=True) as secured:
            path = secured.recv(65536).split()[1].decode()
            if path.startswith("/puppet/v3/node/"):
                secured.sendall(reply(200, b'{"name": "closes-idle"}'))
            elif path.startswith("/puppet/v3/catalog/"):
                secured.sendall(reply(400))
            else:
                secured.sendall(reply(*ca.call("GET", path.removeprefix("/puppet-ca/v1/"))))

    return converse


def messages(diagnosis, host):
    findings = diagnosis.report["hosts"][host]["findings"]
    return {each["code"]: each["message"] for each in findings if each["severity"] != "info"}


@pytest.mark.parametrize("host", ["healthy", "closes-idle", "fifos-beside"])
def test_working_host_is_judged_in_spite_of_the_others(diagnosis, host):
    assert (diagnosis.report["hosts"][host]["status"], diagnosis.codes(host)) == ("healthy", [])


def test_run_ends_with_both_reports_and_a_failure(diagnosis):
    assert (diagnosis.folder / "nodecert-report/report.html").exists()
    assert diagnosis.returncode != 0
    assert "Traceback" not in diagnosis.output


@pytest.mark.parametrize("host", FILES)
def test_unusable_file_is_named_with_its_cause(diagnosis, host):
    code, words = FILES[host][2:]
    assert list(messages(diagnosis, host)) == [code]
    assert words in messages(diagnosis, host)[code]


@pytest.mark.parametrize("host", [*SERVERS, "silent"])
def test_bad_server_is_blamed_and_the_nodes_files_are_not(diagnosis, host):
    found = messages(diagnosis, host)
    assert diagnosis.report["hosts"][host]["status"] in ("broken", "unknown")
    # A server that answers gets the agent's own complaint beside ours.
    [(code, message)] = [item for item in found.items() if item[0] not in ("agent_refuses", "server_fails")]
    assert code in ("ca_unreachable", "handshake_failed", "ca_answer_unusable")
    assert SERVERS.get(host, SERVERS["mute"])[1] in message
    assert diagnosis.steps(host, "plan") == []


@pytest.mark.parametrize("host", MODULE_OUTPUT)
def test_host_with_malformed_evidence_stays_in_the_report_and_is_not_healthy(diagnosis, host):
    assert diagnosis.report["hosts"][host]["status"] in ("unknown", "unreachable")
    assert diagnosis.steps(host, "plan") == []


@pytest.mark.parametrize("host", REFUSED_NAMES)
def test_name_that_puppet_refuses_is_never_sent_to_the_ca(diagnosis, ca, host):
    assert diagnosis.codes(host) == ["config_invalid"]
    assert not [call for call in ca.calls if "outside" in call.path or "planted" in call.path]


def test_template_in_a_nodes_certificate_stays_text(diagnosis):
    assert TEMPLATE_NAME in messages(diagnosis, "template-name")["cert_wrong_name"]
