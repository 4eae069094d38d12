# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Have the node's own kubeadm sign, in a scratch folder, and check what it made."""

from __future__ import annotations

import json
import os
import re
import tempfile
import time
from contextlib import contextmanager
from typing import Any, Iterator, NamedTuple

from .._kubelet.kubeconfig import Kubeconfig
from .._node import der, keys, programs, x509
from .._node.der import DerError
from .._node.evidence import CertificateSummary
from .._node.files import PEM_LIMIT, FileProblem, read_file
from .._node.folders import RepairError

_TIMEOUT = 120
_YEAR = 365 * 86400
_LIFETIME_TOLERANCE = 3600
_ORGANISATION, _EXTENDED_KEY_USAGE = "2.5.4.10", "2.5.29.37"
_CURVES = {"1.2.840.10045.3.1.7": "ECDSA-P256", "1.3.132.0.34": "ECDSA-P384"}
# kubeadm would otherwise look for a default route. The address goes into no certificate, and is not dialled.
_ANY_ADDRESS = "192.0.2.1"


class Pair(NamedTuple):
    certificate: bytes
    key: bytes


class Profile(NamedTuple):
    """What a renewal must not change."""

    name: str | None
    groups: list[str]
    alt_names: list[str]
    usages: str | None
    key_type: str
    issuer: str

    @classmethod
    def of(cls, certificate: bytes) -> Profile:
        encoded = x509.certificates(certificate)[0]
        summary = x509.certificate_summary(encoded)
        subject = x509.subject_of(encoded)
        attributes = [attribute.fields(der.OID, 0) for part in subject for attribute in part]
        groups = sorted(each[1].text() for each in attributes if each[0].oid() == _ORGANISATION)
        usages = summary["extensions"].get(_EXTENDED_KEY_USAGE)
        return cls(summary["name"], groups, summary["alt_names"], usages, _key_type(encoded), summary["issuer"])


def _key_type(encoded: str) -> str:
    """Return it under kubeadm's name, or as an OID if kubeadm has none."""
    oid, rsa_bits = x509.key_type(encoded)
    return f"RSA-{rsa_bits}" if rsa_bits else _CURVES.get(oid, oid)


def summary_of(certificate: bytes) -> CertificateSummary:
    return x509.certificate_summary(x509.certificates(certificate)[0])


def find_program(name: str) -> str | None:
    """kubespray and Flatcar put kubeadm and crictl where the PATH of sudo may not lead."""
    return programs.find(name) or programs.find(f"/usr/local/bin/{name}") or programs.find(f"/opt/bin/{name}")


def _program() -> str:
    return find_program("kubeadm") or "kubeadm"


def find_version() -> tuple[int, int, int]:
    """Raises RepairError."""
    output = programs.run(_program(), "version", "--output=short", timeout=30)
    match = re.search(r"^v(\d+)\.(\d+)\.(\d+)", output.text, re.MULTILINE)
    if not output.succeeded or not match:
        raise RepairError(f"kubeadm cannot be run: {output.summary or 'it said nothing'}")
    return int(match[1]), int(match[2]), int(match[3])


def takes_lifetime(version: tuple[int, ...]) -> bool:
    return version >= (1, 31)


class Kubeadm:
    """It is always given a configuration, so it asks no API server and falls back on no default."""

    def __init__(self, scratch: str) -> None:
        self._scratch, self._version = scratch, find_version()

    def renew(self, path: str, old: bytes, authority: tuple[str, str], lifetime: int) -> Pair:
        """Return a successor to the certificate `old`, which lies at `path`. Raises RepairError.

        kubeadm takes the names and usages from the certificate that it finds, so each is put to it as the API
        server's. Under their own names, some would get other groups, and a kubeconfig would lose CAs.
        """
        profile = Profile.of(old)
        settings = self._key_settings(profile.key_type)
        if takes_lifetime(self._version):
            settings["certificateValidityPeriod"] = f"{lifetime}s"
        else:
            lifetime = _YEAR
        with self._scratch_folder(authority, settings) as folder:
            with open(f"{folder}/apiserver.crt", "wb") as stream:
                stream.write(x509.to_pem(x509.certificates(old)[:1]).encode())
            command = ["certs"] if self._version >= (1, 20) else ["alpha", "certs"]
            said = self._run(
                folder, *command, "renew", "apiserver", f"--cert-dir={folder}", f"--kubeconfig={folder}/none"
            )
            try:
                new = Pair(*(read_file(f"{folder}/apiserver.{ending}", PEM_LIMIT) for ending in ("crt", "key")))
                defect = _defect(old, new, lifetime)
            except FileProblem:
                defect = f"it skipped the certificate ({said})"
            except DerError as error:
                defect = f"the result is unusable: {error}"
        if defect:
            raise RepairError(f"kubeadm did not renew {path} as it was: {defect}. Nothing was changed.")
        return new

    def sign_kubelet(self, node: str, authority: tuple[str, str]) -> Pair:
        with self._scratch_folder(authority, {}, node) as folder:
            self._run(folder, "init", "phase", "kubeconfig", "kubelet", f"--kubeconfig-dir={folder}")
            kubeconfig = Kubeconfig.read(f"{folder}/kubelet.conf")
            pair = Pair(kubeconfig.content_of("client-certificate"), kubeconfig.content_of("client-key"))
        if Profile.of(pair.certificate)[:2] != (f"system:node:{node}", ["system:nodes"]):
            raise RepairError(f"kubeadm did not sign the kubelet's certificate for {node}. Nothing was changed.")
        return pair

    def _key_settings(self, key_type: str) -> dict[str, Any]:
        if takes_lifetime(self._version):
            return {"encryptionAlgorithm": key_type}
        return {"featureGates": {"PublicKeysECDSA": True}} if key_type.startswith("ECDSA") else {}

    @contextmanager
    def _scratch_folder(
        self, authority: tuple[str, str], settings: dict[str, Any], node: str = "node"
    ) -> Iterator[str]:
        """The CA's files are linked, so that its key is not copied."""
        form = "v1beta4" if self._version >= (1, 31) else "v1beta3" if self._version >= (1, 22) else "v1beta2"
        with tempfile.TemporaryDirectory(prefix=".kubeadm-", dir=self._scratch) as folder:
            for source, name in zip(authority, ("ca.crt", "ca.key")):
                os.symlink(source, f"{folder}/{name}")
            this_node = {
                "kind": "InitConfiguration",
                "localAPIEndpoint": {"advertiseAddress": _ANY_ADDRESS},
                "nodeRegistration": {"name": node, "criSocket": f"unix://{folder}/none"},
            }
            cluster = {
                "kind": "ClusterConfiguration",
                # Without one, kubeadm asks the internet for the newest.
                "kubernetesVersion": "v" + ".".join(map(str, self._version)),
                "certificatesDir": folder,
                **settings,
            }
            with open(f"{folder}/config.yaml", "w", encoding="utf-8") as stream:
                for document in (this_node, cluster):
                    stream.write(f"---\n{json.dumps({'apiVersion': f'kubeadm.k8s.io/{form}', **document})}\n")
            yield folder

    def _run(self, folder: str, *arguments: str) -> str:
        output = programs.run(_program(), *arguments, f"--config={folder}/config.yaml", timeout=_TIMEOUT)
        lines = [line for line in output.text.splitlines() if line.strip() and "stack trace" not in line]
        said = " ".join(lines[-2:])[-400:] or "it said nothing"
        if not output.succeeded:
            raise RepairError(f"kubeadm failed, and nothing was changed: {said}")
        return said


def _defect(old: bytes, new: Pair, lifetime: int) -> str | None:
    for field, before, after in zip(Profile._fields, Profile.of(old), Profile.of(new.certificate)):
        if before != after:
            values = "" if field in ("usages", "issuer") else f" from {before} to {after}"
            return f"it changed the {field.replace('_', ' ')}{values}"
    was, now = summary_of(old), summary_of(new.certificate)
    if now["key_sha256"] != keys.key_sha256(new.key):
        return "the new key does not fit the certificate"
    days = (now["not_after"] - time.time()) / 86400
    if abs(now["not_after"] - time.time() - lifetime) > _LIFETIME_TOLERANCE:
        return f"it gave it {days:.0f} days instead of {lifetime / 86400:.0f}"
    if now["not_after"] < was["not_after"] - _LIFETIME_TOLERANCE:
        return f"the new one would end in {days:.0f} days, before the old one"
    return None
