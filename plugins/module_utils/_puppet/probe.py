# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Gather the evidence about a Puppet agent: its files, its handshake, its CA's record, and the server's word on it."""

from __future__ import annotations

import re
import ssl
from typing import Any, Callable, Mapping, TypeVar
from urllib.parse import quote

from .._node import handshake, material
from .._node.files import CRL_LIMIT, FileProblem
from .._node.https import ConnectionProblem, Session
from . import ca_dialect, history, strict
from .ca_reader import CaReader
from .settings import AgentConfig, read_config

T = TypeVar("T")

# With these, a lenient handshake may get further than a strict one.
_TLS_FAILURES = ("unverified", "local_limit", "alert", "closed", "reset")


def examine(params: Mapping[str, Any]) -> dict[str, Any]:
    evidence = _examine_agent(params)
    overrides = params["puppet_settings"]
    # These two say which agent is meant.
    naming = {name: value for name, value in overrides.items() if name in ("config", "confdir")}
    if naming != overrides:
        own = gather(read_config(params["puppet_config"], naming), authority=False, timeout=params["timeout"])
        if own["config"]["state"] == "ok":
            evidence["without_overrides"] = {name: own[name] for name in ("config", "cert", "key")}
    return evidence


def _examine_agent(params: Mapping[str, Any]) -> dict[str, Any]:
    """Our own reading, if the agent's last run bears it out. Otherwise the agent's library is asked."""
    config = read_config(params["puppet_config"], params["puppet_settings"])
    authority = "authority" in params["gather"]
    timeout, destination = params["timeout"], params.get("puppet_destination")
    may_be_quick = params["ask_agent"] == "in_doubt" and not destination
    evidence = gather(config, authority=authority, timeout=timeout, may_be_quick=may_be_quick)
    if evidence.pop("is_beyond_doubt", False) or params["ask_agent"] == "never":
        return evidence
    # Imported here, since the code is compiled anew in each run and a healthy node does not need it.
    from . import oracle

    def gather_again(corrected: AgentConfig) -> dict[str, Any]:
        return gather(corrected, authority=authority, timeout=timeout)

    return oracle.ask(
        config, evidence, params["script"], gather_again, authority=authority, timeout=timeout, destination=destination
    )


def gather(config: AgentConfig, *, authority: bool, timeout: float, may_be_quick: bool = False) -> dict[str, Any]:
    """With `may_be_quick`, the evidence says whether it `is_beyond_doubt`."""
    if config.evidence["state"] != "ok":
        return {"config": config.evidence}
    settings = config.evidence["settings"]
    try:
        password = material.read_password(settings["passfile"])
    except FileProblem as problem:
        return {"config": {**config.evidence, "state": "unreadable", "problem": str(problem)}}
    cert = material.certificate_file(settings["hostcert"])
    key = material.key_file(settings["hostprivkey"], password=password)
    evidence: dict[str, Any] = {
        "config": config.evidence,
        "cert": cert,
        "key": key,
        "request": material.request_file(settings["hostcsr"]),
        "bundle": material.certificate_file(settings["localcacert"]),
        **history.gather(config, password),
        "ca_handshake": None,
        "server_handshake": None,
        "authority": None,
        "proof": None,
    }
    serials = _serials(cert, evidence["bundle"])
    if authority:
        credential = None
        if cert["state"] == "present" and key["state"] == "present":
            credential = (cert["path"], key["path"], password)
        as_the_agent = None
        if may_be_quick and credential and not config.is_in_doubt and _last_run_vouches(evidence):
            files = {"bundle": settings["localcacert"], "crl": settings["hostcrl"]}
            as_the_agent = strict.context(credential, ciphers=config.ciphers, **files)
        servers = _Servers(config, credential, timeout, as_the_agent)
        evidence.update(servers.ask(cert, serials))
        if servers.is_strict and evidence["proof"] == 200:
            evidence["is_beyond_doubt"] = True
    evidence["crl"] = material.crl_file(settings["hostcrl"], serials)
    return evidence


def _last_run_vouches(evidence: Mapping[str, Any]) -> bool:
    """Whether the agent has worked with these very files, and could again."""
    last_run = evidence["last_run"]
    if not last_run or not last_run["is_good"] or not last_run["is_current"] or evidence["unwritable"]:
        return False
    return evidence["bundle"]["state"] == "present" and evidence["key"]["sha256"] is not None


def _serials(*holders: dict[str, Any]) -> list[str]:
    return [each["serial"] for each in material.summaries(*holders)]


class _Servers:
    """The agent's CA and its server, which are often one. None is dialled twice."""

    def __init__(
        self,
        config: AgentConfig,
        credential: tuple[str, str, bytes | None] | None,
        timeout: float,
        as_the_agent: ssl.SSLContext | None,
    ) -> None:
        # Whether the servers have so far met the agent's own demands.
        self.is_strict = as_the_agent is not None
        self._as_the_agent = as_the_agent
        self._config = config
        self._credential = credential
        self._timeout = timeout
        self._settings = config.evidence["settings"]
        self._handshakes: dict[tuple[str, int], dict[str, Any]] = {}
        self._sessions: dict[tuple[str, int], Session] = {}

    def ask(self, cert: Mapping[str, Any], serials: list[str]) -> dict[str, Any]:
        """Adds to `serials` those of the servers and of the CA's record."""
        ca, reader = self._first_that_answers(self._config.evidence["ca_routes"], CaReader)
        server, dummy = self._first_that_answers(self._config.evidence["server_routes"], _greet)
        for outcome in (ca, server):
            if outcome:
                serials += _serials(outcome)
        evidence = {"ca_handshake": ca, "server_handshake": None, "authority": None, "proof": None}
        if server is not ca:
            evidence["server_handshake"] = server
        dialect = ca_dialect.CURRENT
        if reader:
            evidence["authority"] = self._record(reader, cert, serials)
            dialect = reader.dialect
        if server and server["client_certificate"] == "accepted":
            session = self._sessions[server["host"], server["port"]]
            evidence["proof"] = self._prove(session, dialect)
            if self.is_strict and self._config.has_server_list:
                self.is_strict = _shows_its_status(session)
        for session in self._sessions.values():
            session.close()
        return evidence

    def _first_that_answers(self, routes: list[dict[str, Any]], ask: Callable[[Session], T]) -> tuple[Any, T | None]:
        """The handshake with the first server that answers, and what `ask` gave. Else the first failed handshake."""

        def if_available(session: Session) -> T:
            self._sessions[session.host, session.port] = session
            # With a server_list, the agent passes over a server that is starting or stopping.
            if len(routes) > 1:
                status = _greet(session)
                if status >= 500:
                    raise ConnectionProblem("http", "unavailable", f"its status is HTTP {status}")
            return ask(session)

        first_failure = None
        for route in routes:
            address = (route["host"], route["port"])
            answer = None
            if address not in self._handshakes:
                outcome, answer = self._attempt(self._dialler(*address), if_available)
                self._handshakes[address] = outcome
            if not self._handshakes[address]["reason"]:
                return self._handshakes[address], answer
            first_failure = first_failure or self._handshakes[address]
        return first_failure, None

    def _attempt(self, dial: Callable[[Any], Session], ask: Callable[[Session], T]) -> tuple[dict[str, Any], T | None]:
        """The strict handshake comes first, so that a healthy node needs no other."""
        if self.is_strict:
            outcome, answer = handshake.try_once(dial(self._as_the_agent), ask)
            if outcome["reason"] not in _TLS_FAILURES:
                return {**outcome, "client_certificate": "not_sent" if outcome["reason"] else "accepted"}, answer
            self.is_strict = False
        return handshake.attempt(dial, ask, self._credential)

    def _dialler(self, host: str, port: int) -> Callable[[Any], Session]:
        proxy = self._config.proxy(host, port)
        return lambda context: Session(host, port, context, timeout=self._timeout, proxy=proxy)

    def _record(self, reader: CaReader, cert: Mapping[str, Any], serials: list[str]) -> dict[str, Any]:
        name = self._settings["certname"]
        held = reader.certificate(name)
        request = {"state": "missing", "problem": None, "request": None}
        # A CA that holds this very certificate has no request that matters, and a healthy node saves a call.
        own = cert["certificates"] or []
        if not held["certificates"] or held["certificates"] != own[:1]:
            request = reader.request(name)
            serials += _serials(held)
        return {
            "time": reader.time,
            "bundle": reader.bundle,
            "certificate": held,
            "request": request,
            "crl": reader.crl(serials),
            "is_ruby_master": reader.dialect != ca_dialect.CURRENT,
        }

    def _prove(self, session: Session, dialect: ca_dialect.Dialect) -> int | None:
        """Ask for the node's own record, which auth.conf gives to this name alone. No catalog is compiled."""
        name = quote(self._settings["node_name"], safe="")
        environment = quote(self._settings["environment"], safe="")
        path = dialect.proof_path.format(name=name, environment=environment)
        try:
            reply = session.request("GET", path, {"Accept": dialect.proof_type}, limit=CRL_LIMIT)
        except ConnectionProblem:
            return None
        # A portal or a maintenance page answers 200 to everything.
        if reply.status == 200 and not re.match(dialect.proof_pattern.encode(), reply.body):
            return None
        return reply.status


def _shows_its_status(session: Session) -> bool:
    """The agent takes a server from its server_list only then. Older servers have the second name."""
    try:
        for service in ("server", "master"):
            status = session.request("GET", f"/status/v1/simple/{service}", {"Accept": "*/*"}).status
            if status != 404:
                break
    except ConnectionProblem:
        return False
    return status == 200


def _greet(session: Session) -> int:
    return session.request("GET", "/status/v1/simple", {"Accept": "*/*"}).status
