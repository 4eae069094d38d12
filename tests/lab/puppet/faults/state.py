# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A node and the CA's record of it at one moment, for comparing before with after."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count

from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ..node import AgentRun, Node, Snapshot


@dataclass(frozen=True)
class State:
    files: Snapshot
    clock_offset: int
    public_key: object | None
    record: x509.Certificate | None
    request: x509.CertificateSigningRequest | None
    record_revoked: bool

    @classmethod
    def of(cls, node: Node) -> State:
        try:
            # A recipe's key may be encrypted, or of a kind that the lab cannot sign with.
            key = load_pem_private_key(node.key_file.read_bytes(), None, unsafe_skip_rsa_key_validation=True)
            public_key = key.public_key()
        except (OSError, TypeError, ValueError):
            public_key = None
        record = node.ca.certificate(node.certname)
        revoked = record is not None and record.serial_number in node.ca.revoked_serials()
        return cls(node.snapshot(), node.clock.offset, public_key, record, node.ca.request(node.certname), revoked)

    @property
    def contents(self) -> set[str]:
        """The digests of the node's files, wherever they lie. The clock is no file of a real node."""
        return {entry[-1] for path, entry in self.files.items() if path != "clock"}


def run_agents(nodes: Iterable[Node], *flags: str) -> dict[str, AgentRun]:
    with ThreadPoolExecutor(cpu_count()) as pool:
        return dict(pool.map(lambda node: (node.name, node.run_agent(*flags)), nodes))
