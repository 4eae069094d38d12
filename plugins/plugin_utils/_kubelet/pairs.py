# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubelet's certificates and keys, and how Go judges a certificate."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from ...module_utils._kubelet.evidence import StoreEvidence
from ...module_utils._node.evidence import PairEvidence
from .._model.evidence import CertificateFile, KeyFile
from .._model.pki import Certificate, address_key, is_ip_address

Purpose = Literal["clientAuth", "serverAuth"]

_PURPOSES = {"serverAuth": "1.3.6.1.5.5.7.3.1", "clientAuth": "1.3.6.1.5.5.7.3.2"}
_ANY_PURPOSE = "2.5.29.37.0"


@dataclass(frozen=True)
class Pair:
    cert_file: CertificateFile
    key: KeyFile

    @classmethod
    def load(cls, raw: PairEvidence) -> Pair:
        return cls(CertificateFile.load(raw["cert"]), KeyFile.load(raw["key"]))

    @property
    def cert(self) -> Certificate | None:
        return self.cert_file.first

    @property
    def exists(self) -> bool:
        return {self.cert_file.state, self.key.state} != {"missing"}

    @property
    def problem(self) -> str | None:
        """Why the kubelet could not load the pair."""
        if self.cert_file.problem or self.key.problem:
            return self.cert_file.problem or self.key.problem
        if self.key.sha256 and not self.key.fits(self.cert):
            return f"{self.key.path} is not the key of {self.cert_file.path}"
        return None


@dataclass(frozen=True)
class Store:
    """A kubelet-*-current.pem, and the dated files beside it."""

    link: str
    # The form is link, dangling, file or missing.
    form: str
    current: Pair
    spares: tuple[Pair, ...]

    @classmethod
    def load(cls, raw: StoreEvidence) -> Store:
        spares = tuple(map(Pair.load, raw["spares"]))
        return cls(raw["link"], raw["form"], Pair.load(raw["current"]), spares)

    @property
    def leads_nowhere(self) -> bool:
        return self.form in ("dangling", "missing")


def is_made_by_kubelet(cert: Certificate) -> bool:
    """A kubelet names the certificate that it signs itself HOST@SECONDS."""
    return bool(re.fullmatch(r".+@\d+", cert.name or ""))


def has_alt_name(cert: Certificate, host: str) -> bool:
    """Unlike OpenSSL, Go never falls back on the common name."""
    if is_ip_address(host):
        return any(name.startswith("IP:") and address_key(name[3:]) == address_key(host) for name in cert.alt_names)
    return any(name.startswith("DNS:") for name in cert.alt_names) and cert.serves(host)


def may_be_used_for(cert: Certificate, purpose: Purpose) -> bool:
    """Unlike OpenSSL, Go also takes the usage that stands for any."""
    return cert.permits(_PURPOSES[purpose], _ANY_PURPOSE)
