# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which trusted facts and alt names a node's new certificate gets.

It keeps all that its verified old certificate had. Anything more, or less, must come from the inventory.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils._puppet.extensions import PUPPET_ARC, name_of, trusted_facts
from .._model.pki import Certificate, address_key, issuers_of, load_certificates
from .._model.settings import Policy
from .._model.steps import Hold
from .evidence import PuppetNode

AUTHORIZATION_ARC = PUPPET_ARC + ".3."


@dataclass(frozen=True)
class Identity:
    extensions: Mapping[str, str]
    alt_names: frozenset[str]

    @classmethod
    def of(cls, name: str, extensions: Mapping[str, str], alt_names: Iterable[str]) -> Identity:
        """The CA adds the certname itself, so that is no alt name."""
        spelt = set()
        for each in alt_names:
            if each.startswith("IP:"):
                spelt.add(f"IP:{address_key(each[3:])}")
            else:
                spelt.add(each if each.startswith(("DNS:", "other:")) else f"DNS:{each}")
        return cls(dict(extensions), frozenset(spelt) - {f"DNS:{name}"})

    @classmethod
    def of_certificate(cls, cert: Certificate | None) -> Identity:
        if not cert:
            return cls({}, frozenset())
        return cls.of(str(cert.name), trusted_facts(cert.extensions), cert.alt_names)

    @classmethod
    def of_request(cls, name: str, request: Mapping[str, Any]) -> Identity:
        return cls.of(name, request["extensions"], request["alt_names"])

    def covers(self, other: Identity) -> bool:
        return self.extensions.keys() >= other.extensions.keys() and self.alt_names >= other.alt_names

    def as_arguments(self) -> dict[str, Any]:
        return {"extensions": dict(self.extensions), "alt_names": sorted(self.alt_names)}


def is_verified(node: PuppetNode, cert: Certificate) -> bool:
    """A node's copy of a certificate counts only if a CA that the operator trusts has signed it."""
    trusted = node.authority_bundle + (node.operator.previous_bundle if node.operator else ())
    return issuers_of(cert, trusted, node.links) is not None


def previous_certificate(node: PuppetNode) -> Certificate | None:
    """The CA's word comes first, unless the agent has slipped a poorer certificate in while a repair was cut short."""
    kept = reversed(load_certificates(node.quarantine["certificates"]))
    staged = next((cert for cert in kept if cert.name == node.name and is_verified(node, cert)), None)
    held = node.held_cert
    if held and staged and held.key_sha256 not in node.quarantine["staged_keys"]:
        is_poorer = not Identity.of_certificate(held).covers(Identity.of_certificate(staged))
        # The node could otherwise bring back the facts of any certificate that it ever had.
        return staged if is_poorer and node.key.fits(held) and held.not_before >= staged.not_before else held
    own = node.own_cert if node.own_cert and is_verified(node, node.own_cert) else None
    return held or staged or own


def granted_facts(node: PuppetNode, policy: Policy, request: Mapping[str, Any] | None = None) -> dict[str, str | None]:
    """What the inventory says that the certificate must have, or with None must not have."""
    if isinstance(policy.puppet_extensions, Mapping):
        return dict(policy.puppet_extensions)
    asked = trusted_facts(asked_identity(node, request).extensions)
    return {oid: value for oid, value in asked.items() if not oid.startswith(AUTHORIZATION_ARC)}


def asked_identity(node: PuppetNode, request: Mapping[str, Any] | None) -> Identity:
    """The node's wishes: those of its pending request, and of its files, which may have been written since."""
    extensions = {**(request["extensions"] if request else {}), **node.extension_requests["extensions"]}
    alt_names = [*(request["alt_names"] if request else ()), *node.settings["dns_alt_names"]]
    return Identity.of(node.name, extensions, alt_names)


def vouched_identity(
    node: PuppetNode,
    policy: Policy,
    *,
    previous: Certificate | None,
    request: Mapping[str, Any] | None,
    unverified: Sequence[Certificate],
) -> tuple[Identity, list[Hold]]:
    """`request` is the node's own pending one. `unverified` are earlier certificates that vouch for nothing."""
    old, asked = Identity.of_certificate(previous), asked_identity(node, request)
    granted = granted_facts(node, policy, request)
    facts = {oid: value for oid, value in {**old.extensions, **granted}.items() if value is not None}
    addresses = {address_key(each) for each in policy.addresses_of(node.name)}
    alt_names = old.alt_names | {each for each in asked.alt_names if address_key(each.partition(":")[2]) in addresses}
    if policy.fix_drift and node.settings["dns_alt_names"]:
        alt_names &= asked.alt_names
    wanted = Identity(facts, alt_names)

    objections = [*_gains(asked, old, wanted), *_needed_allowances(wanted, policy)]
    for cert in unverified:
        objections += _losses(cert, wanted, granted)
    if not request and node.extension_requests["state"] == "invalid":
        objections.append(f"What the node would ask for is unknown: {node.extension_requests['problem']}.")
    return wanted, [Hold("identity_would_change", " ".join(objections))] if objections else []


def _gains(asked: Identity, old: Identity, wanted: Identity) -> Iterator[str]:
    for oid, value in sorted(trusted_facts(asked.extensions).items()):
        if value not in (old.extensions.get(oid), wanted.extensions.get(oid)):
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


def _losses(cert: Certificate, wanted: Identity, granted: Mapping[str, str | None]) -> Iterator[str]:
    had = Identity.of_certificate(cert)
    lost = sorted(name_of(oid) for oid in had.extensions if oid not in wanted.extensions and oid not in granted)
    lost += sorted(had.alt_names - wanted.alt_names)
    if lost:
        yield (
            f"The node's old certificate for {cert.name} has {', '.join(lost)}, which the new one would lose. To carry "
            "them over, set nodecert_puppet_previous_bundle after a change of CA, or nodecert_previous_name after a "
            "rename. Or give each fact in nodecert_puppet_extensions, with null to drop it."
        )


def _needed_allowances(wanted: Identity, policy: Policy) -> Iterator[str]:
    authorizations = sorted(name_of(oid) for oid in wanted.extensions if oid.startswith(AUTHORIZATION_ARC))
    for allowance, items in (("alt_names", sorted(wanted.alt_names)), ("authorization_extensions", authorizations)):
        if items and allowance not in policy.puppet_ca_allows:
            yield (
                f"The certificate needs {', '.join(items)}, which a CA refuses by default. "
                f"If yours allows that, add {allowance} to nodecert_puppet_ca_allows."
            )
