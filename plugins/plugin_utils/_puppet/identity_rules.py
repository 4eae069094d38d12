# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where a working certificate is no longer the one that the inventory and puppet.conf describe."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils._puppet.extensions import name_of
from .._model.findings import Finding, found, some
from .._model.pki import DAY, SHORTEST_RSA_KEY, Certificate, issuers_of, shown_facts
from .._model.settings import Policy
from .evidence import PuppetNode
from .identity import Identity, granted_facts

Findings = Iterator[Finding]

# Puppet Server gives a request that can be renewed 60 or 90 days, and dates it back by one.
_LONGEST_RENEWABLE = 92 * DAY


def identity_drift(node: PuppetNode, policy: Policy) -> Findings:
    cert = node.cert
    if not cert or not node.is_good(cert):
        return
    differences = [*_facts(cert, granted_facts(node, policy)), *_alt_names(node, cert), *_key(node, cert)]
    if differences:
        yield found("identity_drift", f"The certificate of {node.name} {'; and '.join(differences)}.")


def identity_renamed(node: PuppetNode, policy: Policy) -> Findings:
    names = [str(cert.name) for cert in earlier_identities(node)]
    if names and not node.own_cert and policy.previous_name != "none":
        message = f"{node.settings['ssldir']} holds a good certificate for {some(names)}, and none for {node.name}."
        if node.name.endswith(".") and "certname" not in node.settings["explicit"]:
            message += " Facter ends the default certname with a dot, since /etc/resolv.conf has `search .`."
        advice = (
            f"If the host was renamed, run the repair playbook with -e nodecert_previous_name={names[0]}. "
            f"If not, run `puppet config set certname {names[0]} --section main` on it."
        )
        yield found("identity_renamed", message, advice=advice, names=names)


def earlier_identities(node: PuppetNode) -> list[Certificate]:
    """The certificates with which the agent would work, had it kept another name."""
    pairs = list(node.other_pairs)
    # With hostcert set to one file for every name, a rename leaves the old pair in the new one's place.
    if node.cert and node.name not in node.cert_file.path:
        pairs.append((node.cert, node.key.sha256))
    return [
        cert
        for cert, key_sha256 in pairs
        if cert.name not in (None, node.name)
        and cert.key_sha256 == key_sha256
        and cert.is_valid_at(node.now)
        and issuers_of(cert, node.authority_bundle + node.bundle, node.links)
        and not node.is_on_crl(cert)
    ]


def renews_itself(node: PuppetNode, cert: Certificate) -> bool:
    """Whether the agent is going to renew it, and has not yet failed to."""
    interval = node.settings["hostcert_renewal_interval"]
    is_short = cert.not_after - cert.not_before <= _LONGEST_RENEWABLE
    return bool(interval) and is_short and cert.not_after - node.now > max(interval - 2 * DAY, interval / 2)


def _facts(cert: Certificate, granted: Mapping[str, str | None]) -> Iterator[str]:
    has = shown_facts(cert.extensions)
    wanted = shown_facts({oid: value for oid, value in granted.items() if value is not None})
    for oid, value in sorted(granted.items()):
        if cert.extensions.get(oid) != value:
            name = name_of(oid)
            yield f"has {name} = {has.get(name, '(none)')}, and should have {wanted.get(name, '(none)')}"


def _alt_names(node: PuppetNode, cert: Certificate) -> Iterator[str]:
    has = Identity.of(node.name, {}, cert.alt_names).alt_names
    configured = Identity.of(node.name, {}, node.settings["dns_alt_names"]).alt_names
    if node.settings["dns_alt_names"] and has != configured:
        listed = [", ".join(sorted(names)) or "none" for names in (has, configured)]
        yield f"has the alt names {listed[0]}, and dns_alt_names gives {listed[1]}"


def _key(node: PuppetNode, cert: Certificate) -> Iterator[str]:
    """Only what puppet.conf sets counts. The defaults have changed over the years, and old keys are no worse for it."""
    settings, explicit = node.settings, node.settings["explicit"]
    kind, dummy, size = cert.key_type.partition("-")
    curve = settings["named_curve"].replace("prime256v1", "secp256r1")
    if "key_type" in explicit and kind != settings["key_type"]:
        yield f"has a key of the type {kind}, and key_type is {settings['key_type']}"
    elif kind != settings["key_type"]:
        return
    elif kind == "rsa" and "keylength" in explicit and int(size) not in _lengths(settings["keylength"]):
        yield f"has a key of {size} bits, and keylength is {settings['keylength']}"
    elif kind == "ec" and "named_curve" in explicit and size != curve:
        yield f"has a key on the curve {size}, and named_curve is {settings['named_curve']}"


def _lengths(configured: int) -> tuple[int, int]:
    """A repair makes no key that is too weak, whatever is configured."""
    return configured, max(configured, SHORTEST_RSA_KEY)
