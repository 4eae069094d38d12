# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The findings and holds that only the kubelet has."""

from __future__ import annotations

from .._model.catalogue import REENROL, Kind
from .._model.findings import Catalogue
from .._model.hold_catalogue import HoldKind

# fmt: off
KUBELET_KINDS = (
    Kind("cert_link_broken", "error", "The kubelet's certificate link is broken",
         "A kubelet-*-current.pem dangles, or is a regular file that the kubelet cannot rotate.",
         "Run the repair playbook, which links a valid pair or else re-enrols the node.",
         before="cert_wrong_name"),
    Kind("kubeconfig_stale", "error", "The kubeconfig embeds a dead certificate",
         "A good certificate lies in the kubelet's folder, but the kubeconfig does not use it.",
         "Run the repair playbook, which points the kubeconfig there.",
         before="cert_wrong_name"),
    Kind("node_has_no_address", "error", "The Node lists no address",
         "A kubelet whose Node has no IP address never asks for a serving certificate.",
         "Make the cloud controller manager initialise the Node, or set --node-ip. "
         "A restart would not help.",
         before="csr_pending"),
    Kind("bootstrap_missing", "error", "The kubelet cannot ask for a certificate",
         "It needs a new one, and has no bootstrap "
         "credential with which a request could ever come.",
         REENROL,
         before="csr_pending"),
    Kind("csr_unknown_address", "error", "A request names an address that nothing vouches for",
         "Neither the node's current certificate, nor its "
         "Machine, nor the inventory lists the address.",
         "If it is the node's, wait for the Machine or add it to nodecert_addresses. "
         "If the node has lost it, restart the kubelet. Then run approve_csrs.",
         before="not_enrolled"),
    Kind("csr_refused", "warning", "A request breaks a rule",
         "Its requester, subject, usages, signer or kind of alt name is not a kubelet's.",
         "Leave it pending, and find out who made it.",
         before="not_enrolled"),
    Kind("csr_denied", "error", "The node's request was denied",
         "A kubelet asks again within seconds of a denial.",
         "Find out who denied it, and why. "
         "To overrule that, put the node's name in nodecert_reenrol_revoked.",
         before="not_enrolled"),
    Kind("csr_not_issued", "error", "An approved request was not issued",
         "The signer failed it, or never ran.",
         "Look at the log of kube-controller-manager.",
         before="not_enrolled"),
    Kind("control_plane_cert_expired", "error", "A control plane certificate has expired",
         "It lies under kubeadm's pki folder, or in one of its kubeconfigs.",
         "Run the renew_authority playbook on the control plane nodes.",
         before="serves_old_cert"),
    Kind("kubelet_down", "error", "The kubelet does not run",
         "It should run, and is stopped or keeps exiting.",
         "Read its log with `journalctl -u kubelet`. "
         "A repair helps only if a certificate is the cause.",
         before="agent_refuses"),
    Kind("rotation_off", "warning", "Nothing renews the kubelet's certificate",
         "Its client certificate will end, and rotation is off.",
         "Set rotateCertificates: true and restart the "
         "kubelet, or repair with nodecert_renew_within.",
         before="identity_changed"),
    Kind("cert_lacks_address", "warning", "The serving certificate lacks the Node's address",
         "Clients that verify the kubelet by that address refuse it.",
         "Run the repair playbook, which has the kubelet ask "
         "anew where the cluster signs its serving certificate.",
         before="identity_changed"),
    Kind("control_plane_cert_expiring", "warning", "A control plane certificate ends soon",
         "It lies under kubeadm's pki folder, or in one of its kubeconfigs.",
         "Run the renew_authority playbook on the control plane nodes.",
         before="identity_changed"),
)

KUBELET_HOLDS = (
    HoldKind("quorum_at_risk", "A restart would cost etcd its quorum",
             "The cluster runs, and too few of its other members do.",
             "Bring the other members back."),
)
# fmt: on

found = Catalogue(*KUBELET_KINDS).found
