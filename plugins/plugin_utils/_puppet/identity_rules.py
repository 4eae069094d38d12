# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules that compare a working certificate with what the inventory and puppet.conf describe."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping

from ...module_utils._puppet.extensions import name_of
from .._model.findings import Findings, some
from .._model.pki import DAY, SHORTEST_RSA_KEY, Certificate, shown_facts
from .catalogue import found
from .evidence import PuppetNode
from .identity import Identity, earlier_identities, granted_alt_names, granted_facts
from .settings import PuppetPolicy

# Puppet Server gives a request that can be renewed 60 or 90 days, and dates it back by one.
_LONGEST_RENEWABLE = 92 * DAY


def identity_drift(node: PuppetNode, policy: PuppetPolicy) -> Findings:
    cert = node.cert
    if not cert or not node.is_good(cert):
        return
    differences = [
        *_fact_differences(cert, granted_facts(node, policy)),
        *_alt_name_differences(node, cert, granted_alt_names(node, policy)),
        *_key_differences(node, cert),
    ]
    if differences:
        message = f"The certificate of {node.name} {'; and '.join(differences)}."
        yield found("identity_drift", message)


def identity_renamed(node: PuppetNode, policy: PuppetPolicy) -> Findings:
    if node.own_cert or policy.previous_name == "none":
        return
    names = [str(cert.name) for cert in earlier_identities(node)]
    if not names:
        return
    folder = node.settings["ssldir"]
    message = f"{folder} holds a good certificate for {some(names)}, and none for {node.name}."
    if node.name.endswith(".") and "certname" not in node.settings["explicit"]:
        message += " Facter ends the default certname with a dot, since /etc/resolv.conf has `search .`."
    advice = (
        "If the host was renamed, run the repair playbook "
        f"with --limit {shlex.quote(policy.host)} -e nodecert_previous_name={shlex.quote(names[0])}. "
        f"If not, run `puppet config set certname {names[0]} --section main` on it."
    )
    yield found("identity_renamed", message, advice=advice, names=names)


def renews_itself(node: PuppetNode, cert: Certificate) -> bool:
    """Whether the agent is going to renew the certificate, and has not yet failed to."""
    interval = node.settings["hostcert_renewal_interval"]
    if not interval or cert.not_after - cert.not_before > _LONGEST_RENEWABLE:
        return False
    return cert.not_after - node.now > max(interval - 2 * DAY, interval / 2)


def _fact_differences(cert: Certificate, granted: Mapping[str, str | None]) -> Iterator[str]:
    actual = shown_facts(cert.extensions)
    wanted = shown_facts({oid: value for oid, value in granted.items() if value is not None})
    for oid, value in sorted(granted.items()):
        if cert.extensions.get(oid) != value:
            name = name_of(oid)
            has, should_have = actual.get(name, "(none)"), wanted.get(name, "(none)")
            yield f"has {name} = {has}, and should have {should_have}"


def _alt_name_differences(node: PuppetNode, cert: Certificate, granted: frozenset[str]) -> Iterator[str]:
    actual = Identity.of(node.name, {}, cert.alt_names).alt_names
    if granted - actual:
        yield f"lacks the alt names {_listed(granted - actual)}, which nodecert_addresses gives it"
    if not node.settings["dns_alt_names"]:
        return
    configured = Identity.of(node.name, {}, node.settings["dns_alt_names"]).alt_names
    if actual != configured:
        yield f"has the alt names {_listed(actual)}, and dns_alt_names gives {_listed(configured)}"


def _listed(names: frozenset[str]) -> str:
    return ", ".join(sorted(names)) or "none"


def _key_differences(node: PuppetNode, cert: Certificate) -> Iterator[str]:
    """Only what puppet.conf sets counts. An old key is no worse because a default has changed."""
    settings, explicit = node.settings, node.settings["explicit"]
    kind, dummy, size = cert.key_type.partition("-")
    if kind != settings["key_type"]:
        if "key_type" in explicit:
            yield f"has a key of the type {kind}, and key_type is {settings['key_type']}"
    elif kind == "rsa" and "keylength" in explicit:
        configured = settings["keylength"]
        # A repair makes no key that is too weak, whatever is configured.
        if int(size) not in (configured, max(configured, SHORTEST_RSA_KEY)):
            yield f"has a key of {size} bits, and keylength is {configured}"
    elif kind == "ec" and "named_curve" in explicit:
        curve = settings["named_curve"]
        if size != curve.replace("prime256v1", "secp256r1"):
            yield f"has a key on the curve {size}, and named_curve is {curve}"
