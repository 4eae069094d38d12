# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules about any agent's certificate and key. `now` is the authority's time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .evidence import CertificateFile, File, KeyFile
from .findings import Finding, found
from .pki import DAY, Certificate, iso

_LONGEST_NOTICE = 180 * DAY


def ends_soon(start: float, end: float, now: float, warn_within: float | None = None) -> bool:
    """The default notice is a share of the lifetime, or a 60-day certificate would always warn."""
    if warn_within is not None:
        return end - now < warn_within * DAY
    return end - now < min((end - start) / 10, _LONGEST_NOTICE)


def unreadable(*files: File) -> Iterator[Finding]:
    unread = [file for file in files if file.is_out_of_reach]
    if not unread:
        return
    advice = None
    # The catalogue's advice is for a login that may not read the file.
    if not any(file.state == "unreadable" for file in unread):
        advice = "Move it out of the way, or put a regular file in its place."
    problems = "; ".join(str(file.problem) for file in unread)
    paths = [file.path for file in unread]
    yield found("files_unreadable", f"{problems}.", advice=advice, paths=paths)


def pair(cert_file: CertificateFile, key: KeyFile) -> Iterator[Finding]:
    cert = cert_file.first
    has_lost_key = key.state == "missing" and cert_file.state in ("present", "damaged")
    if key.state == "damaged" or has_lost_key:
        yield found("key_unusable", f"{key.problem}.", path=key.path)
    if cert_file.state == "damaged":
        yield found("cert_damaged", f"{cert_file.problem}.", path=cert_file.path)
    if not key.is_present:
        return
    if key.sha256 is None:
        yield found(
            "evidence_incomplete",
            f"The public half of {key.path} cannot be read.",
            advice="Install the openssl command on the node, which can read every kind of key.",
        )
    elif cert and not key.fits(cert):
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
    cert: Certificate,
    what: str,
    now: float,
    *,
    within_days: float | None = None,
    warn_within: float | None = None,
) -> Iterator[Finding]:
    """`within_days` is nodecert_renew_within: a certificate that is due for renewal warns too."""
    facts: dict[str, Any] = {"certificate": cert.describe(), "now": iso(now)}
    seconds_left = cert.not_after - now
    is_due = seconds_left < (within_days or 0) * DAY
    if now > cert.not_after:
        yield found("cert_expired", f"{what} expired on {iso(cert.not_after)}.", **facts)
    elif now < cert.not_before:
        message = f"{what} is valid only from {iso(cert.not_before)}."
        yield found("cert_not_yet_valid", message, **facts)
    elif is_due or ends_soon(cert.not_before, cert.not_after, now, warn_within):
        message = f"{what} ends on {iso(cert.not_after)}, in {seconds_left / DAY:.0f} days."
        yield found("cert_expiring", message, **facts)
