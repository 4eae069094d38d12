# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a certificate, a key and a request carry one public key."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypedDict

from ...module_utils._node.evidence import FileEvidence, FilesToMatch
from .evidence import CertificateFile
from .findings import Finding, found


class ComparedFile(FileEvidence):
    key_sha256: str | None


class Comparison(TypedDict):
    match: bool | None
    reason: str
    files: dict[str, ComparedFile]


def compare(evidence: FilesToMatch) -> Comparison:
    """The files match only if all of them can be read."""
    files = {}
    if "cert" in evidence:
        cert = CertificateFile.load(evidence["cert"])
        key_sha256 = cert.first.key_sha256 if cert.first else None
        files["cert"] = _compared({"path": cert.path, "state": cert.state, "problem": cert.problem}, key_sha256)
    if "key" in evidence:
        files["key"] = _compared(evidence["key"], evidence["key"]["sha256"])
    if "request" in evidence:
        request = evidence["request"]["request"]
        files["csr"] = _compared(evidence["request"], request.get("key_sha256") if request else None)
    match, reason = _compare_keys(list(files.values()))
    return {"match": match, "reason": f"{reason}.", "files": files}


def faults(evidence: FilesToMatch) -> Iterator[Finding]:
    """Say why these files do not match, or cannot be compared."""
    result = compare(evidence)
    for part, file in result["files"].items():
        state, path, message = file["state"], file["path"], f"{file['problem']}."
        if part == "key" and state in ("missing", "damaged"):
            yield found("key_unusable", message, path=path)
        elif state == "missing":
            yield found("not_enrolled", message, path=path)
        elif state == "damaged":
            yield found("cert_damaged", message, path=path)
        elif state != "present":
            yield found("files_unreadable", message, paths=[path])
    if result["match"] is False:
        yield found("cert_key_mismatch", result["reason"])


def _compare_keys(files: Sequence[ComparedFile]) -> tuple[bool | None, str]:
    """Return whether the files match, or None if that is unknown, and the reason."""
    readable, problems = [], []
    for file in files:
        if file["key_sha256"]:
            readable.append(file)
        else:
            problems.append(file["problem"] or f"The public half of {file['path']} cannot be read")
    for file in readable[1:]:
        if file["key_sha256"] != readable[0]["key_sha256"]:
            return False, f"{readable[0]['path']} and {file['path']} carry different keys"
    if problems:
        return None, "; ".join(problems)
    if len(readable) < 2:
        return None, "There is nothing to compare"
    paths = " and ".join(file["path"] for file in readable)
    return True, f"{paths} carry the same key"


def _compared(file: FileEvidence, key_sha256: str | None) -> ComparedFile:
    return {"path": file["path"], "state": file["state"], "problem": file["problem"], "key_sha256": key_sha256}
