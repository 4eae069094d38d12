# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Renew the certificates of a kubeadm control plane node, and restart what runs with the old ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ....module_utils._kubeadm.evidence import SurveyEvidence
from ..._model.certificate_rules import ends_soon
from ..._model.evidence import CertificateFile
from ..._model.findings import Finding
from ..._model.goals import RENEW_AUTHORITY
from ..._model.pki import DAY, Certificate, iso
from ..._model.steps import Hold, Plan
from ..case import Case
from ..catalogue import found
from ..changes import Changes, changes_for, would_start_after
from ..control_plane import API_SERVER, BACKDATING, ETCD, ControlPlane, Leaf
from ..control_plane_rules import KIND
from ..kubeadm_steps import Renewal
from .enrol import needs_new_key

GOAL = RENEW_AUTHORITY
# Whatever nodecert_warn_within says, a certificate is due this long before its end.
_ALWAYS_DUE_WITHIN = 30 * DAY


def applies(case: Case) -> bool:
    renewal = _renewal(case)
    return renewal is not None and bool(renewal.components or _due_from_other_cas(case, renewal))


def plan(case: Case) -> Plan:
    renewal = _renewal(case)
    if not renewal or _is_blocked(case, renewal):
        return Plan(GOAL)
    foreign = [_signed_elsewhere(leaf) for leaf in _due_from_other_cas(case, renewal)]
    if not renewal.components:
        return Plan(GOAL, holds=foreign)
    return Plan(
        GOAL,
        steps=renewal.steps(),
        holds=list(_holds(case, renewal)),
        resumes=bool(renewal.plane.unfinished),
        afterwards=[*_delegates_copy(case, renewal), *_other_pods(renewal)],
        held_afterwards=foreign,
    )


def _renewal(case: Case) -> Renewal | None:
    node = case.node
    plane, survey = node.kubeadm, node.survey
    if not plane or not survey or "keys" not in survey:
        return None  # A finding says why the survey has stopped short.
    # They are renewed together, so that they go on ending together. A cut swap may have left a pair apart.
    own = [leaf for leaf in plane.leaves if leaf.is_from_its_ca or not leaf.cert or not leaf.ca_file.first]
    is_due = any(_is_due(case, survey, leaf) or (plane.unfinished and leaf.pair.problem) for leaf in own)
    if plane.unfinished and plane.signs:
        is_due |= any(leaf.cert and leaf.cert.fingerprint not in survey["just_signed"] for leaf in own)
    renewal = Renewal(node, plane, survey, own if is_due else [], [], _kubelet_changes(case, plane))
    is_locked_out = renewal.kubelet.restart and renewal.is_down
    components = list(plane.components) if is_due or plane.unfinished or is_locked_out else _renewed_manually(plane)
    if _must_end_back_off(case, plane, survey, components):
        renewal = replace(renewal, kubelet=replace(renewal.kubelet, restart=True))
    return replace(renewal, components=components)


def _must_end_back_off(case: Case, plane: ControlPlane, survey: SurveyEvidence, components: Sequence[str]) -> bool:
    """A kubelet waits up to five minutes before it starts a container that keeps exiting, unless it is restarted.

    One that might not come back is left to wait.
    """
    process = case.node.process
    if (
        case.node.is_down
        or process.changed_files
        or process.start_problems
        or case.policy.control_plane_restart_command
    ):
        return False
    stopped = [name for name in components if plane.components[name].started is None]
    # A renewal that was cut short may just have stopped one, which the kubelet is about to start.
    return any(not plane.unfinished or name in survey["crash_looping"] for name in stopped)


def _is_due(case: Case, survey: SurveyEvidence, leaf: Leaf) -> bool:
    cert, now = leaf.cert, case.node.now
    is_named = "control_plane" in case.policy.renew_authority
    if not cert:
        return is_named
    if cert.fingerprint in survey["just_signed"]:
        return cert.not_after < now
    return is_named or _is_near_its_end(case, cert)


def _is_near_its_end(case: Case, cert: Certificate) -> bool:
    now = case.node.now
    return cert.not_after - now < _ALWAYS_DUE_WITHIN or ends_soon(
        cert.not_before, cert.not_after, now, case.policy.warn_within
    )


def _due_from_other_cas(case: Case, renewal: Renewal) -> list[Leaf]:
    foreign = [leaf for leaf in renewal.plane.leaves if leaf.ca_file.first and not leaf.is_from_its_ca]
    return [leaf for leaf in foreign if leaf.cert and _is_near_its_end(case, leaf.cert)]


def _renewed_manually(plane: ControlPlane) -> list[str]:
    """The API server goes along, since the certificate with which it calls itself is made only when it starts."""
    names = {component.name for component in plane.stale}
    if names and plane.renewed_under(plane.components[API_SERVER]):
        names.add(API_SERVER)
    return [name for name in plane.components if name in names]


def _kubelet_changes(case: Case, plane: ControlPlane) -> Changes:
    """Only what keeps the kubelet from running its pods is cured here. The rest is for the repair playbook."""
    needed = changes_for(case, new_key=needs_new_key(case))
    changes = Changes(
        new_key=needed.new_key,
        relink={kind: path for kind, path in needed.relink.items() if kind == "client"},
        point_kubeconfig=needed.point_kubeconfig,
    )
    if case.node.works or not (changes.touches_files or plane.restarts_kubelet):
        return Changes()
    return replace(changes, restart=True)


def _is_blocked(case: Case, renewal: Renewal) -> bool:
    """Each of these has a finding, which says what to do."""
    node = case.node
    for finding in case.findings:
        is_cured = finding.code == "cert_key_mismatch" and renewal.plane.unfinished
        if finding.evidence.get("kind") == KIND and finding.evidence.get("blocks_renewal") and not is_cured:
            return True
    if any(not ca.first or not ca.first.is_valid_at(node.now) for ca in _signing_cas(renewal).values()):
        return True
    if renewal.kubelet.restart:
        return not would_start_after(node, renewal.kubelet)
    return node.process.state == "stopped" and not case.policy.control_plane_restart_command


def _signing_cas(renewal: Renewal) -> dict[str, CertificateFile]:
    names = {leaf.authority for leaf in renewal.leaves} | ({"ca"} if renewal.kubelet.new_key else set())
    return {name: renewal.plane.authorities[name] for name in sorted(names)}


def _holds(case: Case, renewal: Renewal) -> Iterator[Hold]:
    survey, signing_cas = renewal.survey, _signing_cas(renewal)
    for name, ca in signing_cas.items():
        key = survey["keys"][name]
        if key["state"] == "missing":
            paths = [leaf.path for leaf in renewal.leaves if leaf.authority == name] or ["the kubelet's certificate"]
            yield Hold(
                "ca_key_missing",
                f"{key['problem']}, so {ca.path} is an external CA. Its owner must sign {', '.join(paths)} "
                "anew: `kubeadm certs generate-csr` makes the requests. Install the answers, and run this playbook "
                "again, which restarts the components.",
            )
    risk = survey.get("quorum_risk")
    if ETCD in renewal.components and risk and not renewal.spares_etcd:
        yield Hold("quorum_at_risk", risk)
    may_report = case.node.works or renewal.is_down or renewal.kubelet.restart or renewal.plane.unfinished
    if renewal.changes_manifests and not may_report:
        yield Hold(
            "rehearsal_failed",
            "There is no crictl on this node, and the kubelet may replace no pod for a changed manifest, since it "
            "does not report to its API server. Install crictl, or set nodecert_control_plane_restart_command.",
        )
    offset = case.controller_offset
    if signing_cas and offset and offset.at_least > BACKDATING:
        yield Hold(
            "fix_clock_first",
            f"The node's clock is {offset.seconds:+.0f} s from the controller's, and kubeadm dates certificates by it. "
            "Correct the clock that is wrong.",
        )


def _signed_elsewhere(leaf: Leaf) -> Hold:
    issuer = leaf.cert.issuer if leaf.cert else "another CA"
    message = f"{leaf.path} is from {issuer}, not from {leaf.ca_file.path}, so kubeadm cannot renew it."
    return Hold("ca_key_missing", f"{message} Have its issuer sign it anew.")


def _other_pods(renewal: Renewal) -> Iterator[Finding]:
    """kube-vip is one. How such a pod may be restarted, only its owner knows."""
    for leaf in renewal.leaves:
        manifests = renewal.survey["other_pods"].get(leaf.name)
        if leaf.cert and manifests:
            message = (
                f"The static pod of {', '.join(manifests)} uses {leaf.path}, and was not restarted. "
                f"The old certificate is valid until {iso(leaf.cert.not_after)}."
            )
            advice = "Restart it on one node at a time, such as with `crictl stop`."
            yield replace(found("serves_old_cert", message, severity="warning", advice=advice), agent="kubelet")


def _delegates_copy(case: Case, renewal: Renewal) -> Iterator[Finding]:
    policy = case.policy
    for leaf in renewal.leaves:
        if not leaf.cert or leaf.cert.fingerprint != case.delegates_login:
            continue
        followed = (None, leaf.path, *renewal.copies.get(leaf.name, ()))
        if policy.delegate == policy.host and policy.kubeconfig in followed:
            continue
        name = f"The kubeconfig {policy.kubeconfig}" if policy.kubeconfig else "The default kubeconfig"
        verb = "ended" if leaf.cert.not_after < case.node.now else "ends"
        message = (
            f"{name} on {policy.delegate} is a copy of the old {leaf.path}, which {verb} on {iso(leaf.cert.not_after)}."
        )
        advice = f"Replace it with the new {leaf.path} of {policy.host}. The repair playbook needs one that works."
        yield replace(found("control_plane_cert_expiring", message, advice=advice), agent="kubelet")
