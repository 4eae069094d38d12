# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Make a kubelet's client key and request on the node, with the `openssl` command."""

from __future__ import annotations

import subprocess

from .._node import der, keys, pem, programs
from .._node.der import BIT_STRING, INTEGER, SEQUENCE, UTF8_STRING
from .._node.folders import RepairError
from .memory_files import in_memory

_SET = 0x31
_ORGANISATION = bytes.fromhex("060355040a")
_COMMON_NAME = bytes.fromhex("0603550403")
_ECDSA_WITH_SHA256 = bytes.fromhex("300a06082a8648ce3d040302")


def make_key_and_request(node: str) -> tuple[bytes, bytes]:
    """Return both as PEM.

    The request is put together here, since `openssl req` refuses a CN of over 64 characters.
    """
    key = _openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout")
    public = keys.public_half(pem.blocks(key, pem.PRIVATE_KEY)[0])
    if not public:
        raise RepairError("openssl made a key without its public half.")
    subject = der.encode(
        SEQUENCE,
        _attribute(_ORGANISATION, "system:nodes"),
        _attribute(_COMMON_NAME, f"system:node:{node}"),
    )
    version = der.encode(INTEGER, b"\x00")
    no_attributes = der.encode(der.CONTEXT_0)
    content = der.encode(SEQUENCE, version, subject, public, no_attributes)
    with in_memory(key) as file:
        signature = _openssl("dgst", "-sha256", "-sign", file.path, data=content, inherit=(file.fd,))
    signature_bits = der.encode(BIT_STRING, b"\x00", signature)
    request = der.encode(SEQUENCE, content, _ECDSA_WITH_SHA256, signature_bits)
    return key, pem.armour(request, pem.REQUEST)


def _attribute(oid: bytes, text: str) -> bytes:
    return der.encode(_SET, der.encode(SEQUENCE, oid, der.encode(UTF8_STRING, text.encode())))


def _openssl(*arguments: str, data: bytes = b"", inherit: tuple[int, ...] = ()) -> bytes:
    program = programs.find("openssl")
    if not program:
        raise RepairError("The node makes its new key with the openssl command, which is not installed.")
    try:
        ended = subprocess.run(
            [program, *arguments],
            input=data,
            capture_output=True,
            pass_fds=inherit,
            timeout=60,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise RepairError(f"openssl {arguments[0]} did not end within 60 s.") from None
    if ended.returncode:
        complaint = ended.stderr.decode(errors="replace").strip()[:200]
        raise RepairError(f"openssl {arguments[0]} failed: {complaint}")
    return ended.stdout
