# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Which trusted facts and alt names a node's new certificate gets.

The new certificate keeps all that the verified old one had. Only the inventory can add or remove.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._node.evidence import RequestSummary
from ...module_utils._puppet.extensions import PUPPET_ARC, name_of, trusted_facts
from ...module_utils._puppet.step_types import IdentityArguments
from .._model.pki import Certificate, address_key, is_ip_address, load_certificates
from .._model.steps import Hold
from .ca_record import DelegateReading
from .evidence import PuppetNode
from .settings import PuppetPolicy

AUTHORIZATION_ARC = PUPPET_ARC + ".3."


@dataclass(frozen=True)
class Identity:
    extensions: Mapping[str, str]
    alt_names: frozenset[str]

    @classmethod
    def of(cls, name: str, extensions: Mapping[str, str], alt_names: Iterable[str]) -> Identity:
        """The CA adds the certname itself, so that does not count as an alt name."""
        normalised = set()
        for alt_name in alt_names:
            if alt_name.startswith("IP:"):
                normalised.add(f"IP:{address_key(alt_name[3:])}")
            elif alt_name.startswith(("DNS:", "other:")):
                normalised.add(alt_name)
            else:
                normalised.add(f"DNS:{alt_name}")
        return cls(dict(extensions), frozenset(normalised) - {f"DNS:{name}"})

    @classmethod
    def of_certificate(cls, cert: Certificate | None) -> Identity:
        if not cert:
            return cls({}, frozenset())
        return cls.of(str(cert.name), trusted_facts(cert.extensions), cert.alt_names)

    @classmethod
    def of_request(cls, name: str, request: RequestSummary) -> Identity:
        return cls.of(name, request["extensions"], request["alt_names"])

    def covers(self, other: Identity) -> bool:
        """Whether it has every trusted fact and alt name of the other, whatever their values."""
        has_all_facts = self.extensions.keys() >= other.extensions.keys()
        return has_all_facts and self.alt_names >= other.alt_names

    def as_arguments(self) -> IdentityArguments:
        return {"extensions": dict(self.extensions), "alt_names": sorted(self.alt_names)}


def covers(cert: Certificate | None, other: Certificate | None) -> bool:
    return Identity.of_certificate(cert).covers(Identity.of_certificate(other))


def is_verified(node: PuppetNode, cert: Certificate) -> bool:
    """A node's copy of a certificate counts only if a CA that the operator trusts has signed it."""
    trusted = node.authority_bundle
    if node.delegate:
        trusted += node.delegate.previous_bundle
    return bool(node.chain_of(cert, trusted))


def earlier_identities(node: PuppetNode) -> list[Certificate]:
    """Return the certificates with which the agent would work, had it kept another name."""
    pairs = list(node.other_pairs)
    # If hostcert names one file whatever the certname, a rename leaves the old pair in place.
    if node.cert and node.name not in node.cert_file.path:
        pairs.append((node.cert, node.key.sha256))
    earlier = []
    for cert, key_sha256 in pairs:
        if cert.name in (None, node.name):
            continue
        if cert.key_sha256 != key_sha256 or not cert.is_valid_at(node.now):
            continue
        if node.chain_of(cert, node.authority_bundle + node.bundle) and not node.is_on_crl(cert):
            earlier.append(cert)
    return earlier


def previous_certificate(node: PuppetNode) -> Certificate | None:
    """Return the certificate, under the node's present name, whose identity carries over.

    The CA's comes first, then one that an unfinished repair has kept or set aside, and then the node's own.
    """
    if node.from_old_ca is not None:
        # A record at the new CA may be another machine's.
        return next((cert for cert in node.from_old_ca if is_verified(node, cert)), _kept_certificate(node))
    at_ca, kept = node.cert_at_ca, _kept_certificate(node) or _set_aside_certificate(node)
    if at_ca and kept:
        return kept if _has_enrolled_by_itself(node, at_ca, kept) else at_ca
    if at_ca or kept:
        return at_ca or kept
    if node.own_cert and is_verified(node, node.own_cert):
        return node.own_cert
    return None


def _kept_certificate(node: PuppetNode) -> Certificate | None:
    for cert in reversed(load_certificates(node.quarantine["certificates"])):
        if cert.name == node.name and is_verified(node, cert):
            return cert
    return None


def _set_aside_certificate(node: PuppetNode) -> Certificate | None:
    """A node may be rebuilt while its record is set aside, and then only the CA knows what it had."""
    reading = node.delegate_at_same_ca
    if not reading or node.cert_at_ca:
        return None
    certificates = [each.certificate for each in reading.earlier if each.certificate]
    own = [cert for cert in certificates if cert.name == node.name]
    return max(own, key=lambda cert: cert.not_before, default=None)


def _has_enrolled_by_itself(node: PuppetNode, at_ca: Certificate, kept: Certificate) -> bool:
    """Whether the agent got a certificate with fewer facts while a repair was cut short."""
    if at_ca.key_sha256 in node.staged_keys or covers(at_ca, kept):
        return False
    # Without this, the node could bring back the facts of any certificate that it ever had.
    return node.key.fits(at_ca) and at_ca.not_before >= kept.not_before


def certificate_to_carry_over(
    node: PuppetNode,
    old_name: str | None,
    old_reading: DelegateReading | None,
) -> Certificate | None:
    """After a rename, the old name's identity carries over until the new name has all of it."""
    own = previous_certificate(node)
    old_record = old_reading.record if old_reading else None
    if old_record and old_record.certificate:
        if own and covers(own, old_record.certificate):
            return own
        return old_record.certificate
    if own:
        return own
    for cert in earlier_identities(node):
        if cert.name == old_name and is_verified(node, cert):
            return cert
    return None


def granted_facts(
    node: PuppetNode,
    policy: PuppetPolicy,
    request: RequestSummary | None = None,
) -> dict[str, str | None]:
    """Return the facts that the inventory gives the certificate. A value of None removes one."""
    if isinstance(policy.puppet_extensions, Mapping):
        return dict(policy.puppet_extensions)
    # With `requested`, the node gets what it asks for, except for authorisation.
    asked = trusted_facts(asked_identity(node, request).extensions)
    return {oid: value for oid, value in asked.items() if not oid.startswith(AUTHORIZATION_ARC)}


def has_granted_facts(node: PuppetNode, policy: PuppetPolicy, cert: Certificate | None) -> bool:
    granted = granted_facts(node, policy)
    return cert is not None and all(cert.extensions.get(oid) == value for oid, value in granted.items())


def granted_alt_names(node: PuppetNode, policy: PuppetPolicy) -> frozenset[str]:
    """Return the alt names that the inventory gives the certificate.

    Where puppet.conf has dns_alt_names, the node chooses, and nodecert_addresses only says what it may ask for.
    """
    if node.settings["dns_alt_names"] or "alt_names" not in policy.puppet_ca_allows:
        return frozenset()
    # A prefix vouches for a kubelet's addresses, and names none.
    addresses = [address for address in policy.addresses_of(node.name) if "/" not in address]
    alt_names = [f"IP:{address}" if is_ip_address(address) else address.lower() for address in addresses]
    return Identity.of(node.name, {}, alt_names).alt_names


def asked_identity(node: PuppetNode, request: RequestSummary | None) -> Identity:
    """Return what the node asks for in its pending request and in its possibly newer files."""
    extensions, alt_names = {}, []
    if request:
        extensions.update(request["extensions"])
        alt_names += request["alt_names"]
    extensions.update(node.extension_requests["extensions"])
    alt_names += node.settings["dns_alt_names"]
    return Identity.of(node.name, extensions, alt_names)


def vouched_identity(
    node: PuppetNode,
    policy: PuppetPolicy,
    *,
    previous: Certificate | None,
    request: RequestSummary | None,
    unverified: Sequence[Certificate],
) -> tuple[Identity, list[Hold]]:
    """Return the identity of the new certificate, and a hold if that would be a change.

    `request` is the node's own pending request.
    `unverified` are its earlier certificates from which nothing can be carried over.
    """
    old = Identity.of_certificate(previous)
    asked = asked_identity(node, request)
    granted = granted_facts(node, policy, request)
    merged = {**old.extensions, **granted}
    facts = {oid: value for oid, value in merged.items() if value is not None}
    wanted = Identity(facts, _vouched_alt_names(node, policy, old, asked))

    objections = [*_gains(asked, old, wanted), *_needed_allowances(wanted, policy)]
    own = previous_certificate(node)
    if own and own != previous:
        objections += _overwritten(own, wanted, granted)
    for cert in unverified:
        objections += _losses(cert, wanted, granted)
    if not request and node.extension_requests["state"] == "invalid":
        problem = node.extension_requests["problem"]
        objections.append(f"What the node would ask for is unknown: {problem}.")
    if not objections:
        return wanted, []
    return wanted, [Hold("identity_would_change", " ".join(objections))]


def _vouched_alt_names(
    node: PuppetNode,
    policy: PuppetPolicy,
    old: Identity,
    asked: Identity,
) -> frozenset[str]:
    addresses = {address_key(address) for address in policy.addresses_of(node.name)}
    alt_names = {*old.alt_names, *granted_alt_names(node, policy)}
    for alt_name in asked.alt_names:
        if address_key(alt_name.partition(":")[2]) in addresses:
            alt_names.add(alt_name)
    if policy.fix_drift and node.settings["dns_alt_names"]:
        alt_names &= asked.alt_names
    return frozenset(alt_names)


def _gains(asked: Identity, old: Identity, wanted: Identity) -> Iterator[str]:
    for oid, value in sorted(trusted_facts(asked.extensions).items()):
        if value in (old.extensions.get(oid), wanted.extensions.get(oid)):
            continue
        fact = name_of(oid)
        # The pre-shared key is the one trusted fact that is a secret.
        if fact != "pp_preshared_key":
            fact += f" = {value!r}"
        objection = "nothing vouches for"
        if oid in wanted.extensions:
            objection = "differs from the vouched value"
        advice = "If that is right, add it to nodecert_puppet_extensions."
        yield f"The node asks for {fact}, which {objection}. {advice}"
    gained = ", ".join(sorted(asked.alt_names - wanted.alt_names))
    if gained:
        advice = "If that is right, add them to nodecert_addresses."
        yield f"The node asks for the alt names {gained}. {advice}"


def _overwritten(own: Certificate, wanted: Identity, granted: Mapping[str, str | None]) -> Iterator[str]:
    """An old name's identity must not take the place of one that the host has under its present name."""
    had = Identity.of_certificate(own)
    changed = [
        oid for oid, value in had.extensions.items() if oid not in granted and wanted.extensions.get(oid) != value
    ]
    lost = sorted(map(name_of, changed)) + sorted(had.alt_names - wanted.alt_names)
    if lost:
        yield (
            f"The certificate of {own.name} has {', '.join(lost)}, in which its previous name's differs. "
            "If this host was renamed, give each of these facts in nodecert_puppet_extensions."
        )


def _losses(
    cert: Certificate,
    wanted: Identity,
    granted: Mapping[str, str | None],
) -> Iterator[str]:
    had = Identity.of_certificate(cert)
    lost_oids = had.extensions.keys() - wanted.extensions.keys() - granted.keys()
    lost = sorted(map(name_of, lost_oids)) + sorted(had.alt_names - wanted.alt_names)
    if lost:
        yield (
            f"The node's old certificate for {cert.name} has {', '.join(lost)}, "
            "which the new one would lose. To carry them over, set nodecert_puppet_previous_bundle "
            "after a change of CA, or nodecert_previous_name after a rename. "
            "Or give each fact in nodecert_puppet_extensions, with null to drop it."
        )


def _needed_allowances(wanted: Identity, policy: PuppetPolicy) -> Iterator[str]:
    oids = [oid for oid in wanted.extensions if oid.startswith(AUTHORIZATION_ARC)]
    needs = {
        "alt_names": sorted(wanted.alt_names),
        "authorization_extensions": sorted(map(name_of, oids)),
    }
    for allowance, items in needs.items():
        if items and allowance not in policy.puppet_ca_allows:
            yield (
                f"The certificate needs {', '.join(items)}, which a CA refuses by default. "
                f"If yours allows that, add {allowance} to nodecert_puppet_ca_allows."
            )
