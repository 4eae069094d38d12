# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""How the delegate reaches a Puppet CA: always over verified TLS, with an admin credential where there is one."""

from __future__ import annotations

import os
import ssl
import time
from contextlib import closing, suppress
from typing import Any, Final, Mapping, NamedTuple
from urllib.parse import urlsplit

from .._node import material, x509
from .._node.connection_problem import ConnectionProblem
from .._node.der import DerError
from .._node.files import PEM_LIMIT, FileProblem, read_file
from .._node.https import Session, tls_context
from .ca_host import CaHost
from .ca_reader import CaReader
from .ca_types import CaAccess

ARGUMENT_SPEC: dict[str, Any] = {
    "ca_url": {"type": "str"},
    "ca_bundle": {"type": "path"},
    "ca_cert": {"type": "path"},
    "ca_key": {"type": "path", "no_log": False},
    "timeout": {"type": "int", "default": 30},
}
_SETTINGS: Final = ("ca_url", "ca_bundle", "ca_cert", "ca_key")
_SAME_CA: Final = ("name", "issuer", "key_sha256")
# OpenSSL's X509_V_FLAG_NO_CHECK_TIME, for which Python has no name.
_NO_CHECK_TIME = 0x200000


class CaError(Exception):
    """The CA cannot be reached, or will not do what was asked."""


class AccessError(CaError):
    """Another address, bundle or credential would cure it."""


class Access(NamedTuple):
    session: Session
    context: ssl.SSLContext
    bundle: list[str]
    # The credential's certname, and a secret that only the holder of its key has.
    admin_name: str | None
    secret: bytes
    # The CA on this host, which need not be the one that the session leads to.
    host: CaHost | None


def open_access(params: CaAccess) -> Access:
    host = CaHost.find(params.get("puppet_config"))
    given = _completed(params, host.access if host else {})
    url, bundle_path, cert, key = (given[name] for name in _SETTINGS)
    if not url or not bundle_path:
        missing = " or ".join(name for name in ("ca_url", "ca_bundle") if not given[name])
        raise AccessError(f"There is no {missing}, and this login finds no Puppet CA on the delegate.")
    if bool(cert) != bool(key):
        raise AccessError("ca_cert and ca_key go together, and only one is given.")

    bundle = trusted_certificates(bundle_path)
    try:
        if any(x509.certificate_summary(each)["not_after"] < time.time() for each in bundle):
            bundle = _renewed_since(bundle, url, params["timeout"])
        context = tls_context(trusted=x509.to_pem(bundle))
    except OSError:
        raise AccessError(f"OpenSSL cannot load the certificates in {bundle_path}.") from None
    admin_name, secret = None, b""
    if cert and key:
        try:
            read_file(cert, PEM_LIMIT)
            secret = read_file(key, PEM_LIMIT)
            context.load_cert_chain(cert, key, b"")
        except FileProblem as problem:
            raise AccessError(f"The CA credential is unusable: {problem}.") from None
        except OSError:
            raise AccessError(f"{cert} and {key} are not a certificate and its unencrypted key.") from None
        certificates = material.summaries(material.certificate_file(cert))
        if certificates:
            admin_name = certificates[0]["name"]
    session = Session(*address_of(url), context, timeout=params["timeout"])
    return Access(session, context, bundle, admin_name, secret, host)


def brought_up_to_date(bundle: list[str], served: list[str]) -> list[str]:
    """The operator's bundle vouches for keys. Where the CA has extended one of them since, its certificate counts."""
    summaries = {each: x509.certificate_summary(each) for each in (*bundle, *served)}

    def newest(own: str) -> str:
        same = [each for each in served if all(summaries[each][name] == summaries[own][name] for name in _SAME_CA)]
        return max([own, *same], key=lambda each: summaries[each]["not_after"])

    return [newest(each) for each in bundle]


def _renewed_since(bundle: list[str], url: str, timeout: float) -> list[str]:
    """Only this one request leaves the dates unchecked, and it shows no credential."""
    context = tls_context(trusted=x509.to_pem(bundle))
    context.verify_flags |= _NO_CHECK_TIME
    with suppress(ConnectionProblem, DerError), closing(Session(*address_of(url), context, timeout=timeout)) as session:
        return brought_up_to_date(bundle, CaReader(session).bundle["certificates"] or [])
    return bundle


def _completed(params: CaAccess, own: Mapping[str, str]) -> dict[str, str | None]:
    """What the options leave out comes from the environment, and then from a CA on this host."""
    given: dict[str, str | None] = {}
    for name in _SETTINGS:
        given[name] = params[name] or os.environ.get(f"NODECERT_PUPPET_{name.upper()}")
    has_credential = given["ca_cert"] or given["ca_key"]
    # The host's own credential goes to another URL only if that verifies against the host's own CA.
    names_another_ca = given["ca_url"] and given["ca_bundle"]
    if not has_credential and not names_another_ca:
        given.update(ca_cert=own.get("ca_cert"), ca_key=own.get("ca_key"))
    for place in ("ca_url", "ca_bundle"):
        given[place] = given[place] or own.get(place)
    return given


def trusted_certificates(path: str) -> list[str]:
    bundle = material.certificate_file(path)
    if not bundle["certificates"]:
        raise AccessError(f"The CA bundle is unusable: {bundle['problem']}.")
    return bundle["certificates"]


def address_of(url: str) -> tuple[str, int]:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme == "https" and parts.hostname and not parts.username and parts.path in ("", "/"):
            return parts.hostname, parts.port or 8140
    except ValueError:
        pass
    shown = "The CA's URL" if "@" in url else repr(url)
    raise AccessError(f"{shown} does not have the form https://host:8140.")
