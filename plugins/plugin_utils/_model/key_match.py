# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a certificate, a key and a request carry one public key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .evidence import CertificateFile
from .findings import Finding, found


def compare(evidence: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`evidence` has any of cert, key and request. Each of them must be known for the answer to be true."""
    files = {("csr" if part == "request" else part): _describe(part, raw) for part, raw in evidence.items()}
    known = [each for each in files.values() if each["key_sha256"]]
    other = next((each for each in known if each["key_sha256"] != known[0]["key_sha256"]), None)
    unknown = [
        each["problem"] or f"The public half of {each['path']} cannot be read"
        for each in files.values()
        if not each["key_sha256"]
    ]
    if other:
        match, reason = False, f"{known[0]['path']} and {other['path']} carry different keys"
    elif unknown or len(known) < 2:
        match, reason = None, "; ".join(unknown) or "There is nothing to compare"
    else:
        match, reason = True, " and ".join(each["path"] for each in known) + " carry the same key"
    return {"match": match, "reason": f"{reason}.", "files": files}


def faults(evidence: Mapping[str, Mapping[str, Any]]) -> Iterator[Finding]:
    """Why these files do not match, or cannot be compared."""
    result = compare(evidence)
    for part, file in result["files"].items():
        if file["state"] == "missing" and part != "key":
            yield found("not_enrolled", f"{file['problem']}.", path=file["path"])
        elif file["state"] in ("missing", "damaged"):
            yield found("key_unusable" if part == "key" else "cert_damaged", f"{file['problem']}.", path=file["path"])
        elif file["state"] != "present":
            yield found("files_unreadable", f"{file['problem']}.", paths=[file["path"]])
    if result["match"] is False:
        yield found("cert_key_mismatch", result["reason"])


def _describe(part: str, raw: Mapping[str, Any]) -> dict[str, Any]:
    described = {name: raw[name] for name in ("path", "state", "problem")}
    if part == "cert":
        file = CertificateFile.load(raw)
        return {
            **described,
            "state": file.state,
            "problem": file.problem,
            "key_sha256": file.first and file.first.key_sha256,
        }
    return {**described, "key_sha256": raw["sha256"] if part == "key" else (raw["request"] or {}).get("key_sha256")}
