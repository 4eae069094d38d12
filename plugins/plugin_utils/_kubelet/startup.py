# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What would keep a kubelet from coming back after a restart, whatever its client certificate."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from .evidence import KubeletNode
from .request_form import is_node_name
from .status import takes_hostname


@dataclass(frozen=True)
class Obstacle:
    about: Literal["client_ca", "serving_files", "self_signed", "name", "machine"]
    # The cause ends a sentence that begins with "It cannot start:".
    cause: str
    advice: str


def obstacles(node: KubeletNode) -> Iterator[Obstacle]:
    if node.client_ca_file and node.client_ca_file.state in ("missing", "damaged"):
        nearby = "".join(f" There is {path}." for path in node.client_ca_nearby)
        cause = f"it needs its clientCAFile, and {node.client_ca_file.problem}.{nearby}"
        yield Obstacle("client_ca", cause, "Correct clientCAFile.")
    if node.own_serving == node.self_signed and node.self_signed.problem:
        cause = f"it needs its serving pair, and {node.self_signed.problem}."
        yield Obstacle("serving_files", cause, "Restore that pair, or have its CA issue a new one.")
    elif node.own_serving and node.own_serving.problem:
        cause = f"it needs its tlsCertFile and tlsPrivateKeyFile, and {node.own_serving.problem}."
        advice = "Restore those two files, or remove both settings so that the kubelet gets a pair by itself."
        yield Obstacle("serving_files", cause, advice)
    if node.serves_self_signed and node.self_signed.exists and node.self_signed.problem:
        cause = f"it loads its self-signed pair, and {node.self_signed.problem}."
        yield Obstacle("self_signed", cause, discard_self_signed_advice(node))
    for cause in node.process.start_problems:
        yield Obstacle("machine", cause, "Put that right before the kubelet is next restarted.")
    hostname = node.config["hostname"]
    if takes_hostname(node.config) and hostname != node.name:
        cause = f"it works as the Node {node.name}, and would take the host's new name, {hostname}."
        yield Obstacle("name", cause, f"Give the kubelet --hostname-override={node.name}, or the host its old name.")
    elif not is_node_name(node.name):
        cause = f"its name is {node.name}, and a Node's has only lower-case letters, digits, hyphens and dots."
        yield Obstacle("name", cause, "Rename the host, or give the kubelet a valid --hostname-override.")


def discard_self_signed_advice(node: KubeletNode) -> str:
    files = f"{node.self_signed.cert_file.path} and {node.self_signed.key.path}"
    return f"Move {files} aside. The kubelet makes a new pair when it starts."
