# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What can be wrong with any agent's certificate and key. `now` is the authority's time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .evidence import CertificateFile, File, KeyFile
from .findings import Finding, found
from .pki import DAY, Certificate, iso

_LONGEST_NOTICE = 180 * DAY


def ends_soon(start: float, end: float, now: float, warn_within: float | None = None) -> bool:
    """By default by share of lifetime, so that 60-day certificates are not always flagged."""
    if warn_within is not None:
        return end - now < warn_within * DAY
    return end - now < min((end - start) / 10, _LONGEST_NOTICE)


def unreadable(*files: File) -> Iterator[Finding]:
    closed = [file for file in files if file.is_out_of_reach]
    if closed:
        needs_login = any(file.state == "unreadable" for file in closed)
        yield found(
            "files_unreadable",
            "; ".join(str(file.problem) for file in closed) + ".",
            advice=None if needs_login else "Move it out of the way, or put a regular file in its place.",
            paths=[file.path for file in closed],
        )


def pair(cert_file: CertificateFile, key: KeyFile) -> Iterator[Finding]:
    cert = cert_file.first
    if key.state == "damaged" or (key.state == "missing" and cert_file.state in ("present", "damaged")):
        yield found("key_unusable", f"{key.problem}.", path=key.path)
    if cert_file.state == "damaged":
        yield found("cert_damaged", f"{cert_file.problem}.", path=cert_file.path)
    if key.is_present and key.sha256 is None:
        advice = "Install the openssl command on the node, which can read every kind of key."
        yield found("evidence_incomplete", f"The public half of {key.path} cannot be read.", advice=advice)
    elif cert and key.is_present and not key.fits(cert):
        yield found(
            "cert_key_mismatch",
            f"{cert_file.path} is for the key {cert.key_sha256[:16]}, but {key.path} holds {str(key.sha256)[:16]}.",
            certificate=cert.describe(),
            key=key.describe(),
        )


def wrong_name(cert_file: CertificateFile, name: str) -> Iterator[Finding]:
    cert = cert_file.first
    if cert and cert.name != name:
        message = f"{cert_file.path} is the certificate of {cert.name or cert.subject}, not of {name}."
        yield found("cert_wrong_name", message, name=name, certificate=cert.describe())


def wrong_issuer(cert: Certificate, path: str, bundle_path: str) -> Finding:
    message = f"{path}, issued by {cert.issuer}, does not verify against {bundle_path}."
    return found("cert_wrong_issuer", message, certificate=cert.describe())


def dates(
    cert: Certificate, what: str, now: float, *, within_days: float | None = None, warn_within: float | None = None
) -> Iterator[Finding]:
    facts: dict[str, Any] = {"certificate": cert.describe(), "now": iso(now)}
    if now > cert.not_after:
        yield found("cert_expired", f"{what} expired on {iso(cert.not_after)}.", **facts)
    elif now < cert.not_before:
        yield found("cert_not_yet_valid", f"{what} is valid only from {iso(cert.not_before)}.", **facts)
    elif (
        ends_soon(cert.not_before, cert.not_after, now, warn_within) or cert.not_after - now < (within_days or 0) * DAY
    ):
        days = (cert.not_after - now) / DAY
        yield found("cert_expiring", f"{what} ends on {iso(cert.not_after)}, in {days:.0f} days.", **facts)
