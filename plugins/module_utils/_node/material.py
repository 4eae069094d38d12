# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Evidence about one certificate, key, request or CRL file.

Each result has `path`, `state` and `problem`. The state is present, damaged, or that of a FileProblem.
"""

from __future__ import annotations

from typing import Any, Callable, Iterable

from . import keys, x509
from .der import DerError
from .files import CRL_LIMIT, PEM_LIMIT, FileProblem, read_file


def certificate_file(path: str) -> dict[str, Any]:
    return _examine(path, PEM_LIMIT, "certificates", x509.certificates)


def key_file(path: str, *, password: bytes | None = None) -> dict[str, Any]:
    return _examine(path, PEM_LIMIT, "sha256", lambda data: keys.key_sha256(data, password=password))


def keys_in(paths: Iterable[str], password: bytes | None) -> dict[str, str]:
    """Those of these paths that hold a usable key, by the SHA-256 of its public half."""
    files = [key_file(path, password=password) for path in paths]
    return {file["sha256"]: file["path"] for file in files if file["sha256"]}


def request_file(path: str) -> dict[str, Any]:
    return _examine(path, PEM_LIMIT, "request", x509.request_summary)


def crl_file(path: str, serials: Iterable[str]) -> dict[str, Any]:
    return _examine(path, CRL_LIMIT, "crls", lambda data: x509.crl_summaries(data, serials))


def summaries(*holders: dict[str, Any]) -> list[dict[str, Any]]:
    """The summaries of the readable certificates in these pieces of evidence."""
    found = []
    for holder in holders:
        for encoded in holder.get("certificates") or ():
            try:
                found.append(x509.certificate_summary(encoded))
            except DerError:
                continue  # The controller reports it.
    return found


def read_password(path: str) -> bytes | None:
    try:
        return read_file(path, PEM_LIMIT)
    except FileProblem as problem:
        if problem.state == "missing":
            return None
        raise


def _examine(path: str, limit: int, field: str, read: Callable[[bytes], Any]) -> dict[str, Any]:
    try:
        return {"path": path, "state": "present", "problem": None, field: read(read_file(path, limit))}
    except FileProblem as problem:
        return {"path": path, "state": problem.state, "problem": str(problem), field: None}
    except DerError as error:
        return {"path": path, "state": "damaged", "problem": f"{path} is unusable: {error}", field: None}
