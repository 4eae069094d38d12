# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every finding, in the order in which they are shown: causes before their consequences."""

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
    # Whether the fault is the authority's own. Such a fault is reported once for the fleet,
    # and on a host only while it breaks that host.
    of_authority: bool = False
    # Whether the agent will get its certificate by itself, but does not have it yet.
    awaits_certificate: bool = False


NO_HELP = "Re-enrolling would not help."
_REENROL = "Run the repair playbook, which re-enrols the node."
_BUNDLE = "Run the repair playbook, which installs the bundle at nodecert_puppet_ca_bundle."
RENEW_PUPPET = (
    "Run `ansible-playbook nodecert.enrolment.renew_authority --become` with your inventory. It renews all that is due "
    "on the CA host, the compilers and PuppetDB. Then run the repair playbook, which brings the agents up to date."
)
EXTEND_CLUSTER_CA = "Follow the distribution's procedure for rotating the cluster's CA. Then run the repair playbook."
RENEW_API_SERVER = (
    "On a kubeadm cluster, run the renew_authority playbook on the control plane nodes. "
    f"On another, follow the distribution's procedure. {NO_HELP}"
)
_EXTEND_CA = "With Puppet, run the renew_authority playbook. With Kubernetes, rotate the CA. Then run a repair."
_RENEW_SERVER = f"Run the renew_authority playbook. {NO_HELP}"

# fmt: off
_FINDINGS = (
    Kind("host_unreachable", "error", "Ansible cannot reach the host",
         "Ansible cannot connect to the host or run a module "
         "on it, so nothing is known about its agent.",
         "Run the check_connection playbook to find out why.",
         status="unreachable"),
    Kind("python_unusable", "warning", "The host's Python cannot run the probe",
         "Ansible reaches the host, but its Python is missing or older than 3.8.",
         "Install Python 3.8 or later, and set ansible_python_interpreter to it.",
         status="unknown"),
    Kind("agent_not_found", "info", "No agent was found",
         "None of the usual places holds a Puppet agent's or a kubelet's configuration.",
         "If there is one, set nodecert_puppet_config or nodecert_kubelet_kubeconfig.",
         status="no_agent"),
    Kind("files_unreadable", "warning", "The agent's files cannot be read",
         "The login may not read them, or something other than "
         "a regular file of a sane size is in their place.",
         "Run with --become. On Windows, log in as an administrator.",
         status="unknown"),
    Kind("evidence_incomplete", "warning", "Part of the state cannot be established",
         "The probe could not learn something that a verdict needs. "
         "The agent itself may be fine.",
         "The message says what is lacking.",
         status="unknown"),
    Kind("config_invalid", "error", "The agent rejects its configuration",
         "The agent would refuse to start, discard the whole file and use its defaults, "
         "or has a setting with which no run can succeed.",
         f"Correct the file. {NO_HELP}"),
    Kind("agent_cannot_write", "error", "The agent cannot write its files",
         "A folder to which every run writes is on a read-only or full file system, is immutable, or is a dead link.",
         f"Make the folder writable, or make room in it. {NO_HELP}"),
    Kind("clock_skew", "warning", "The clock is wrong",
         "The node's clock differs from its authority's. "
         "It is an error once a certificate or CRL seems out of date.",
         f"Fix the clock, or run the repair playbook with nodecert_fix_clock=true. {NO_HELP}"),
    Kind("clock_not_synced", "info", "Nothing keeps the clock right",
         "There is no time service, or it has no source. "
         "It is a warning once the clock has drifted.",
         "Give the node a time server."),
    Kind("ca_expired", "error", "The CA has expired",
         "No certificate under it verifies any more.",
         _EXTEND_CA,
         of_authority=True),
    Kind("ca_crl_expired", "error", "The CA's CRL has expired",
         "The server then refuses every client certificate.",
         RENEW_PUPPET,
         of_authority=True),
    Kind("server_cert_expired", "error", "The server's certificate has expired",
         "Every agent refuses the server.",
         _RENEW_SERVER,
         of_authority=True),
    Kind("server_cert_revoked", "error", "The server's certificate is revoked",
         "Its serial is on the CRL, so every agent with that CRL refuses the server.",
         "If its key is safe, run the renew_authority playbook with the name in nodecert_reenrol_revoked.",
         of_authority=True),
    Kind("ca_unreachable", "error", "The authority is out of reach",
         "Its name does not resolve, or the connection is refused or times out. "
         "The files are still judged.",
         "Check the agent's server setting, DNS and firewalls, and that the server runs. "
         f"{NO_HELP}"),
    Kind("handshake_failed", "error", "The TLS handshake fails",
         "TCP connects, but the peer closes, resets, stays silent or speaks no TLS that the agent takes.",
         "Look at what listens on that port, and at load balancers and firewalls on the way. "
         f"{NO_HELP}"),
    Kind("ca_answer_unusable", "warning", "The authority's answer is unusable",
         "TLS works, but the answer is an error, a redirect, "
         "not the expected format, too large or too slow.",
         "Look at the server's log. If it denies anonymous reads, give the CA credential.",
         status="unknown"),
    Kind("server_name_mismatch", "error", "The server's certificate lacks the configured name",
         "The agent calls its server by a name that the server's certificate does not list.",
         "Use a listed name in the agent's configuration, or reissue the server's certificate. "
         f"{NO_HELP}"),
    Kind("ca_pin_mismatch", "error", "The CA is not the one that ca_fingerprint pins",
         "The agent refuses a CA bundle whose digest differs from its ca_fingerprint setting. "
         "It is a warning while the agent has a bundle, as after the CA was extended.",
         "Correct ca_fingerprint or the agent's server. A repair never overrides a pin. "
         f"{NO_HELP}"),
    Kind("ca_bundle_damaged", "error", "The node's CA bundle is damaged",
         "The file is empty, cut or gone, or lacks a link of the chain.",
         _BUNDLE),
    Kind("ca_changed", "error", "The authority is not the one that the node trusts",
         "The server's chain has other keys than the node's "
         "bundle: the CA was replaced, or this is another server.",
         f"Make sure that the change is intended. {_BUNDLE}"),
    Kind("ca_bundle_outdated", "warning", "The node has the CA's old certificate",
         "The CA was extended with the same key, and the node's copy ends sooner. "
         "It is an error once it has ended.",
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
         "Run the repair playbook, which enrols the node "
         "under its own name and leaves the other alone."),
    Kind("key_unusable", "error", "The private key is missing or damaged",
         "Without it the certificate is of no use.",
         f"Restore the key from a backup, if you have one. Otherwise: {_REENROL}"),
    Kind("cert_damaged", "error", "The certificate file is damaged",
         "It is empty or cut.",
         "Run the repair playbook, which fetches it again if the authority's copy fits the key."),
    Kind("ca_holds_other_key", "error", "The CA holds a certificate for another key",
         "The node was rebuilt under its old name, or its key was replaced. "
         "A clone of it would look the same.",
         "Run the repair playbook, which revokes the old certificate and enrols the node."),
    Kind("cert_key_mismatch", "error", "The certificate is not for the node's key",
         "The key was replaced, or an old agent cached the certificate of a previous key.",
         "Run the repair playbook, which fetches the authority's "
         "copy if that fits the key, and else re-enrols."),
    Kind("cert_wrong_issuer", "error", "The certificate is from another CA",
         "It does not verify against the node's own CA "
         "bundle, although `puppet ssl verify` passes it. It is info while the server trusts that CA too.",
         _REENROL),
    Kind("cert_revoked", "error", "The certificate is revoked",
         "Its serial is on the CRL. "
         "`puppet ssl verify` passes it while the node's own CRL is older.",
         "If the node should come back, run the repair "
         "playbook with its name in nodecert_reenrol_revoked."),
    Kind("cert_expired", "error", "The certificate has expired",
         "By the authority's clock, so the node's clock is not at fault.",
         _REENROL),
    Kind("cert_not_yet_valid", "error", "The certificate is not valid yet",
         "By the authority's clock, so the node's clock is not at fault. "
         "The message says if it is the server's or the CA's, and then no repair is planned.",
         _REENROL),
    Kind("cert_too_weak", "error", "The key or certificate is too weak",
         "The agent's OpenSSL refuses it. It is a warning where it still passes. "
         "The message says if it is the server's or the CA's, and then no repair is planned.",
         _REENROL),
    Kind("identity_rejected", "error", "The server does not accept the node's identity",
         "TLS works, but the server answers 401 or 403 when the node asks for its own record.",
         "Look at the server's auth.conf, and at any load balancer that ends TLS."),
    Kind("server_fails", "error", "The server fails by a fault of its own",
         "It accepts the node's identity, and then fails, as when its classifier does. The message quotes it. "
         "It is a warning where only a run of the agent can tell whether the fault lasts.",
         f"Look at the server's log. {NO_HELP}"),
    Kind("node_has_no_address", "error", "The Node lists no address",
         "A kubelet whose Node has no IP address never asks for a serving certificate.",
         "Make the cloud controller manager initialise the Node, or set --node-ip. "
         "A restart would not help."),
    Kind("bootstrap_missing", "error", "The kubelet cannot ask for a certificate",
         "It needs a new one, and has no bootstrap "
         "credential with which a request could ever come.",
         _REENROL),
    Kind("csr_key_mismatch", "error", "The pending request is for another key",
         "The agent says that you might still need to sign it, but signing makes things worse.",
         "Do not sign it. "
         "Run the repair playbook, which deletes that request and enrols the node."),
    Kind("csr_pending", "error", "The node's request is waiting",
         "It carries the key that is on the node.",
         "Run the repair playbook, which signs or approves exactly that request."),
    Kind("csr_unknown_address", "error", "A request names an address that nothing vouches for",
         "Neither the node's current certificate, nor its "
         "Machine, nor the inventory lists the address.",
         "If it is the node's, wait for the Machine or add it to nodecert_addresses. "
         "If the node has lost it, restart the kubelet. Then run approve_csrs."),
    Kind("csr_refused", "warning", "A request breaks a rule",
         "Its requester, subject, usages, signer or kind of alt name is not a kubelet's.",
         "Leave it pending, and find out who made it."),
    Kind("csr_denied", "error", "The node's request was denied",
         "A kubelet asks again within seconds of a denial.",
         "Find out who denied it, and why. "
         "To overrule that, put the node's name in nodecert_reenrol_revoked."),
    Kind("csr_not_issued", "error", "An approved request was not issued",
         "The signer failed it, or never ran.",
         "Look at the log of kube-controller-manager."),
    Kind("identity_renamed", "warning", "The node was enrolled under another name",
         "The agent's folder holds a good pair under another name, and none under its own.",
         "Set the host's nodecert_previous_name to the old name, and run the repair playbook. "
         "Or set the old certname again."),
    Kind("not_enrolled", "error", "The node is not enrolled",
         "It has no certificate, and the CA has no record of it.",
         "Run the repair playbook, which enrols it."),
    Kind("control_plane_cert_expired", "error", "A control plane certificate has expired",
         "It lies under kubeadm's pki folder, or in one of its kubeconfigs.",
         "Run the renew_authority playbook on the control plane nodes."),
    Kind("serves_old_cert", "error", "A process still serves its old certificate",
         "A kubelet, a server or an old agent's daemon presents another certificate than the one in its files. "
         "It is a warning while that one is valid.",
         "Restart it."),
    Kind("kubelet_down", "error", "The kubelet does not run",
         "It should run, and is stopped or keeps exiting.",
         "Read its log with `journalctl -u kubelet`. "
         "A repair helps only if a certificate is the cause."),
    Kind("agent_refuses", "error", "The agent fails for another reason",
         "The Puppet agent's own library or the kubelet fails, and no rule knows why. "
         "The message quotes it.",
         "Run `puppet agent --test --noop --debug` on the node to see more."),
    Kind("cert_not_fetched", "warning", "The node has not fetched its certificate",
         "The CA holds a good certificate for the node's key.",
         "Run the agent or the repair playbook.",
         awaits_certificate=True),
    Kind("cert_unknown_to_ca", "warning", "The CA has no record of the certificate",
         "It was deleted without being revoked, so it works and cannot be revoked by name.",
         "Copy it back into the CA's signed folder, so that it can be revoked one day."),
    Kind("cert_expiring", "warning", "The certificate ends soon",
         "Less than nodecert_warn_within is left.",
         "Run the repair playbook with nodecert_renew_within. "
         "A kubelet that rotates should have renewed it by now."),
    Kind("crl_expiring", "warning", "The node's CRL ends soon",
         "The agent stops when its own copy ends, whatever the CA's CRL says.",
         "Run the repair playbook, which installs a fresh CRL. Nothing is revoked."),
    Kind("rotation_off", "warning", "Nothing renews the kubelet's certificate",
         "Its client certificate will end, and rotation is off.",
         "Set rotateCertificates: true and restart the "
         "kubelet, or repair with nodecert_renew_within."),
    Kind("cert_lacks_address", "warning", "The serving certificate lacks the Node's address",
         "Clients that verify the kubelet by that address refuse it.",
         "Run the repair playbook, which has the kubelet ask "
         "anew where the cluster signs its serving certificate."),
    Kind("control_plane_cert_expiring", "warning", "A control plane certificate ends soon",
         "It lies under kubeadm's pki folder, or in one of its kubeconfigs.",
         "Run the renew_authority playbook on the control plane nodes."),
    Kind("identity_drift", "warning", "The certificate differs from what is configured",
         "Its trusted facts differ from nodecert_puppet_extensions, "
         "or its alt names or key from puppet.conf.",
         "Run the repair playbook with nodecert_fix_drift=true, which reissues the certificate."),
    Kind("identity_changed", "warning", "The certificate changed since the last report",
         "Its trusted facts or alt names differ, and no repair on record did that. It is info if only the key does.",
         "Find out who reissued it, and why."),
    Kind("repair_unfinished", "warning", "An earlier repair was cut short",
         "What it had prepared is in the quarantine.",
         "Run the repair playbook, which finishes it."),
    Kind("not_retired", "warning", "The name is still at the CA",
         "It is in nodecert_decommission, and the CA has a certificate or request for it.",
         "Run the decommission playbook without --check, once nothing holds it."),
    Kind("config_managed", "warning", "A catalog manages the agent's puppet.conf",
         "If the new server's code writes the old settings too, the first run after a move undoes them.",
         "Before the move, make the new server's code give the new settings."),
    Kind("settings_overridden", "info", "The diagnosis rests on nodecert_puppet_settings",
         "That variable names another server than the agent's own settings do. "
         "It is a warning if the agent's service runs, since that has its own.",
         "Keep the variable only if cron or a timer passes these flags. To move the agent, "
         "use nodecert_puppet_new_server."),
    Kind("duplicate_name", "warning", "Two hosts claim one name",
         "Re-enrolling one would lock the other out.",
         "Give one of them another name."),
    Kind("shared_key", "warning", "Two hosts hold one key",
         "One was cloned from the other, or from a shared image.",
         "Give each its own name and key, and take the key out of the image."),
    Kind("repair_failed", "error", "The repair did not finish",
         "A step failed, or its result was lost. No file was deleted.",
         "Remove the cause and run the repair playbook again, which resumes."),
    Kind("ca_expiring", "warning", "The CA ends soon",
         "Every node under it will then fail. In its last 30 days, this fails the run.",
         _EXTEND_CA,
         of_authority=True),
    Kind("ca_crl_expiring", "warning", "The CA's CRL ends soon",
         "The server will then refuse every client. In its last 30 days, this fails the run.",
         RENEW_PUPPET,
         of_authority=True),
    Kind("server_cert_expiring", "warning", "The server's certificate ends soon",
         "Every agent will then refuse it. In its last 30 days, this fails the run.",
         _RENEW_SERVER,
         of_authority=True),
    Kind("reference_clock_suspect", "warning", "Nearly every node has the same offset",
         "Then it is more likely the reference that is wrong.",
         "Check its clock before you change any node's."),
    Kind("renewals_remaining", "info", "Renewals wait for a later run",
         "More certificates are due than nodecert_max_reenrol "
         "allows, so a run renews those that end soonest.",
         "Run the repair playbook again, or raise nodecert_max_reenrol."),
    Kind("not_moved", "info", "The agent has yet to move",
         "Its settings do not all lead to nodecert_puppet_new_server.",
         "Run the repair playbook with that variable."),
    Kind("moved", "info", "The agent has moved",
         "It works with nodecert_puppet_new_server.",
         "When every agent has, and none needs the way back, switch the old server off."),
    Kind("moves_remaining", "info", "Agents have yet to move",
         "A run moves at most nodecert_max_reenrol of them to nodecert_puppet_new_server.",
         "Run the repair playbook with that variable until none remains, or raise nodecert_max_reenrol."),
    Kind("not_an_authority", "info", "Hosts that are no authority were left alone",
         "The renew_authority playbook judges and changes only a Puppet CA, its compilers "
         "and PuppetDB, and kubeadm's control plane.",
         "Run renew_authority on the hosts of the authority, and then the repair playbook on the agents."),
    Kind("stray_ssldir", "info", "There is a second SSL folder",
         "A run without root leaves a second key, and prints "
         "a key mismatch although the real identity is fine.",
         "Run the agent as root, and do not clean the certificate because of that error."),
    Kind("agent_silent", "info", "The agent has not been heard from",
         "Its last good run, or its Lease, is several intervals old. "
         "It is a warning if the agent is running.",
         "Read the agent's log, and check that its service or timer is enabled."),
    Kind("agent_disabled", "info", "The agent is disabled",
         "Somebody ran `puppet agent --disable`, or paused its Windows service.",
         "A repair leaves it disabled."),
    Kind("old_key_still_valid", "info", "An old certificate could not be revoked",
         "Whoever holds its key can act as the node until it ends. Kubernetes never revokes. At a Puppet CA it is "
         "a warning that fails the repair, since the CA host can still revoke it.",
         "To shut a kubelet's old key out sooner, give the node "
         "another name, or rotate the cluster's CA."),
    Kind("revocation_check_off", "info", "The agent checks no CRL",
         "It would accept a revoked server.",
         "Remove the setting certificate_revocation, unless it is intended."),
    Kind("foreign_requests", "info", "Requests of no host in the inventory",
         "They wait at the CA.",
         "Sign or delete them only once you know who made them."),
    Kind("foreign_certificates", "info", "Certificates of no host in the inventory",
         "They are still valid. unlisted.csv has the expired ones too, and says which names are dead.",
         "Retire those of hosts that are gone: run the decommission "
         "playbook with -e @nodecert-report/dead-names.yml."),
)
# fmt: on

FINDINGS = {kind.code: kind for kind in _FINDINGS}
