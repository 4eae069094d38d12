# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make a CA look as it will near its end. The clock stays as it is, and only the dates in the files move."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes

from .. import pki
from ..authority import Authority
from .host import Host

EVERYTHING = ("ca", "crl", "server")


def age(ca: Authority, hosts: Iterable[Host], days_left: float, parts: Collection[str] = EVERYTHING) -> None:
    """`puppetserver ca setup` lets all these end on one day. Agents take the aged files with `trust`."""
    end = datetime.now(UTC).replace(microsecond=0) + timedelta(days=days_left)
    chain = ca.chain
    if "ca" in parts:
        signers = [*chain[1:], chain[-1]]
        aged = [ending(link.certificate, signer.key, end) for link, signer in zip(chain, signers, strict=True)]
        ca.bundle_file.write_bytes(pki.pem(*aged))
    if "crl" in parts:
        for path in ca.cadir.glob("*_crl.pem"):
            _age_crls(path, chain, end)
    for host in hosts:
        if "server" in parts:
            aged_leaf = pki.pem(ending(host.certificate, chain[0].key, end))
            host.cert_file.write_bytes(aged_leaf)
            (ca.cadir / "signed" / f"{host.certname}.pem").write_bytes(aged_leaf)
        host.trust()


def ending(old: x509.Certificate, key: pki.Key, end: datetime) -> x509.Certificate:
    start = end - (old.not_valid_after_utc - old.not_valid_before_utc)
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), old.serial_number)
    builder = builder.not_valid_before(start).not_valid_after(end)
    for extension in old.extensions:
        builder = builder.add_extension(extension.value, extension.critical)
    return builder.sign(key, hashes.SHA256())


def _age_crls(path: Path, chain: list[pki.Issuer], end: datetime) -> None:
    aged = []
    for old, issuer in zip(pki.load_crls(path.read_bytes()), chain, strict=True):
        start = end - timedelta(days=5 * 365)
        builder = x509.CertificateRevocationListBuilder(old.issuer, start, end, list(old.extensions), list(old))
        aged.append(builder.sign(issuer.key, hashes.SHA256()))
    # A running server watches the file.
    path.with_suffix(".new").write_bytes(pki.pem(*aged))
    path.with_suffix(".new").replace(path)
