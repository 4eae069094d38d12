# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which trusted facts and alt names a node's new certificate gets.

It keeps all that its verified old certificate had. Anything more must come from the inventory, not from the node.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils._puppet.csr_attributes import PUPPET_ARC, name_of
from .._model.pki import Certificate, address_key, issuers_of, load_certificates
from .._model.settings import Policy
from .._model.steps import Hold
from .evidence import PuppetNode

_AUTHORIZATION_ARC = PUPPET_ARC + ".3."
# Anything else could smuggle a second name into OpenSSL's syntax for the list.
_ALT_NAME = re.compile(r"DNS:[a-z0-9*_.-]+|IP:[0-9a-f:.]+", re.IGNORECASE)


@dataclass(frozen=True)
class Identity:
    extensions: Mapping[str, str]
    alt_names: frozenset[str]

    @classmethod
    def of(cls, name: str, extensions: Mapping[str, str], alt_names: Iterable[str]) -> Identity:
        """The CA adds the certname itself, so that is no alt name."""
        typed = (each if each.startswith(("DNS:", "IP:", "other:")) else f"DNS:{each}" for each in alt_names)
        spelt = (f"IP:{address_key(each[3:])}" if each.startswith("IP:") else each for each in typed)
        return cls(dict(extensions), frozenset(spelt) - {f"DNS:{name}"})

    @classmethod
    def of_request(cls, name: str, request: Mapping[str, Any]) -> Identity:
        return cls.of(name, request["extensions"], request["alt_names"])

    def as_arguments(self) -> dict[str, Any]:
        return {"extensions": dict(self.extensions), "alt_names": sorted(self.alt_names)}


def previous_certificate(node: PuppetNode) -> Certificate | None:
    """The CA's word comes first. The node's copies count only if a CA that the operator trusts has signed them."""
    trusted = node.authority_bundle + (node.operator.previous_bundle if node.operator else ())
    copies = (node.own_cert, *load_certificates(node.quarantine["certificates"]))
    verified = (each for each in copies if each and each.name == node.name and issuers_of(each, trusted, node.links))
    return node.held_cert or next(verified, None)


def vouched_identity(
    node: PuppetNode, policy: Policy, request: Mapping[str, Any] | None
) -> tuple[Identity, list[Hold]]:
    """`request` is the node's own pending one. Without it, the node's wishes are those of its configuration."""
    previous = previous_certificate(node)
    old = Identity({}, frozenset())
    if previous:
        old = Identity.of(node.name, _trusted_facts(previous.extensions), previous.alt_names)
    asked = Identity.of(node.name, node.extension_requests["extensions"], node.settings["dns_alt_names"])
    if request:
        asked = Identity.of_request(node.name, request)

    if isinstance(policy.puppet_extensions, Mapping):
        granted = dict(policy.puppet_extensions)
    else:
        own = _trusted_facts(asked.extensions)
        granted = {oid: value for oid, value in own.items() if not oid.startswith(_AUTHORIZATION_ARC)}
    addresses = {address_key(each) for each in policy.addresses_of(node.name)}
    added = {each for each in asked.alt_names if address_key(each.partition(":")[2]) in addresses}
    wanted = Identity({**old.extensions, **granted}, old.alt_names | added)

    objections = [*_gains(asked, old, wanted), *_refusals(wanted, policy)]
    if not request and node.extension_requests["state"] not in ("ok", "missing"):
        objections.append(f"What the node would ask for is unknown: {node.extension_requests['problem']}.")
    return wanted, [Hold("identity_would_change", " ".join(objections))] if objections else []


def _trusted_facts(extensions: Mapping[str, str]) -> dict[str, str]:
    return {oid: value for oid, value in extensions.items() if oid.startswith(PUPPET_ARC + ".")}


def _gains(asked: Identity, old: Identity, wanted: Identity) -> Iterator[str]:
    for oid, value in sorted(asked.extensions.items()):
        if oid not in _trusted_facts(asked.extensions):
            yield f"The node asks for the extension {oid}, which a Puppet CA does not sign."
        elif value not in (old.extensions.get(oid), wanted.extensions.get(oid)):
            # The one trusted fact that is a secret.
            shown = "" if name_of(oid) == "pp_preshared_key" else f" = {value!r}"
            change = "differs from the vouched value" if oid in wanted.extensions else "nothing vouches for"
            yield (
                f"The node asks for {name_of(oid)}{shown}, which {change}. "
                "If that is right, add it to nodecert_puppet_extensions."
            )
    gained = sorted(asked.alt_names - wanted.alt_names)
    if gained:
        yield f"The node asks for the alt names {', '.join(gained)}. If that is right, add them to nodecert_addresses."


def _refusals(wanted: Identity, policy: Policy) -> Iterator[str]:
    authorizations = sorted(name_of(oid) for oid in wanted.extensions if oid.startswith(_AUTHORIZATION_ARC))
    for allowance, items in (("alt_names", sorted(wanted.alt_names)), ("authorization_extensions", authorizations)):
        if items and allowance not in policy.puppet_ca_allows:
            yield (
                f"The certificate needs {', '.join(items)}, which a CA refuses by default. "
                f"If yours allows that, add {allowance} to nodecert_puppet_ca_allows."
            )
    for each in sorted(wanted.alt_names):
        if not _ALT_NAME.fullmatch(each):
            yield f"The alt name {each!r} cannot be put in a request."
