# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The quick question: is this node as it was at its last good run, and does its server accept it?

Only a yes is given here. Why a node is not is for the agent's Ruby to say.
"""

from __future__ import annotations

import os
import re
import ssl
import time
from contextlib import closing
from pathlib import PurePath
from typing import TYPE_CHECKING, Iterable
from urllib.parse import quote

from .._node import handshake, journal, material
from .._node.files import CONFIG_LIMIT, CRL_LIMIT, FileProblem, list_folder, read_file
from .._node.https import Session
from . import ca_dialect, strict, writing
from .ca_reader import CaReader
from .settings import AgentConfig

if TYPE_CHECKING:
    from .._node.evidence import HasCertificates
    from .evidence import CaRequest, OtherPair, PuppetEvidence, Route, Settings

_MAX_OTHER_PAIRS = 20
# What Facter makes the default certname of.
_NAME_SOURCES = ("/etc/hostname", "/etc/hosts", "/etc/resolv.conf")


def last_run_vouches(config: AgentConfig) -> bool:
    """Whether the last run got a catalog, and nothing that it rests on has changed since it began."""
    summary, ended = _last_summary(config)
    if config.evidence["state"] != "ok" or not _is_good(summary):
        return False
    settings = config.evidence["settings"]
    # A run fetches a missing CRL first, and may fail at that.
    if settings["certificate_revocation"] != "false" and not os.path.exists(settings["hostcrl"]):
        return False
    inputs = [*config.inputs, *strict.OPENSSL_POLICIES, *_ssl_files(settings)]
    if "certname" not in settings["explicit"]:
        inputs += _NAME_SOURCES
    return _changed(inputs) < ended - _total(b"time", summary)


def answer(config: AgentConfig, timeout: float) -> PuppetEvidence | None:
    """The evidence, if the agent could write its files and its first server accepts it."""
    if config.is_in_doubt or not _can_write(config):
        return None
    evidence = read_files(config, with_crl=False)
    # OpenSSL would wait for ever on a FIFO, so it gets only files that have been read.
    is_readable = "cert" in evidence and evidence["cert"]["certificates"] and evidence["bundle"]["certificates"]
    if not is_readable or not evidence["key"]["sha256"]:
        return None
    context = strict.context(config.evidence["settings"], config.ciphers)
    return _with_servers(config, evidence, context, timeout) if context else None


def read_files(config: AgentConfig, *, with_crl: bool = True) -> PuppetEvidence:
    """What the node's files show where our own reading of puppet.conf is right. No server is asked."""
    if config.evidence["state"] != "ok":
        return {"config": config.evidence}
    settings = config.evidence["settings"]
    try:
        password = material.read_password(settings["passfile"])
    except FileProblem as problem:
        return {"config": {**config.evidence, "state": "unreadable", "problem": str(problem)}}
    ended = _last_summary(config)[1]
    evidence: PuppetEvidence = {
        "config": config.evidence,
        "cert": material.certificate_file(settings["hostcert"]),
        "key": material.key_file(settings["hostprivkey"], password=password),
        "request": material.request_file(settings["hostcsr"]),
        "bundle": material.certificate_file(settings["localcacert"]),
        "ca_handshake": None,
        "server_handshake": None,
        "authority": None,
        "proof": None,
        "last_run_age": round(time.time() - ended) if ended else None,
        "disabled": _disabled_reason(settings["agent_disabled_lockfile"]),
        "quarantine": journal.examine(journal.root_beside(settings["ssldir"]), settings["certname"], password=password),
        "other_pairs": _other_pairs(settings, password),
        # Only a repair looks for these, and no repair is planned without the agent's Ruby.
        "keys_elsewhere": {},
    }
    if with_crl:
        evidence["crl"] = material.crl_file(settings["hostcrl"], _serials(evidence["cert"], evidence["bundle"]))
    return evidence


def _with_servers(
    config: AgentConfig, evidence: PuppetEvidence, context: ssl.SSLContext, timeout: float
) -> PuppetEvidence | None:
    """The agent's CA and its server are often one, and then one connection serves."""

    def session_to(route: Route) -> Session:
        return Session(route["host"], route["port"], context, timeout=timeout, proxy=config.proxy(**route))

    settings = config.evidence["settings"]
    ca_route, server_route = config.evidence["ca_routes"][0], config.evidence["server_routes"][0]
    with closing(session_to(ca_route)) as ca, closing(session_to(server_route)) as own:
        with_ca, reader = handshake.try_once(ca, CaReader)
        if not reader:
            return None
        server = ca if server_route == ca_route else own
        with_server, accepts = handshake.try_once(server, lambda session: _accepts(session, reader.dialect, config))
        if not accepts:
            return None
        held = reader.certificate(settings["certname"])
        serials = _serials(evidence["cert"], evidence["bundle"], with_ca, with_server, held)
        request: CaRequest = {"state": "missing", "problem": None, "request": None}
        # A CA that holds this very certificate has no request that matters, and a healthy node saves a call.
        if held["certificates"] != (evidence["cert"]["certificates"] or [])[:1]:
            request = reader.request(settings["certname"])
        return {
            **evidence,
            "crl": material.crl_file(settings["hostcrl"], serials),
            "ca_handshake": {**with_ca, "client_certificate": "accepted"},
            "server_handshake": None if server is ca else {**with_server, "client_certificate": "accepted"},
            "proof": 200,
            "authority": {
                "time": reader.time,
                "bundle": reader.bundle,
                "certificate": held,
                "request": request,
                "crl": reader.crl(serials),
                "is_ruby_master": reader.dialect != ca_dialect.CURRENT,
            },
        }


def _accepts(session: Session, dialect: ca_dialect.Dialect, config: AgentConfig) -> bool:
    """Whether the server gives the node its record, and would let it ask for a catalog."""
    settings = config.evidence["settings"]
    names = {"name": quote(settings["node_name"], safe=""), "environment": quote(settings["environment"], safe="")}
    headers = {"Accept": dialect.proof_type}
    record = session.request("GET", dialect.proof_path.format(**names), headers, limit=CRL_LIMIT)
    # A portal or a maintenance page answers 200 to everything.
    if record.status != 200 or not re.match(dialect.proof_pattern.encode(), record.body):
        return False
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    catalog = session.request("POST", dialect.catalog_path.format(**names), headers, dialect.catalog_form.encode())
    return catalog.status in (400, 500) and (not config.has_server_list or _shows_its_status(session))


def _shows_its_status(session: Session) -> bool:
    """The agent takes a server from its server_list only then. Older servers have the second name."""
    for service in ("server", "master"):
        status = session.request("GET", f"/status/v1/simple/{service}", {"Accept": "*/*"}).status
        if status != 404:
            break
    return status == 200


def _can_write(config: AgentConfig) -> bool:
    """Each run also sets the modes of the agent's folders and SSL files, and ends if it cannot."""
    settings = config.evidence["settings"]
    written = config.evidence["written_paths"]
    files = (*written, *_ssl_files(settings), settings["hostpubkey"])
    if any(map(os.path.isdir, files)) or writing.obstacles(config.evidence):
        return False
    return not any(map(writing.cannot_be_changed, (*written, *config.folders, *_ssl_files(settings))))


def _ssl_files(settings: Settings) -> list[str]:
    return [
        settings["hostprivkey"],
        settings["hostcert"],
        settings["localcacert"],
        settings["hostcrl"],
        settings["passfile"],
    ]


def _serials(*holders: HasCertificates) -> list[str]:
    return [each["serial"] for each in material.summaries(*holders)]


def _last_summary(config: AgentConfig) -> tuple[bytes, float]:
    """The summary of the last run, and when that ended. Without one, they are empty and 0."""
    path = max(config.summary_files, key=lambda each: _changed([each]), default="")
    try:
        return read_file(path, CONFIG_LIMIT), os.stat(path).st_mtime
    except (FileProblem, OSError):
        return b"", 0


def _is_good(summary: bytes) -> bool:
    return bool(re.search(rb"^ +config: *[^\s~]", summary, re.MULTILINE) and _total(b"resources", summary))


def _total(section: bytes, summary: bytes) -> float:
    found = re.search(
        rb"^ *%s:\n(?: .*\n){0,200}? +total: *([0-9]{1,12}(?:\.[0-9]+)?)" % section, summary, re.MULTILINE
    )
    return float(found.group(1)) if found else 0


def _changed(paths: Iterable[str]) -> float:
    """By ctime, which a restored backup cannot bring along. A link may since have been pointed at older files."""
    times = [0.0]
    for path in filter(os.path.exists, paths):
        links = filter(os.path.islink, (path, *map(str, PurePath(path).parents)))
        times += [os.stat(path).st_ctime, *(os.lstat(link).st_ctime for link in links)]
    return max(times)


def _disabled_reason(path: str) -> str | None:
    if not os.path.exists(path):
        return None
    return str(journal.read_json(path).get("disabled_message") or "no reason given")[:200]


def _other_pairs(settings: Settings, password: bytes | None) -> list[OtherPair]:
    key_folder, own = os.path.split(settings["hostprivkey"])
    names = [name for name in list_folder(key_folder) if name.endswith(".pem") and name != own]
    pairs: list[OtherPair] = []
    for name in names[:_MAX_OTHER_PAIRS]:
        path = os.path.join(os.path.dirname(settings["hostcert"]), name)
        found = material.certificate_file(path)["certificates"]
        if found:
            key = material.key_file(os.path.join(key_folder, name), password=password)
            pairs.append({"certificate": found[0], "key_sha256": key["sha256"]})
    return pairs
