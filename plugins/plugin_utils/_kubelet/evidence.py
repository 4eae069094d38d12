# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A kubelet's files, its API server's answer and its cluster's records, side by side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from ...module_utils._kubelet.evidence import KubeconfigEvidence, KubeletEvidence
from ...module_utils._kubernetes.items import NODE_PREFIX
from .._model.certificate_rules import ends_soon
from .._model.evidence import CertificateFile, File, Handshake, Offset, ValidityPeriod, delegates_time
from .._model.pki import Certificate, is_ip_address, load_certificates
from .cluster import Cluster, Records, chain_of
from .control_plane import ControlPlane
from .pairs import Pair, Store, is_made_by_kubelet, may_be_used_for
from .settings import KubeletPolicy
from .status import NodeObject, Process, StagedGoal, node_name
from .vouching import BACKDATING, OutsideEvidence, inventory_addresses

KINDS = ("client", "serving")


def _certificates_in(file: CertificateFile | None) -> tuple[Certificate, ...]:
    return file.certificates if file else ()


class KubeletNode:
    """The evidence of a probe that found the kubelet's configuration ok."""

    def __init__(
        self,
        raw: KubeletEvidence,
        policy: KubeletPolicy,
        delegate_cluster: Cluster | None,
        *,
        controller_time: float,
    ) -> None:
        self.name = node_name(raw, policy)
        self.policy = policy
        # The delegate may have reached another cluster than the node's. `cluster` is checked.
        self.delegate_cluster = delegate_cluster
        self.user = NODE_PREFIX + self.name
        self.process = Process(**raw["process"])
        self.node_object = NodeObject(**raw["node"]) if raw["node"] else None
        self.login_problem = raw["login_problem"]
        self.was_asked = raw["was_asked"]
        self.is_server_local = raw["is_server_local"]
        self.client_ca_nearby = raw["client_ca_nearby"]
        self.client_ca_is_shared = raw["client_ca_is_shared"]
        # This says why the kubelet could not store a certificate in its folder.
        self.cannot_write = raw["cannot_write"]
        self.self_signed = Pair.load(raw["self_signed"])
        # The kubelet presents this on its own port: one certificate, or none. It is None without an answer.
        self.served = None if raw["served"] is None else load_certificates(raw["served"])
        self.control_plane = tuple(map(CertificateFile.load, raw["control_plane"]))
        # Only a control plane that kubeadm made has the first, and only under renew_authority the second.
        self.kubeadm = ControlPlane.load(plane) if (plane := raw.get("kubeadm")) else None
        self.survey = raw.get("survey")
        self.config = raw["config"]
        self.kubeconfig = raw["kubeconfig"]
        self.bootstrap = raw["bootstrap"]
        self.quarantine = raw["quarantine"]
        self.staged_goals = [StagedGoal.load(each) for each in self.quarantine["goals"]]
        self.answer = raw["answer"]
        self.bootstrap_answer = raw["bootstrap_answer"]
        self.bundle_file = CertificateFile.load(raw["bundle"]) if raw["bundle"] else None
        self.client_ca_file = CertificateFile.load(raw["client_ca"]) if raw["client_ca"] else None
        self.bundle = _certificates_in(self.bundle_file)
        self.client_ca = _certificates_in(self.client_ca_file)
        self.stores = {"client": Store.load(raw["client"]), "serving": Store.load(raw["serving"])}
        # The kubeconfig embeds this pair, or names it instead of the link.
        self.own_client = Pair.load(raw["own_client"]) if raw["own_client"] else None
        # tlsCertFile and tlsPrivateKeyFile name this pair.
        self.own_serving = Pair.load(raw["own_serving"]) if raw["own_serving"] else None
        if self.serves_self_signed and self.self_signed.cert and not is_made_by_kubelet(self.self_signed.cert):
            # Some installers put a certificate that clients verify in the self-signed one's place.
            self.own_serving = self.self_signed
        self.handshake = Handshake.load(raw["handshake"]) if raw["handshake"] else None
        self.leaf = self.handshake.leaf if self.handshake else None
        self.links = self.handshake.certificates[1:] if self.handshake else ()
        reading = self.answer["time"] if self.answer else None
        self.offset = Offset.from_date_header(reading)
        self._requests_read_by_node = raw["requests"]
        # The time is the API server's where it is known, and else the controller's.
        self.now: float = reading["date"] + 1 if reading else controller_time
        if self.cluster:
            self.now = delegates_time(self.cluster.answer, controller_time) or self.now

    @property
    def kubeconfig_in_effect(self) -> KubeconfigEvidence | None:
        """The kubeconfig that says where the cluster is."""
        for kubeconfig in (self.kubeconfig, self.bootstrap):
            if kubeconfig and kubeconfig["state"] == "present":
                return kubeconfig
        return None

    @property
    def is_down(self) -> bool:
        if self.process.state != "unseen":
            return self.process.state == "stopped"
        # Only the Lease tells whether a kubelet without a visible process runs.
        lease_was_read = self.node_object is not None and self.node_object.status in (200, 404)
        return lease_was_read and not self.process.reports

    @property
    def works(self) -> bool:
        return self.process.reports and not self.is_down

    @property
    def is_shown_to_fail(self) -> bool:
        """Without the Node's status, a kubelet whose login the server accepts may well be working."""
        if self.works:
            return False
        if self.is_down or self.has_other_ca or not self.handshake or self.handshake.client_certificate != "accepted":
            return True
        if self.bundle_file and not self.bundle:
            return True
        if self.node_object is None:
            return self.process.last_refusal is not None
        return self.node_object.status in (200, 401, 403, 404)

    @property
    def starts_own_server(self) -> bool:
        """Whether the API server is out of reach only because this kubelet cannot start.

        That happens where the server, or a proxy in front of it, is one of its own static pods.
        """
        if not self.handshake or self.handshake.proxy:
            return False
        if self.handshake.stage != "connect" or not self.is_down:
            return False
        server_is_here = self.is_server_local or self.config["control_plane"]
        if not (server_is_here and self.config["has_static_pods"]):
            return False
        if "client" not in self.kinds:
            return False
        if self.own_client and not self.is_good(self.own_client):
            return True
        return not self.is_good(self.pair("client"))

    @property
    def ip_addresses(self) -> list[str]:
        if not self.node_object:
            return []
        return [address for address in self.node_object.addresses if is_ip_address(address)]

    @property
    def has_no_address(self) -> bool:
        """Whether the Node lists nothing for which the kubelet would ask for a serving certificate."""
        if not self.node_object or self.node_object.status != 200:
            return False
        if self.config["asks_without_ip"] or self.node_object.predates_ip_rule:
            return not self.node_object.addresses
        return not self.ip_addresses

    @property
    def serves_self_signed(self) -> bool:
        """Without the kubelet's flags, a kubelet.crt may be left over from before tlsCertFile was set."""
        has_known_flags = self.config["source"] not in ("layout", "options")
        return has_known_flags and not self.own_serving and "serving" not in self.kinds

    @property
    def pair_served_by_address(self) -> Pair | None:
        """A client that dials an IP address gets tlsCertFile, even where the store holds a pair."""
        if self.own_serving:
            return self.own_serving
        if "serving" in self.kinds:
            return self.stores["serving"].current
        return self.self_signed if self.serves_self_signed else None

    @property
    def serves_own_file(self) -> bool:
        """Whether the kubelet serves with tlsCertFile."""
        if not self.own_serving:
            return False
        if "serving" not in self.kinds:
            return True
        # With serverTLSBootstrap too, it does so only until its store holds a pair.
        files_exist = "missing" not in (self.own_serving.cert_file.state, self.own_serving.key.state)
        return files_exist and self.stores["serving"].leads_nowhere

    @property
    def _own_file_suffices(self) -> bool:
        if not self.serves_own_file:
            return False
        pair = self.pair("serving")
        if not pair.cert or not self.is_good(pair):
            return False
        return not ends_soon(pair.cert.not_before, pair.cert.not_after, self.now, self.policy.warn_within)

    @property
    def awaited_kinds(self) -> list[str]:
        """The kinds of request that the node needs an answer to.

        A good tlsCertFile needs no successor, and approving a serving request would displace it.
        """
        return [kind for kind in self.kinds if kind == "client" or not self._own_file_suffices]

    @cached_property
    def known(self) -> OutsideEvidence:
        # A certificate that the cluster has issued since a denial shows that somebody overruled it.
        overruled_until: dict[str, float] = {}
        for kind in self.kinds:
            cert = self.pair(kind).cert
            if cert and cert.name == self.user and chain_of(cert, self.signers):
                overruled_until[kind] = cert.not_before + BACKDATING
        others: Mapping[str, Sequence[str]] = {}
        if self.cluster:
            others = self.cluster.answer.get("inventory") or {}
        addresses = inventory_addresses(self.policy, self.name)
        known = OutsideEvidence(addresses, self.good_certificates, others, overruled_until)
        if self.name in self.policy.reenrol_revoked:
            return known.overruling_denials()
        return known

    @property
    def signers(self) -> tuple[Certificate, ...]:
        """The CAs that the operator, and not the node, knows to be the cluster's."""
        if not self.cluster:
            return ()
        return (*self.cluster.trusted, *self.cluster.serving_bundle)

    @property
    def manages_itself(self) -> bool:
        """k3s and RKE2 get their certificates through their own protocol, whenever they start."""
        return self.config["distribution"] in ("k3s", "rke2")

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        """The kinds of certificate that this kubelet gets from the cluster."""
        kinds = []
        if self.kubeconfig["login"] not in ("token", "exec"):
            kinds.append("client")
        if self.config["requests_serving"]:
            kinds.append("serving")
        return tuple(kinds)

    def uses_store(self, kind: str) -> bool:
        if kind == "serving":
            return not self.serves_own_file
        if not self.own_client:
            return True
        # A kubelet that rotates prefers its store to its kubeconfig's pair, unless it is empty.
        return self.config["rotates_client"] and self.stores[kind].form != "missing"

    def pair(self, kind: str) -> Pair:
        """Return the pair that the kubelet would load, whether or not it is good."""
        own = self.own_serving if kind == "serving" else self.own_client
        if own and not self.uses_store(kind):
            return own
        return self.stores[kind].current

    @property
    def files(self) -> list[File]:
        pairs = [self.pair(kind) for kind in self.kinds]
        if self.own_client:
            pairs.append(self.own_client)
        if self.own_serving:
            pairs.append(self.own_serving)
        # A certificate and its key often share a file.
        by_path: dict[str, File] = {}
        for pair in pairs:
            by_path[pair.cert_file.path] = pair.cert_file
            by_path[pair.key.path] = pair.key
        if self.bundle_file:
            by_path[self.bundle_file.path] = self.bundle_file
        return list(by_path.values())

    @cached_property
    def cluster(self) -> Cluster | None:
        """The cluster that the delegate has read, if it is this node's and not another."""
        if not self.delegate_cluster:
            return None
        candidates = [self.leaf]
        if not self.leaf:
            candidates = [self.pair("client").cert, *self.bundle, *self.client_ca]
        for cert in candidates:
            if chain_of(cert, self.delegate_cluster.trusted, self.links):
                return self.delegate_cluster
        return None

    @cached_property
    def records(self) -> Records | None:
        if self.cluster:
            return self.cluster
        if self._requests_read_by_node is None:
            return None
        return Records(self._requests_read_by_node, trusted=self.trusted, now=self.now)

    @cached_property
    def has_other_ca(self) -> bool:
        """Whether the node's bundle fails to verify the API server."""
        if not self.bundle or not self.leaf:
            return False
        return not chain_of(self.leaf, self.bundle, self.links)

    @cached_property
    def trusted(self) -> tuple[Certificate, ...]:
        """The CAs that sign this cluster's kubelets, as far as they are known."""
        own = self.bundle + self.client_ca
        if not self.cluster:
            return own
        if self.has_other_ca:
            return tuple(self.cluster.trusted)
        return (*self.cluster.trusted, *own)

    @cached_property
    def issuers(self) -> tuple[Certificate, ...]:
        """The chain above the API server, or above the node if the server is out of reach."""
        leaf = self.leaf or self.pair("client").cert
        return chain_of(leaf, self.trusted, self.links)

    def has_known_issuer(self, pair: Pair) -> bool:
        if pair == self.pair("serving") or pair in self.stores["serving"].spares:
            return self._has_serving_issuer(pair)
        # That the API server accepts a certificate counts for more than any bundle.
        if self._server_accepted(pair):
            return True
        return bool(chain_of(pair.cert, self.trusted, pair.cert_file.certificates[1:]))

    def _server_accepted(self, pair: Pair) -> bool:
        if not self.answer or not pair.cert:
            return False
        return pair == self.pair("client") and self.answer["user"] == pair.cert.name

    def _has_serving_issuer(self, pair: Pair) -> bool:
        """Serving certificates may have a CA of their own, so an unknown one may be right."""
        cert, links = pair.cert, pair.cert_file.certificates[1:]
        if self.cluster and self.cluster.serving_bundle:
            return bool(chain_of(cert, self.cluster.serving_bundle, links))
        if chain_of(cert, self.trusted, links):
            return True
        if self.has_other_ca and chain_of(cert, self.bundle, links):
            return False  # It is from the CA that has been replaced.
        return not (self.cluster and self.cluster.signs_serving_certificates)

    def is_good(self, pair: Pair) -> bool:
        cert = pair.cert
        if not cert:
            return False
        if not pair.key.fits(cert) or not cert.is_valid_at(self.now):
            return False
        if self.serves_own_file and pair == self.own_serving:
            return True  # Whoever set tlsCertFile chose its name and its CA.
        if self.works and self._server_accepted(pair):
            return True  # Some installers give all their kubelets one name.
        is_serving = pair == self.stores["serving"].current or pair in self.stores["serving"].spares
        if cert.name != self.user or not may_be_used_for(cert, "serverAuth" if is_serving else "clientAuth"):
            return False
        return self.has_known_issuer(pair) or not self.trusted

    def spare(self, kind: str) -> Pair | None:
        """Return a good pair to which a lost link can lead again."""
        store = self.stores[kind]
        if self.uses_store(kind) and store.leads_nowhere:
            for pair in store.spares:
                if self.is_good(pair):
                    return pair
        return None

    def good_pair(self, kind: str) -> Pair | None:
        """Return the kubelet's pair, or the one that a mended link or kubeconfig would give."""
        for pair in (self.pair(kind), self.stores[kind].current):
            if self.is_good(pair):
                return pair
        return self.spare(kind)

    @cached_property
    def good_certificates(self) -> dict[str, Certificate]:
        certificates = {}
        for kind in self.kinds:
            pair = self.good_pair(kind)
            if pair and pair.cert:
                certificates[kind] = pair.cert
        return certificates

    @property
    def validity_periods(self) -> list[ValidityPeriod]:
        """The spans of time within which the node's clock must lie."""
        if not self.leaf:
            return []
        periods = [ValidityPeriod.of("the API server's certificate", self.leaf)]
        for issuer in chain_of(self.leaf, self.bundle, self.links):
            periods.append(ValidityPeriod.of("the CA's certificate", issuer))
        own = self.pair("client").cert
        if own and "client" in self.kinds:
            # A kubelet checks when its own certificate ends. Only the server checks its start.
            periods.append(ValidityPeriod("its certificate", 0, own.not_after))
        return periods
