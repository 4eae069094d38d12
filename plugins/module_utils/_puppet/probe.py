# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the evidence about a Puppet agent: its files, its handshake, and its CA's public record."""

from __future__ import annotations

import os
from typing import Any, Callable, Mapping, TypeVar

from .._node import handshake, journal, material
from .._node.files import FileProblem
from .._node.https import ConnectionProblem, Session
from . import locks
from .ca_reader import CaReader
from .csr_attributes import read_extension_requests
from .settings import AgentConfig

T = TypeVar("T")
_PUPPETDB_CERTIFICATES = ("/etc/puppetlabs/puppetdb/ssl/public.pem", "/etc/puppetdb/ssl/public.pem")


def gather(config: AgentConfig, *, authority: bool, timeout: float) -> dict[str, Any]:
    if config.evidence["state"] != "ok":
        return {"config": config.evidence}
    settings = config.evidence["settings"]
    try:
        password = material.read_password(settings["passfile"])
    except FileProblem as problem:
        return {"config": {**config.evidence, "state": "unreadable", "problem": str(problem)}}

    cert = material.certificate_file(settings["hostcert"])
    key = material.key_file(settings["hostprivkey"], password=password, cert_path=settings["hostcert"])
    evidence: dict[str, Any] = {
        "config": config.evidence,
        "cert": cert,
        "key": key,
        "request": material.request_file(settings["hostcsr"]),
        "bundle": material.certificate_file(settings["localcacert"]),
        "extension_requests": read_extension_requests(settings["csr_attributes"]),
        "disabled": locks.disabled_reason(settings),
        "infrastructure": _infrastructure_files(settings),
        "quarantine": journal.examine(journal.root_beside(settings["ssldir"]), settings["certname"]),
        "ca_handshake": None,
        "server_handshake": None,
        "authority": None,
    }
    serials = [each["serial"] for each in material.summaries(cert, evidence["bundle"])]
    if authority:
        credential = (cert["path"], key["path"], password) if cert["state"] == key["state"] == "present" else None
        evidence.update(_ask_servers(config, credential, cert, serials, timeout))
    evidence["crl"] = material.crl_file(settings["hostcrl"], serials)
    return evidence


def _ask_servers(
    config: AgentConfig,
    credential: tuple[str, str, bytes | None] | None,
    cert: Mapping[str, Any],
    serials: list[str],
    timeout: float,
) -> dict[str, Any]:
    tried: dict[tuple[str, int], dict[str, Any]] = {}

    def first_that_answers(routes: list[dict[str, Any]], ask: Callable[[Session], T]) -> tuple[Any, T | None]:
        def if_available(session: Session) -> T:
            # With a server_list, the agent passes over a server that is starting or stopping.
            if len(routes) > 1 and (status := _greet(session)) >= 500:
                raise ConnectionProblem("http", "unavailable", f"its status is HTTP {status}")
            return ask(session)

        outcomes = []
        for route in routes:
            address, answer = (route["host"], route["port"]), None
            if address not in tried:
                tried[address], answer = handshake.attempt(
                    _dialler(config, *address, timeout), if_available, credential
                )
            if not tried[address]["reason"]:
                return tried[address], answer
            outcomes.append(tried[address])
        return (outcomes[0] if outcomes else None), None

    ca_handshake, reader = first_that_answers(config.evidence["ca_routes"], CaReader)
    record = None
    if reader:
        record = _record(reader, config.evidence["settings"]["certname"], cert, serials)
        reader.session.close()
    server_handshake = first_that_answers(config.evidence["server_routes"], _greet)[0]
    return {
        "ca_handshake": ca_handshake,
        "server_handshake": None if server_handshake is ca_handshake else server_handshake,
        "authority": record,
    }


def _dialler(config: AgentConfig, host: str, port: int, timeout: float) -> Callable[[Any], Session]:
    return lambda context: Session(host, port, context, timeout=timeout, proxy=config.proxy(host, port))


def _greet(session: Session) -> int:
    return session.request("GET", "/status/v1/simple", {"Accept": "*/*"}).status


def _record(reader: CaReader, name: str, cert: Mapping[str, Any], serials: list[str]) -> dict[str, Any]:
    held = reader.certificate(name)
    # A CA that holds this very certificate has no request that matters, and a healthy node saves a call.
    settled = held["certificates"] and held["certificates"] == (cert["certificates"] or [])[:1]
    request = {"state": "missing", "problem": None, "request": None} if settled else reader.request(name)
    serials += [] if settled else [each["serial"] for each in material.summaries(held)]
    return {
        "time": reader.time,
        "bundle": reader.bundle,
        "certificate": held,
        "request": request,
        "crl": reader.crl(serials),
    }


def _infrastructure_files(settings: Mapping[str, Any]) -> list[str]:
    """Files that show a CA or a PuppetDB living on this identity."""
    ca_keys = {os.path.join(folder, "ca_key.pem") for folder in (settings["cadir"], settings["ssldir"] + "/ca")}
    found = sorted(filter(os.path.exists, ca_keys))
    for path in _PUPPETDB_CERTIFICATES:
        if any(each["name"] == settings["certname"] for each in material.summaries(material.certificate_file(path))):
            found.append(path)
    return found
