# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The faults on the server's side that keep an agent from working. No change on the node cures one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .._model.catalogue import NO_HELP
from .._model.findings import Findings
from .._model.pki import SHORTEST_RSA_KEY, Certificate, iso
from .catalogue import found
from .evidence import PuppetNode

# OpenSSL's own words, whole, so that no host name or path can match.
_WEAK_CHAIN = re.compile(r"(EE|CA) certificate key too weak|CA signature digest algorithm too weak")
_UNFIT_CHAIN = re.compile(
    r"certificate verify failed\W+(unhandled critical extension|invalid CA certificate"
    r"|key usage does not include \w+ signing|path length constraint exceeded|(?:permitted|excluded) subtree violation)"
)
_NO_COMMON_TLS = re.compile(
    r"dh key too small|unsafe legacy renegotiation disabled|unsupported protocol|alert protocol version"
    r"|alert handshake failure|no ciphers available|wrong signature type|legacy sigalg disallowed"
)
_CLASSIFIER = re.compile(r"Error \d+ on SERVER: (Server Error: )?Failed when searching for node ")
_UNAVAILABLE = re.compile(r"(?:Puppet|OpenVox) server (\S+) is unavailable: (\d{3})")
_REFUSES_WEAK_KEYS = 2
_OTHER_SERVICE = "Check that the agent's server and port, and any load balancer there, lead to a Puppet server."
# A gateway or another service gives these answers below 500.
_ADVICE_BY_STATUS = {
    200: _OTHER_SERVICE,
    404: _OTHER_SERVICE,
    429: "Raise the limit on requests at the server or its load balancer.",
}
_RUN_AGENT = "Run `puppet agent --test --noop` on the node"


def local_failure(node: PuppetNode) -> str:
    """The agent's error, unless it quotes the server, whose answer may hold any words."""
    if node.agent.get("state") != "fails" or node.agent.get("status") or node.agent.get("unusable"):
        return ""
    return node.agent["message"]


def certificate_not_yet_valid(node: PuppetNode) -> Findings:
    if node.works:
        return
    for what, cert in _certificates(node):
        if cert.not_before > node.now:
            yield found(
                "cert_not_yet_valid",
                f"{what} is valid only from {iso(cert.not_before)}, so the agent refuses the server.",
                advice="Check the clocks of the server and of the host that signed it. "
                f"Then wait for that time, or have it issued again. {NO_HELP}",
                side="server",
                server_certificate=cert.describe(),
            )
            return


def certificate_too_weak(node: PuppetNode) -> Findings:
    advice = f"Replace it on the server's side, with a key of {SHORTEST_RSA_KEY} bits or more and SHA-256. {NO_HELP}"
    said = _WEAK_CHAIN.search(local_failure(node))
    is_strict = (node.agent.get("security_level") or 0) >= _REFUSES_WEAK_KEYS
    if node.works or not (said or is_strict):
        return
    for what, cert in _certificates(node):
        # Nobody checks the signature of a root.
        weakness = cert.weakness_of_key if cert.is_root else cert.weakness
        if weakness:
            message = f"{what} is too weak for the agent's OpenSSL: {weakness}."
            yield found("cert_too_weak", message, advice=advice, side="server", server_certificate=cert.describe())
            return
    if said:
        message = f"The agent's OpenSSL finds the chain of {node.server_address} too weak: {said.group()}."
        advice = f"Give the server a longer key, or lower the node's OpenSSL security level. {NO_HELP}"
        yield found("cert_too_weak", message, advice=advice, side="server")


def tls_refused(node: PuppetNode) -> Findings:
    """The probe's own handshake is lenient, so only the agent meets these."""
    failure = local_failure(node)
    unfit, nothing_in_common = _UNFIT_CHAIN.search(failure), _NO_COMMON_TLS.search(failure)
    if unfit:
        message = f"The agent refuses the certificate chain of {node.server_address}: {unfit[1]}."
        advice = f"Have that certificate issued again, without that flaw. {NO_HELP}"
        yield found("handshake_failed", message, advice=advice, side="server", stage="verify")
    elif nothing_in_common:
        message = f"The agent's OpenSSL and {node.server_address} do not agree on TLS: {nothing_in_common.group()}."
        advice = "Have the server offer TLS 1.2 or later, with ECDHE and AES-GCM."
        if "ciphers" in node.settings.get("lines", ()):
            advice = "Add a cipher that the server offers to the node's setting ciphers, or remove that setting."
        yield found("handshake_failed", message, advice=f"{advice} {NO_HELP}", stage="tls_hello")


def server_fails(node: PuppetNode) -> Findings:
    """The agent fails, and the server or a gateway before it says that the fault is its own."""
    unavailable = _UNAVAILABLE.search(local_failure(node))
    status = node.agent.get("status") or node.proof or 0
    if status >= 500:
        said = node.agent["message"] if node.agent.get("status") else f"HTTP {status}"
        advice = None
        if status in (502, 503, 504):
            advice = f"Check that the server has started, and that the load balancer reaches it. {NO_HELP}"
        message = f"{node.server_address} completes the handshake with {node.name}, and then fails: {said}"
        yield found("server_fails", message, advice=advice, side="server", status=status)
    elif node.agent.get("status") in _ADVICE_BY_STATUS:
        message = f"{node.server_address} does not give {node.name} its record. {node.agent['message']}"
        advice = f"{_ADVICE_BY_STATUS[status]} {NO_HELP}"
        yield found("server_fails", message, advice=advice, side="server", status=status)
    elif unavailable:
        address, answer = unavailable.groups()
        message = f"The agent finds no server in server_list: asked for its status, {address} answers HTTP {answer}."
        advice = f"Check that the server has started, and that its auth.conf allows /status/v1/simple. {NO_HELP}"
        yield found("server_fails", message, advice=advice, side="server", status=int(answer))


def classifier_fails(node: PuppetNode) -> Findings:
    """A classifier such as Foreman's fails until it has the node's facts, which only a real run sends."""
    complaint = node.agent.get("classifier")
    if not complaint:
        return
    message = f"{node.server_address} accepts {node.name}, but its classifier fails. {complaint}"
    delegate = node.delegate_at_same_ca
    is_at_ca_host = node.server_handshake is node.ca_handshake
    has_facts = is_at_ca_host and delegate is not None and delegate.last_heard is not None
    if node.agent.get("has_run") or has_facts:
        advice = f"Look at the server's log, and run its external_nodes command there for this name. {NO_HELP}"
        yield found("server_fails", message, advice=advice, side="server")
    else:
        advice = (
            f"{_RUN_AGENT}. That sends its facts, without which a classifier such as Foreman's fails. "
            "If the run fails too, look at the server's log."
        )
        yield found("server_fails", message, severity="warning", advice=advice, side="server")


def no_catalog(node: PuppetNode) -> Findings:
    """A diagnosis compiles no catalog, so only the last run knows whether one can be had."""
    error = node.agent.get("no_catalog")
    # The classifier has just been asked.
    if not error or not node.works or node.agent.get("classifier") or _CLASSIFIER.match(error):
        return
    message = f"{node.server_address} accepts {node.name}, but gave its last run no catalog. {error}"
    advice = f"Remove the cause on the server. {_RUN_AGENT} to see that it is gone. {NO_HELP}"
    yield found("server_fails", message, severity="warning", advice=advice, side="server")


def _certificates(node: PuppetNode) -> Iterator[tuple[str, Certificate]]:
    """The certificates that the agent checks in a handshake, each with the words that name it."""
    trusted = node.bundle if node.has_sound_bundle else node.served_bundle
    for handshake in node.handshakes:
        if handshake.leaf:
            yield f"The server certificate of {handshake.address}", handshake.leaf
            for issuer in node.chain_of(handshake.leaf, trusted):
                yield f"The CA certificate {issuer.subject}", issuer
