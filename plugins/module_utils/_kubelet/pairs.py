# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Evidence about the kubelet's certificates, and about the public halves of their keys."""

from __future__ import annotations

import glob
import os
from contextlib import suppress
from typing import Callable, TypeVar

from .._node import keys, material, x509
from .._node.der import DerError
from .._node.evidence import CertificateEvidence, FileEvidence, PairEvidence
from .._node.files import PEM_LIMIT, FileProblem, read_file
from .evidence import StoreEvidence
from .kubeconfig import Kubeconfig
from .layouts import Setup

T = TypeVar("T")

_SPARES = 3


def pair_files(cert: str, key: str) -> PairEvidence:
    return {"cert": material.certificate_file(cert), "key": material.key_file(key)}


def link_target(setup: Setup, kind: str) -> str | None:
    try:
        return setup.locate(os.path.join(setup.cert_dir, os.readlink(setup.link(kind))))
    except OSError:
        return None


def store(setup: Setup, kind: str) -> StoreEvidence:
    """Describe the pair behind one of the kubelet's links, and the newest pairs beside it."""
    link = setup.link(kind)
    target = link_target(setup, kind)
    current = pair_files(target or link, target or link)
    if current["cert"]["state"] == "missing":
        form = "dangling" if target else "missing"
    else:
        form = "link" if target else "file"
    dated = sorted(glob.glob(glob.escape(setup.prefix(kind)) + "[0-9]*.pem"), reverse=True)
    return {
        "link": link,
        "form": form,
        "current": current,
        "spares": [pair_files(path, path) for path in dated[:_SPARES] if path != target],
    }


def uses_link(kubeconfig: Kubeconfig, setup: Setup) -> bool:
    """Whether the kubeconfig follows the client link, by whichever path it reaches the folder."""
    for field in ("client-certificate", "client-key"):
        folder, name = os.path.split(setup.locate(kubeconfig.file_of(field) or "/"))
        if name != os.path.basename(setup.link("client")):
            return False
        if os.path.realpath(folder) != os.path.realpath(setup.cert_dir):
            return False
    return True


def own_pair(kubeconfig: Kubeconfig) -> PairEvidence:
    """Describe the pair that a kubeconfig embeds, or names by files of its own."""
    file, sha256 = _field(kubeconfig, "client-key", keys.key_sha256)
    return {"cert": _certificates(kubeconfig, "client-certificate"), "key": {**file, "sha256": sha256}}


def client_credential(setup: Setup, kubeconfig: Kubeconfig | None) -> bytes | None:
    """Return the certificate and key with which the kubelet logs in, as PEM."""
    if kubeconfig and kubeconfig.login != "certificate":
        return None
    prefers_store = setup.rotates_client or not kubeconfig or uses_link(kubeconfig, setup)
    if prefers_store:
        with suppress(FileProblem):
            return read_file(link_target(setup, "client") or setup.link("client"), PEM_LIMIT)
    return kubeconfig.credential() if kubeconfig else None


def bundle(kubeconfig: Kubeconfig) -> CertificateEvidence | None:
    """Return None if the kubelet trusts the system's CAs, or any server."""
    if not kubeconfig.has("certificate-authority"):
        return None
    return _certificates(kubeconfig, "certificate-authority")


def _certificates(kubeconfig: Kubeconfig, field: str) -> CertificateEvidence:
    file, certificates = _field(kubeconfig, field, x509.certificates)
    return {**file, "certificates": certificates}


def _field(kubeconfig: Kubeconfig, field: str, read: Callable[[bytes], T]) -> tuple[FileEvidence, T | None]:
    """Describe a kubeconfig's field like a file, and return what `read` makes of it."""
    path = kubeconfig.file_of(field) or kubeconfig.path
    try:
        return {"path": path, "state": "present", "problem": None}, read(kubeconfig.content_of(field))
    except FileProblem as problem:
        return {"path": path, "state": problem.state, "problem": str(problem)}, None
    except DerError as error:
        return {"path": path, "state": "damaged", "problem": f"the {field} of {path} is unusable: {error}"}, None
