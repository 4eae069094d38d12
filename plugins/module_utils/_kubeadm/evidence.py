# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The types of the evidence about a kubeadm control plane. The controller's control_plane.py explains the fields."""

from __future__ import annotations

from typing import TypedDict

from .._node.evidence import CertificateEvidence, KeyEvidence, PairEvidence


class LeafEvidence(TypedDict):
    name: str
    path: str
    authority: str
    component: str | None
    pair: PairEvidence
    modified: float


class ComponentEvidence(TypedDict):
    name: str
    started: float | None
    served: str | None
    is_refused: bool


class PlaneEvidence(TypedDict):
    leaves: list[LeafEvidence]
    authorities: dict[str, CertificateEvidence]
    components: list[ComponentEvidence]
    unfinished: str | None
    was_working: bool
    signs: bool
    restarts_kubelet: bool


class SurveyEvidence(TypedDict, total=False):
    """What only renew_authority finds out. With a `failure`, or a problem of the API server's manifest, that is all."""

    # This is why the survey could not be run.
    failure: str
    # These name the manifests that cannot be read, or are missed.
    problems: list[str]
    kubeadm_problem: str
    takes_lifetime: bool
    has_crictl: bool
    # By the name of a CA.
    keys: dict[str, KeyEvidence]
    is_ready: bool
    # The components whose containers keep exiting.
    crash_looping: list[str]
    # An external etcd has none of these three.
    has_quorum: bool
    members: list[str]
    quorum_risk: str | None
    # By the name of a kubeconfig, the files that embed its pair, and the manifests of other static pods that use it.
    copies: dict[str, list[str]]
    other_pods: dict[str, list[str]]
    server: str | None
    # These are the fingerprints of the certificates that a renewal has made within the last day.
    just_signed: list[str]
