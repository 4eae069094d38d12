# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The evidence about a control plane that kubeadm made: its certificates, its CAs and its processes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._kubeadm.evidence import ComponentEvidence, PlaneEvidence
from .._model.evidence import CertificateFile
from .._model.pki import DAY, Certificate, load_certificates
from .cluster import chain_of
from .pairs import Pair

ETCD, API_SERVER = "etcd", "kube-apiserver"
YEAR = 365 * DAY
# kubeadm dates a certificate back by this much, or else to the start of its CA.
BACKDATING = 300
# kubeadm has made and written a certificate within this time.
_SIGNING_SECONDS = 120


@dataclass(frozen=True)
class Leaf:
    """One of the certificates that kubeadm renews, under kubeadm's name for it."""

    name: str
    path: str
    authority: str
    component: str | None
    pair: Pair
    modified: float
    ca_file: CertificateFile

    @property
    def cert(self) -> Certificate | None:
        return self.pair.cert

    @property
    def is_from_its_ca(self) -> bool:
        return bool(chain_of(self.cert, self.ca_file.certificates))

    @property
    def _begins_with_its_ca(self) -> bool:
        return bool(self.cert and self.ca_file.first and self.cert.not_before == self.ca_file.first.not_before)

    @property
    def lifetime(self) -> int:
        """The life that it was given. Where that cannot be told, or is under a day, it is kubeadm's default."""
        if not self.cert:
            return YEAR
        start, end = self.cert.not_before, self.cert.not_after
        if not self._begins_with_its_ca:
            hours = round((end - start - BACKDATING) / 3600)
            return hours * 3600 if hours >= 24 else YEAR
        for issued in (self.modified, start + BACKDATING, start):
            days = round((end - issued) / DAY)
            if days >= 1 and abs(end - issued - days * DAY) < _SIGNING_SECONDS:
                return days * DAY
        return YEAR

    def was_issued_after(self, moment: float) -> bool:
        """A file that was only edited or restored has a later time too, so the certificate's own date counts."""
        if not self.cert or self.modified <= moment:
            return False
        return self._begins_with_its_ca or self.cert.not_before + BACKDATING + _SIGNING_SECONDS > moment


@dataclass(frozen=True)
class Component:
    name: str
    # This is None if it does not run.
    started: float | None
    # etcd and the API server may present this certificate, which is not the one in their file.
    served: Certificate | None
    # Whether the API server refuses the login with which the controller manager or the scheduler runs.
    is_refused: bool

    @classmethod
    def load(cls, raw: ComponentEvidence) -> Component:
        served = load_certificates([raw["served"]])[0] if raw["served"] else None
        return cls(raw["name"], raw["started"], served, raw["is_refused"])


@dataclass(frozen=True)
class ControlPlane:
    leaves: Sequence[Leaf]
    authorities: Mapping[str, CertificateFile]
    # Each needs those before it.
    components: Mapping[str, Component]
    # This is the folder of a renewal that was cut short.
    unfinished: str | None
    # Whether the node worked when that renewal began.
    was_working: bool
    # Whether that renewal set out to replace the certificates, and to restart the kubelet.
    signs: bool
    restarts_kubelet: bool

    @classmethod
    def load(cls, raw: PlaneEvidence) -> ControlPlane:
        authorities = {name: CertificateFile.load(file) for name, file in raw["authorities"].items()}
        leaves = [
            Leaf(
                leaf["name"],
                leaf["path"],
                leaf["authority"],
                leaf["component"],
                Pair.load(leaf["pair"]),
                leaf["modified"],
                authorities[leaf["authority"]],
            )
            for leaf in raw["leaves"]
        ]
        components = {each["name"]: Component.load(each) for each in raw["components"]}
        return cls(
            leaves,
            authorities,
            components,
            raw["unfinished"],
            raw["was_working"],
            raw["signs"],
            raw["restarts_kubelet"],
        )

    def renewed_under(self, component: Component) -> list[Leaf]:
        """Return the certificates that a component has got since its process started."""
        own = [leaf for leaf in self.leaves if leaf.component == component.name]
        return [leaf for leaf in own if component.started and leaf.was_issued_after(component.started)]

    @property
    def stale(self) -> list[Component]:
        """Those that run with an old certificate. etcd and the API server usually load a new one by themselves."""
        return [
            each
            for each in self.components.values()
            if each.served or (each.name not in (ETCD, API_SERVER) and (each.is_refused or self.renewed_under(each)))
        ]
