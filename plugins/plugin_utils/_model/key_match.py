# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Whether a certificate, a key and a request carry one public key."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .evidence import CertificateFile
from .findings import Finding, found


def compare(evidence: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """`evidence` has any of cert, key and request. They match only if all of them can be read."""
    files = {}
    for part, raw in evidence.items():
        label = "csr" if part == "request" else part
        files[label] = _describe(part, raw)
    match, reason = _compare_keys(list(files.values()))
    return {"match": match, "reason": f"{reason}.", "files": files}


def faults(evidence: Mapping[str, Mapping[str, Any]]) -> Iterator[Finding]:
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


def _compare_keys(files: Sequence[Mapping[str, Any]]) -> tuple[bool | None, str]:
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


def _describe(part: str, raw: Mapping[str, Any]) -> dict[str, Any]:
    state, problem, key_sha256 = raw["state"], raw["problem"], None
    if part == "cert":
        file = CertificateFile.load(raw)
        state, problem = file.state, file.problem
        if file.first:
            key_sha256 = file.first.key_sha256
    elif part == "key":
        key_sha256 = raw["sha256"]
    elif raw["request"]:
        key_sha256 = raw["request"].get("key_sha256")
    return {"path": raw["path"], "state": state, "problem": problem, "key_sha256": key_sha256}
