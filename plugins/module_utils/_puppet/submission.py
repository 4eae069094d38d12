# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Submit a certificate request to a Puppet CA, from the node or from the delegate."""

from __future__ import annotations

from .._node import material, x509
from .ca_reader import CaReader
from .retries import patiently


def try_to_submit(ca: CaReader, name: str, request: bytes) -> str | None:
    """Submit the request, and say why the CA does not have it now. Raises ConnectionProblem."""
    headers = {"Content-Type": "text/plain", "Accept": ca.dialect.pem_type}
    reply = patiently(lambda: ca.session.request("PUT", ca.path("certificate_request", name), headers, request))
    if reply.status == 200:
        return None
    # The CA may refuse and keep the request all the same, or have it from the agent already.
    held = [ca.request(name)["request"], *material.summaries(ca.certificate(name))]
    if x509.request_summary(request)["key_sha256"] in (each["key_sha256"] for each in held if each):
        return None
    # The body of any other answer may quote the request, challenge password included.
    taken = " It holds another for this name." if b"already has" in reply.body else ""
    return f"The CA refused the request with HTTP {reply.status}.{taken}"
