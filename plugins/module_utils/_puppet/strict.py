# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""TLS that is at least as strict as the agent's. Where it fails, the agent may still work, and has to be asked."""

from __future__ import annotations

import re
import ssl
from typing import TYPE_CHECKING

from .._node import material
from .._node.files import CONFIG_LIMIT, CRL_LIMIT, FileProblem, read_file

if TYPE_CHECKING:
    from .evidence import Settings

# What decides which keys and protocols the agent's OpenSSL takes.
OPENSSL_POLICIES = (
    "/etc/ssl/openssl.cnf",
    "/etc/crypto-policies/back-ends/opensslcnf.config",
    "/opt/puppetlabs/puppet/ssl/openssl.cnf",
)
# Every agent's default list has these, and every server of today offers one of them.
_CIPHERS = "ECDHE+AESGCM"
_USUAL_SECURITY_LEVEL = 2


def context(settings: Settings, ciphers: str | None) -> ssl.SSLContext | None:
    """None if this Python cannot be as strict, or the agent may not be able to load the files."""
    policies = b"\n".join(_content(path, CONFIG_LIMIT) for path in OPENSSL_POLICIES)
    levels = re.findall(rb"^[^#\n]*@SECLEVEL=([0-5])", policies, re.MULTILINE)
    level = max([_USUAL_SECURITY_LEVEL, *map(int, levels)])
    needs_tls_1_3 = re.search(rb"^[^#\n]*MinProtocol *= *TLSv1\.3", policies, re.MULTILINE)
    strict = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        # OpenSSL skips the text around a block, but the agent needs all of these two files to be UTF-8.
        for path in (settings["localcacert"], settings["hostcrl"]):
            _content(path, CRL_LIMIT).decode("utf-8")
        strict.minimum_version = ssl.TLSVersion.TLSv1_3 if needs_tls_1_3 else ssl.TLSVersion.TLSv1_2
        strict.set_ciphers(f"{ciphers or _CIPHERS}:@SECLEVEL={level}")
        strict.load_verify_locations(settings["localcacert"])
        strict.load_cert_chain(
            settings["hostcert"], settings["hostprivkey"], material.read_password(settings["passfile"]) or b""
        )
    except (OSError, ValueError, FileProblem):
        return None
    return strict


def _content(path: str, limit: int) -> bytes:
    try:
        return read_file(path, limit)
    except FileProblem:
        return b""
