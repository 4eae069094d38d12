# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubelet's files, its API server's answer and its cluster's records, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...module_utils._kubernetes.items import NODE_PREFIX
from .._model.certificate_rules import ends_soon
from .._model.evidence import CertificateFile, File, Handshake, KeyFile, Offset, Window, delegates_time
from .._model.pki import Certificate, is_ip_address
from .._model.settings import Policy
from .cluster import Cluster, Records, chain_of
from .vouching import BACKDATING, Known, inventory_addresses

KINDS = ("client", "serving")


@dataclass(frozen=True)
class Pair:
    cert_file: CertificateFile
    key: KeyFile

    @classmethod
    def load(cls, raw: Mapping[str, Any]) -> Pair:
        return cls(CertificateFile.load(raw["cert"]), KeyFile.load(raw["key"]))

    @property
    def cert(self) -> Certificate | None:
        return self.cert_file.first

    @property
    def exists(self) -> bool:
        return {self.cert_file.state, self.key.state} != {"missing"}


@dataclass(frozen=True)
class Store:
    """A kubelet-*-current.pem. Its form is link, dangling, file or missing. Spares are the dated files beside it."""

    link: str
    form: str
    current: Pair
    spares: tuple[Pair, ...]

    @classmethod
    def load(cls, raw: Mapping[str, Any]) -> Store:
        return cls(raw["link"], raw["form"], Pair.load(raw["current"]), tuple(map(Pair.load, raw["spares"])))


@dataclass(frozen=True)
class Process:
    """Its state is running, stopped, or unseen. It `reports` if the cluster has heard from it within its Lease."""

    state: str
    reports: bool
    last_error: str | None
    # The last error that is about the API server.
    last_refusal: str | None


@dataclass(frozen=True)
class NodeObject:
    """The Node and its Lease, as read with the kubelet's own login. `status` is that of HTTP."""

    status: int
    user: str
    addresses: Sequence[str]
    silent: float | None
    lease_seconds: int


def node_name(raw: Mapping[str, Any], policy: Policy) -> str:
    """Its --hostname-override, else nodecert_name, else its host name."""
    override, hostname = raw["config"]["hostname_override"], raw["config"]["hostname"]
    if override or not policy.name:
        return override or hostname
    certificates = (Pair.load(pair).cert for pair in (raw["client"]["current"], raw["own_client"]) if pair)
    held = [(each.name or "").removeprefix(NODE_PREFIX) for each in certificates if each]
    # On a host with two agents, nodecert_name may hold Puppet's name too, or only that.
    agreed = [name for name in (*policy.name, hostname) if name in held]
    return agreed[0] if agreed else hostname if hostname in policy.name else policy.name[0]


class KubeletNode:
    """Built from a probe whose configuration is ok. `now` is the API server's time, or else the controller's."""

    def __init__(
        self, raw: Mapping[str, Any], policy: Policy, operator: Cluster | None, *, controller_time: float
    ) -> None:
        self.name, self.policy, self.operator = node_name(raw, policy), policy, operator
        self.user = NODE_PREFIX + self.name
        self.process = Process(**raw["process"])
        self.node_object: NodeObject | None = raw["node"] and NodeObject(**raw["node"])
        self.login_problem: Mapping[str, Any] | None = raw["login_problem"]
        self.was_asked: bool = raw["was_asked"]
        self.is_server_local: bool = raw["is_server_local"]
        self.client_ca_nearby: Sequence[str] = raw["client_ca_nearby"]
        self.self_signed = CertificateFile.load(raw["self_signed"])
        self.control_plane = tuple(map(CertificateFile.load, raw["control_plane"]))
        self.config: Mapping[str, Any] = raw["config"]
        self.kubeconfig: Mapping[str, Any] = raw["kubeconfig"]
        self.bootstrap: Mapping[str, Any] | None = raw["bootstrap"]
        self.quarantine: Mapping[str, Any] = raw["quarantine"]
        self.answer: Mapping[str, Any] | None = raw["answer"]
        self.bootstrap_answer: Mapping[str, Any] | None = raw["bootstrap_answer"]
        self.bundle_file = raw["bundle"] and CertificateFile.load(raw["bundle"])
        self.client_ca_file = raw["client_ca"] and CertificateFile.load(raw["client_ca"])
        self.bundle: tuple[Certificate, ...] = self.bundle_file.certificates if self.bundle_file else ()
        self.client_ca: tuple[Certificate, ...] = self.client_ca_file.certificates if self.client_ca_file else ()
        self.stores = {kind: Store.load(raw[kind]) for kind in KINDS}
        # What the kubeconfig embeds or names instead of the link, and what tlsCertFile names.
        self.own_client: Pair | None = raw["own_client"] and Pair.load(raw["own_client"])
        self.own_serving: Pair | None = raw["own_serving"] and Pair.load(raw["own_serving"])
        self.handshake: Handshake | None = raw["handshake"] and Handshake.load(raw["handshake"])
        self.leaf = self.handshake.leaf if self.handshake else None
        self.links = self.handshake.certificates[1:] if self.handshake else ()
        reading = self.answer["time"] if self.answer else None
        self.offset = Offset.from_date_header(reading)
        self.now: float = reading["date"] + 1 if reading else controller_time
        self._listed = raw["requests"]
        if self.cluster:
            self.now = delegates_time(self.cluster.reading, controller_time) or self.now

    @property
    def route(self) -> Mapping[str, Any] | None:
        """The kubeconfig that says where the cluster is."""
        return next((each for each in (self.kubeconfig, self.bootstrap) if each and each["state"] == "present"), None)

    @property
    def is_down(self) -> bool:
        """Of a kubelet that is out of sight, only its Lease tells."""
        if self.process.state == "unseen":
            return self.node_object is not None and self.node_object.status in (200, 404) and not self.process.reports
        return self.process.state == "stopped"

    @property
    def works(self) -> bool:
        return self.process.reports and not self.is_down

    @property
    def starts_own_server(self) -> bool:
        """Whether nothing listens because the way to the API server is a static pod of this kubelet, which is down."""
        is_refused = self.handshake is not None and self.handshake.stage == "connect" and not self.handshake.proxy
        is_own = self.config["has_static_pods"] and (self.is_server_local or self.config["control_plane"])
        if not (is_refused and is_own and self.is_down and "client" in self.kinds):
            return False
        return not all(map(self.is_good, filter(None, (self.pair("client"), self.own_client))))

    @property
    def lacks_client_ca(self) -> bool:
        """The kubelet exits at its start without the CA with which it checks its own clients."""
        return bool(self.client_ca_file) and self.client_ca_file.state in ("missing", "damaged")

    @property
    def ip_addresses(self) -> list[str]:
        return [each for each in (self.node_object.addresses if self.node_object else ()) if is_ip_address(each)]

    @property
    def has_no_address(self) -> bool:
        return self.node_object is not None and self.node_object.status == 200 and not self.ip_addresses

    @property
    def serves_own_file(self) -> bool:
        """With serverTLSBootstrap too, the kubelet serves tlsCertFile until its store holds a pair."""
        if not self.own_serving or "serving" not in self.kinds:
            return bool(self.own_serving)
        is_there = "missing" not in (self.own_serving.cert_file.state, self.own_serving.key.state)
        return is_there and self.stores["serving"].form in ("missing", "dangling")

    @property
    def is_content_with_own_file(self) -> bool:
        """While tlsCertFile serves, a waiting request takes nothing from the node. Approving it would end that."""
        cert = self.own_serving.cert if self.own_serving and self.serves_own_file else None
        if not cert or not self.is_good(self.pair("serving")):
            return False
        return not ends_soon(cert.not_before, cert.not_after, self.now, self.policy.warn_within)

    @property
    def awaited_kinds(self) -> list[str]:
        """The kinds of request whose fate matters to the node."""
        return [kind for kind in self.kinds if kind == "client" or not self.is_content_with_own_file]

    @cached_property
    def known(self) -> Known:
        # A certificate that the cluster has issued since a denial shows that somebody overruled it.
        pairs = {kind: self.pair(kind) for kind in self.kinds}
        issued = {kind: pair.cert for kind, pair in pairs.items() if pair.cert and pair.cert.name == self.user}
        settled = {kind: cert.not_before + BACKDATING for kind, cert in issued.items() if chain_of(cert, self.signers)}
        others = (self.cluster and self.cluster.answer.get("inventory")) or {}
        known = Known(inventory_addresses(self.policy, self.name), self.good_certificates, others, settled)
        return known.overruling_denials() if self.name in self.policy.reenrol_revoked else known

    @property
    def signers(self) -> tuple[Certificate, ...]:
        """The CAs that the operator, and not the node, knows to be the cluster's."""
        return (*self.cluster.trusted, *self.cluster.serving_bundle) if self.cluster else ()

    @property
    def manages_itself(self) -> bool:
        """These get their certificates through a protocol of their own, whenever they start."""
        return self.config["distribution"] in ("k3s", "rke2")

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """The certificates that this kubelet gets from the cluster."""
        needed = self.kubeconfig["login"] not in ("token", "exec"), self.config["requests_serving"]
        return tuple(kind for kind, is_needed in zip(KINDS, needed, strict=True) if is_needed)

    def uses_store(self, kind: str) -> bool:
        """A kubelet that rotates prefers its store to its kubeconfig's pair, once there is anything in it."""
        rotated = self.config["rotates_client"] and self.stores[kind].form != "missing"
        return not self.serves_own_file if kind == "serving" else not self.own_client or rotated

    def pair(self, kind: str) -> Pair:
        own = self.own_serving if kind == "serving" else self.own_client
        return own if own and not self.uses_store(kind) else self.stores[kind].current

    @property
    def files(self) -> list[File]:
        pairs = [*map(self.pair, self.kinds), self.own_client, None if "serving" in self.kinds else self.own_serving]
        files = [file for pair in pairs if pair for file in (pair.cert_file, pair.key)]
        return list({file.path: file for file in (*files, self.bundle_file) if file}.values())

    @cached_property
    def cluster(self) -> Cluster | None:
        """The delegate's reading, if it is of this node's cluster and not of another."""
        if not self.operator:
            return None
        signs = [self.leaf] if self.leaf else [self.pair("client").cert, *self.bundle, *self.client_ca]
        return self.operator if any(chain_of(each, self.operator.trusted, self.links) for each in signs) else None

    @cached_property
    def records(self) -> Records | None:
        if self.cluster or self._listed is None:
            return self.cluster
        return Records(self._listed, trusted=self.trusted, now=self.now)

    @cached_property
    def has_other_ca(self) -> bool:
        return bool(self.bundle and self.leaf and not chain_of(self.leaf, self.bundle, self.links))

    @cached_property
    def trusted(self) -> tuple[Certificate, ...]:
        """The best knowledge of the CAs that sign this cluster's kubelets."""
        own = self.bundle + self.client_ca
        if not self.cluster:
            return own
        return (*self.cluster.trusted, *(() if self.has_other_ca else own))

    @cached_property
    def issuers(self) -> tuple[Certificate, ...]:
        """The chain above the API server, or with that out of reach, above the node."""
        leaf = self.leaf or self.pair("client").cert
        return chain_of(leaf, self.trusted, self.links)

    def has_known_issuer(self, pair: Pair) -> bool:
        if pair == self.pair("serving") or pair in self.stores["serving"].spares:
            return self._has_serving_issuer(pair)
        # The API server's own word beats any bundle.
        accepted = pair == self.pair("client") and self.answer and pair.cert and self.answer["user"] == pair.cert.name
        return bool(accepted or chain_of(pair.cert, self.trusted, pair.cert_file.certificates[1:]))

    def _has_serving_issuer(self, pair: Pair) -> bool:
        """Serving certificates may have a CA of their own, so an unknown one is wrong only on evidence."""
        cert, links = pair.cert, pair.cert_file.certificates[1:]
        if self.cluster and self.cluster.serving_bundle:
            return bool(chain_of(cert, self.cluster.serving_bundle, links))
        if chain_of(cert, self.trusted, links):
            return True
        is_of_replaced_ca = self.has_other_ca and chain_of(cert, self.bundle, links)
        return not (is_of_replaced_ca or (self.cluster and self.cluster.signs_serving_certificates))

    def is_good(self, pair: Pair) -> bool:
        cert = pair.cert
        if self.serves_own_file and pair == self.own_serving:
            return bool(cert and pair.key.fits(cert) and cert.is_valid_at(self.now))
        fits = cert and cert.name == self.user and pair.key.fits(cert) and cert.is_valid_at(self.now)
        return bool(fits) and (self.has_known_issuer(pair) or not self.trusted)

    def spare(self, kind: str) -> Pair | None:
        """A good pair to which a lost link can lead again."""
        store = self.stores[kind]
        lost = self.uses_store(kind) and store.form in ("dangling", "missing")
        return next(filter(self.is_good, store.spares), None) if lost else None

    def good_pair(self, kind: str) -> Pair | None:
        """The pair that the kubelet runs with, or would if its link and kubeconfig led there."""
        candidates = (self.pair(kind), self.stores[kind].current)
        return next(filter(self.is_good, candidates), None) or self.spare(kind)

    @cached_property
    def good_certificates(self) -> dict[str, Certificate]:
        return {kind: pair.cert for kind in self.kinds if (pair := self.good_pair(kind)) and pair.cert}

    @property
    def windows(self) -> list[Window]:
        if not self.leaf:
            return []
        own = self.pair("client").cert if "client" in self.kinds else None
        return [
            Window.of("the API server's certificate", self.leaf),
            *(Window.of("the CA's certificate", issuer) for issuer in chain_of(self.leaf, self.bundle, self.links)),
            # Whether its own has begun, a kubelet leaves to the server.
            *([Window("its certificate", 0, own.not_after)] if own else []),
        ]
