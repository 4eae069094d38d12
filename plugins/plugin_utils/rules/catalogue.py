# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every finding and hold. Findings stand in the order in which they are shown: causes before their consequences."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    code: str
    severity: str
    title: str
    explanation: str
    advice: str
    # The status that it gives a host, where the severity does not tell.
    status: str | None = None
    # The authority's own fault: reported once for the fleet, and on a host only while it breaks that host.
    of_authority: bool = False
    # The agent will get its certificate by itself, but does not have it yet.
    awaits_certificate: bool = False


@dataclass(frozen=True)
class HoldKind:
    code: str
    title: str
    explanation: str
    advice: str


_NO_HELP = "Re-enrolling would not help."
_REENROL = "Run the repair playbook, which re-enrols the node."
_BUNDLE = "Run the repair playbook, which installs the bundle at nodecert_puppet_ca_bundle."
_EXTEND_CA = (
    "Extend the CA with its key: the plan extend_ca_cert of the module puppetlabs-ca_extend, or the distribution's CA "
    "rotation for Kubernetes. Then run the repair playbook to hand out the new bundle."
)
_RENEW_SERVER = (
    "Renew it on the server: `puppetserver ca generate --certname NAME --ca-client` with the old files moved aside, "
    f"or `kubeadm certs renew apiserver`. {_NO_HELP}"
)
_RENEW_CRL = (
    "Sign it anew on the CA host. The task crl_truncate of the module puppetlabs-ca_extend makes a new one, but "
    f"forgets every revocation. {_NO_HELP}"
)

# fmt: off
_FINDINGS = (
    Kind("host_unreachable", "error", "Ansible cannot reach the host",
         "Ansible cannot connect to the host or run a module on it, so nothing is known about its agent.",
         "Run the check_connection playbook to find out why.", status="unreachable"),
    Kind("agent_not_found", "info", "No agent was found",
         "None of the usual places holds a Puppet agent's or a kubelet's configuration.",
         "If there is one, set nodecert_puppet_config or nodecert_kubelet_kubeconfig.", status="no_agent"),
    Kind("files_unreadable", "warning", "The agent's files cannot be read",
         "The login may not read them, or something other than a regular file of a sane size is in their place.",
         "Run with --become. On Windows, log in as an administrator.", status="unknown"),
    Kind("evidence_incomplete", "warning", "Part of the state cannot be established",
         "The probe could not learn something that a verdict needs. The agent itself may be fine.",
         "The message says what is lacking.", status="unknown"),
    Kind("config_invalid", "error", "The agent rejects its configuration",
         "The agent would refuse to start, or discard the whole file and use its defaults. No server was contacted.",
         f"Correct the file. {_NO_HELP}"),
    Kind("clock_skew", "warning", "The clock is wrong",
         "The node's clock differs from its authority's. It is an error once a certificate or CRL seems out of date.",
         f"Fix the clock, or run the repair playbook with nodecert_fix_clock=true. {_NO_HELP}"),
    Kind("clock_not_synced", "info", "Nothing keeps the clock right",
         "There is no time service, or it has no source. It is a warning once the clock has drifted.",
         "Give the node a time server."),
    Kind("ca_unreachable", "error", "The authority is out of reach",
         "Its name does not resolve, or the connection is refused or times out. The files are still judged.",
         f"Check the agent's server setting, DNS and firewalls, and that the server runs. {_NO_HELP}"),
    Kind("handshake_failed", "error", "The TLS handshake fails",
         "TCP connects, but the peer closes, resets, stays silent or speaks no TLS.",
         f"Look at what listens on that port, and at load balancers and firewalls on the way. {_NO_HELP}"),
    Kind("ca_answer_unusable", "warning", "The authority's answer is unusable",
         "TLS works, but the answer is an error, a redirect, not the expected format, too large or too slow.",
         "Look at the server's log. If it denies anonymous reads, give the CA credential.", status="unknown"),
    Kind("server_name_mismatch", "error", "The server's certificate lacks the configured name",
         "The agent calls its server by a name that the server's certificate does not list.",
         f"Use a listed name in the agent's configuration, or reissue the server's certificate. {_NO_HELP}"),
    Kind("ca_expired", "error", "The CA has expired", "No certificate under it verifies any more.",
         _EXTEND_CA, of_authority=True),
    Kind("server_cert_expired", "error", "The server's certificate has expired", "Every agent refuses the server.",
         _RENEW_SERVER, of_authority=True),
    Kind("ca_crl_expired", "error", "The CA's CRL has expired", "The server then refuses every client certificate.",
         _RENEW_CRL, of_authority=True),
    Kind("ca_bundle_damaged", "error", "The node's CA bundle is damaged",
         "The file is empty, cut or gone, or lacks a link of the chain.", _BUNDLE),
    Kind("ca_changed", "error", "The authority is not the one that the node trusts",
         "The server's chain has other keys than the node's bundle: the CA was replaced, or this is another server.",
         f"Make sure that the change is intended. {_BUNDLE}"),
    Kind("ca_bundle_outdated", "warning", "The node has the CA's old certificate",
         "The CA was extended with the same key, and the node's copy ends sooner. It is an error once it has ended.",
         f"{_BUNDLE} Nothing is revoked."),
    Kind("crl_unusable", "error", "The node's CRL is unusable",
         "It is damaged or out of date, or lacks an issuer that certificate_revocation needs.",
         "Run the repair playbook, which installs a fresh CRL. Nothing is revoked."),
    Kind("cert_link_broken", "error", "The kubelet's certificate link is broken",
         "A kubelet-*-current.pem dangles, or is a regular file that the kubelet cannot rotate.",
         "Run the repair playbook, which links a valid pair or else re-enrols the node."),
    Kind("kubeconfig_stale", "error", "The kubeconfig embeds a dead certificate",
         "A good certificate lies in the kubelet's folder, but the kubeconfig does not use it.",
         "Run the repair playbook, which points the kubeconfig there."),
    Kind("cert_wrong_name", "error", "The certificate is another name's",
         "The node was cloned or renamed, or the file was copied.",
         "Run the repair playbook, which enrols the node under its own name and leaves the other alone."),
    Kind("key_unusable", "error", "The private key is missing or damaged", "Without it the certificate is of no use.",
         f"Restore the key from a backup, if you have one. Otherwise: {_REENROL}"),
    Kind("cert_damaged", "error", "The certificate file is damaged", "It is empty or cut.",
         "Run the repair playbook, which fetches it again if the authority's copy fits the key."),
    Kind("ca_holds_other_key", "error", "The CA holds a certificate for another key",
         "The node was rebuilt under its old name, or its key was replaced. A clone of it would look the same.",
         "Run the repair playbook, which revokes the old certificate and enrols the node."),
    Kind("cert_key_mismatch", "error", "The certificate is not for the node's key",
         "The key was replaced, or an old agent cached the certificate of a previous key.",
         "Run the repair playbook, which fetches the authority's copy if that fits the key, and else re-enrols."),
    Kind("cert_wrong_issuer", "error", "The certificate is from another CA",
         "It does not verify against the node's own CA bundle, although `puppet ssl verify` passes it.", _REENROL),
    Kind("cert_revoked", "error", "The certificate is revoked",
         "Its serial is on the CRL. `puppet ssl verify` passes it while the node's own CRL is older.",
         "If the node should come back, run the repair playbook with its name in nodecert_reenrol_revoked."),
    Kind("cert_expired", "error", "The certificate has expired",
         "By the authority's clock, so the node's clock is not at fault.", _REENROL),
    Kind("cert_not_yet_valid", "error", "The certificate is not valid yet",
         "By the authority's clock, so the node's clock is not at fault.", _REENROL),
    Kind("bootstrap_missing", "error", "The kubelet cannot ask for a certificate",
         "It needs a new one, and has no bootstrap credential with which a request could ever come.", _REENROL),
    Kind("csr_key_mismatch", "error", "The pending request is for another key",
         "The agent says that you might still need to sign it, but signing makes things worse.",
         "Do not sign it. Run the repair playbook, which deletes that request and enrols the node."),
    Kind("csr_pending", "error", "The node's request is waiting", "It carries the key that is on the node.",
         "Run the repair playbook, which signs or approves exactly that request."),
    Kind("csr_unknown_address", "error", "A request names an address that nothing vouches for",
         "Neither the node's current certificate, nor its Machine, nor the inventory lists the address.",
         "If it is the node's, wait for the Machine or add it to nodecert_addresses. If the node has lost it, restart "
         "the kubelet. Then run approve_csrs."),
    Kind("csr_refused", "warning", "A request breaks a rule",
         "Its requester, subject, usages, signer or kind of alt name is not a kubelet's.",
         "Leave it pending, and find out who made it."),
    Kind("csr_denied", "error", "The node's request was denied", "A kubelet asks again within seconds of a denial.",
         "Find the approver that denies it, and its reason."),
    Kind("csr_not_issued", "error", "An approved request was not issued", "The signer failed it, or never ran.",
         "Look at the log of kube-controller-manager."),
    Kind("not_enrolled", "error", "The node is not enrolled", "It has no certificate, and the CA has no record of it.",
         "Run the repair playbook, which enrols it."),
    Kind("cert_not_fetched", "warning", "The node has not fetched its certificate",
         "The CA holds a good certificate for the node's key.", "Run the agent or the repair playbook.",
         awaits_certificate=True),
    Kind("cert_unknown_to_ca", "warning", "The CA has no record of the certificate",
         "It was deleted without being revoked, so it works and cannot be revoked by name.",
         "Copy it back into the CA's signed folder, so that it can be revoked one day."),
    Kind("cert_expiring", "warning", "The certificate ends soon", "Less than a tenth of its life is left.",
         "For Puppet, run the repair playbook with nodecert_renew_within. A kubelet should have rotated it by now."),
    Kind("duplicate_name", "warning", "Two hosts claim one name", "Re-enrolling one would lock the other out.",
         "Give one of them another name."),
    Kind("shared_key", "warning", "Two hosts hold one key", "One was cloned from the other, or from a shared image.",
         "Give each its own name and key, and take the key out of the image."),
    Kind("repair_failed", "error", "The repair did not finish", "A step failed. The old files are in the quarantine.",
         "Remove the cause and run the repair playbook again, which resumes."),
    Kind("ca_expiring", "warning", "The CA ends soon", "Every node under it will then fail.",
         _EXTEND_CA, of_authority=True),
    Kind("server_cert_expiring", "warning", "The server's certificate ends soon", "Every agent will then refuse it.",
         _RENEW_SERVER, of_authority=True),
    Kind("ca_crl_expiring", "warning", "The CA's CRL ends soon", "The server will then refuse every client.",
         _RENEW_CRL, of_authority=True),
    Kind("reference_clock_suspect", "warning", "Nearly every node has the same offset",
         "Then it is more likely the reference that is wrong.", "Check its clock before you change any node's."),
    Kind("stray_ssldir", "info", "There is a second SSL folder",
         "A run without root leaves a second key, and prints a key mismatch although the real identity is fine.",
         "Run the agent as root, and do not clean the certificate because of that error."),
    Kind("agent_disabled", "info", "The agent is disabled",
         "Somebody ran `puppet agent --disable`, or paused its Windows service.",
         "A repair leaves it disabled."),
    Kind("revocation_check_off", "info", "The agent checks no CRL", "It would accept a revoked server.",
         "Remove the setting certificate_revocation, unless it is intended."),
    Kind("foreign_requests", "info", "Requests of no host in the inventory", "They wait at the CA.",
         "Sign or delete them only once you know who made them."),
    Kind("foreign_certificates", "info", "Certificates of no host in the inventory", "They are still valid.",
         "Revoke those of hosts that are gone."),
)

_HOLDS = (
    HoldKind("name_not_vouched", "The inventory does not give the node its name",
             "A node's word alone must not replace a name's certificate.",
             "Set nodecert_name or nodecert_domains. The message has the line to add."),
    HoldKind("infrastructure_host", "The host is part of Puppet's infrastructure",
             "Its certificate, name or folders are a CA's, compiler's or PuppetDB's.",
             "Nothing lifts it. Follow the vendor's procedure."),
    HoldKind("duplicate_name", "The name also belongs to another host",
             "Another host claims it, or the inventory, beyond any --limit, gives it to another.", "Rename one."),
    HoldKind("revoked_on_purpose", "Somebody revoked the certificate",
             "The name's latest certificate is revoked, and the plan would sign anew.",
             "List the name in nodecert_reenrol_revoked."),
    HoldKind("too_many_reenrolments", "Too many hosts at once",
             "More hosts than the cap would have an identity replaced or a clock stepped, so none has.",
             "Look for a common cause, then raise nodecert_max_reenrol."),
    HoldKind("identity_would_change", "The identity would change",
             "The request gains or alters a trusted fact or alt name, or has one that the CA may refuse.",
             "Set nodecert_puppet_extensions, nodecert_addresses or nodecert_puppet_ca_allows."),
    HoldKind("fix_clock_first", "The clock must be fixed first",
             "The node would refuse what the repair hands it, such as a fresh CRL.",
             "Fix the clock, or set nodecert_fix_clock."),
    HoldKind("ca_access_missing", "The authority cannot be used",
             "It cannot be verified, or the credential may not do every step.", "Give the credential and bundle."),
    HoldKind("wrong_authority", "The node talks to another authority",
             "The server that it reaches does not verify against the operator's bundle.",
             "Give that host the variables of its own CA."),
    HoldKind("serial_shared", "Two certificates share a serial",
             "After a CA migration, revoking this certificate would revoke another name's too.",
             "Clean both names at the CA by hand, and repair both."),
    HoldKind("agent_busy", "The node is busy",
             "An agent run holds the lock past nodecert_lock_timeout, or another repair holds the node.", "Run again."),
    HoldKind("plan_changed", "The plan has changed",
             "The state is no longer the one that was approved or examined.", "Diagnose and approve again."),
    HoldKind("earlier_batch_failed", "An earlier batch failed",
             "One failure may have a cause that would break every node, so later batches are not begun.",
             "Remove the cause, and run again."),
)
# fmt: on

FINDINGS = {kind.code: kind for kind in _FINDINGS}
HOLDS = {kind.code: kind for kind in _HOLDS}
