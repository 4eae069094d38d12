# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of the evidence about a kubelet, as the probe gives it and the controller reads it."""

from __future__ import annotations

from typing import TypedDict

from .._kubeadm.evidence import PlaneEvidence, SurveyEvidence
from .._kubernetes.items import Item
from .._node.evidence import CertificateEvidence, DateReading, HandshakeEvidence, PairEvidence, QuarantineEvidence


class StoreEvidence(TypedDict):
    link: str
    # It is link, dangling, file or missing.
    form: str
    current: PairEvidence
    spares: list[PairEvidence]


class ConfigEvidence(TypedDict, total=False):
    """Without a kubelet, the state is not_found, and only `searched` is given. `layouts.Setup` explains the others."""

    # It is ok, not_found, or the state of a FileProblem.
    state: str
    searched: list[str]
    problem: str | None
    distribution: str | None
    source: str
    hostname: str
    hostname_override: str | None
    is_named_from_outside: bool
    refuses_clients: bool
    asks_without_ip: bool
    rotates_client: bool
    requests_serving: bool
    control_plane: bool
    has_static_pods: bool
    misspelt: list[str]
    cert_dir: str


class KubeconfigEvidence(TypedDict, total=False):
    """Only one that is present has the last three."""

    path: str
    state: str
    problem: str | None
    # It is certificate, token, exec or none.
    login: str | None
    server_name: str
    repeats_api_path: bool
    verifies: bool


class ProcessEvidence(TypedDict):
    state: str
    reports: bool
    last_error: str | None
    last_refusal: str | None
    changed_files: list[str]
    start_problems: list[str]


class NodeStatus(TypedDict):
    name: str
    # This is the HTTP status with which the Node was read.
    status: int
    addresses: list[str]
    # The seconds since the cluster last heard from the kubelet.
    silent: float | None
    lease_seconds: int
    version: str
    is_other_machine: bool


class NodeEvidence(NodeStatus):
    user: str


class LoginAnswer(TypedDict):
    """The API server's status and time, and the user that it takes the client for."""

    status: int
    user: str | None
    time: DateReading | None


class BootstrapAnswer(LoginAnswer):
    may_ask: bool


class LoginProblem(TypedDict):
    # Whether the kubelet has this problem too, and not only the probe.
    is_kubelets: bool
    text: str


class KubeletEvidence(TypedDict, total=False):
    """Unless the configuration is ok, only `config` is given."""

    config: ConfigEvidence
    kubeconfig: KubeconfigEvidence
    bootstrap: KubeconfigEvidence | None
    bundle: CertificateEvidence | None
    client_ca: CertificateEvidence | None
    client_ca_nearby: list[str]
    client_ca_is_shared: bool
    client: StoreEvidence
    own_client: PairEvidence | None
    serving: StoreEvidence
    own_serving: PairEvidence | None
    self_signed: PairEvidence
    served: list[str] | None
    cannot_write: str | None
    quarantine: QuarantineEvidence
    process: ProcessEvidence
    is_server_local: bool
    control_plane: list[CertificateEvidence]
    kubeadm: PlaneEvidence | None
    # Only renew_authority adds this.
    survey: SurveyEvidence
    # The fields after this one are None unless the API server was asked.
    was_asked: bool
    handshake: HandshakeEvidence | None
    answer: LoginAnswer | None
    bootstrap_answer: BootstrapAnswer | None
    node: NodeEvidence | None
    login_problem: LoginProblem | None
    requests: list[Item] | None
