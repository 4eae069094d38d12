# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""SRV records choose the CA, even where ca_server names another."""

from __future__ import annotations

import socketserver
import struct
import subprocess
import threading

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.script import ruby_script
from lab.modules import run_module
from lab.processes import free_port
from lab.puppet.node import Node
from lab.puppet.stand_in import StandInCa

NAME_SERVER = "127.0.0.77"


@pytest.fixture
def ca(tmp_path):
    """A CA, and a name server that answers every question with the one SRV record that leads to it."""

    class Answer(socketserver.BaseRequestHandler):
        def handle(self):
            query, channel = self.request
            record = struct.pack("!3H", 0, 0, ca.port) + b"\x09localhost\0"
            answer = struct.pack("!3HIH", 0xC00C, 33, 1, 60, len(record)) + record
            channel.sendto(
                query[:2] + struct.pack("!5H", 0x8180, 1, 1, 0, 0) + query[12:] + answer, self.client_address
            )

    with StandInCa(tmp_path / "ca") as ca, socketserver.UDPServer((NAME_SERVER, 53), Answer) as dns:
        threading.Thread(target=dns.serve_forever, daemon=True).start()
        yield ca
        dns.shutdown()


def test_probe_asks_the_ca_to_which_the_agent_sends_its_request(tmp_path, ca):
    node = Node(tmp_path, "by-dns", ca)
    node.configure(use_srv_records="true", srv_domain="example.test", ca_server="localhost", ca_port=free_port())
    (tmp_path / "resolv.conf").write_text(f"nameserver {NAME_SERVER}\n")
    node.mount({"/etc/resolv.conf": tmp_path / "resolv.conf"}, hostname="localhost")
    arguments = {"agents": ["puppet"], "puppet_config": str(node.config_file), "script": ruby_script()}
    evidence = run_module("posix_examine", arguments, python=node.interpreter)["evidence"]["puppet"]
    assert (evidence["ca_handshake"]["port"], evidence["ca_handshake"]["reason"]) == (ca.port, None)

    environment = {"PATH": "/usr/bin:/bin", "HOME": str(node.home), "LC_ALL": node.locale}
    agent = f"import subprocess; subprocess.run({node.agent_command('--waitforcert=0')}, env={environment})"
    subprocess.run([node.interpreter, "-c", agent], check=True)
    assert ca.request("by-dns")
