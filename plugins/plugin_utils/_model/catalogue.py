# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The findings that all agents share, in the order in which they are shown: causes before their consequences."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    code: str
    severity: str
    title: str
    explanation: str
    advice: str
    # The status that it gives a host, where the severity does not tell. Only a shared finding has one.
    status: str | None = None
    # Whether the fault is the authority's own. Such a fault is reported once for the fleet,
    # and on a host only while it breaks that host.
    of_authority: bool = False
    # Whether the agent will get its certificate by itself, but does not have it yet.
    awaits_certificate: bool = False
    # For an agent's own finding: the shared one before which it is shown.
    before: str | None = None


NO_HELP = "Re-enrolling would not help."
REENROL = "Run the repair playbook, which re-enrols the node."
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
SHARED_KINDS = (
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
    Kind("cert_wrong_name", "error", "The certificate is another name's",
         "The node was cloned or renamed, or the file was copied.",
         "Run the repair playbook, which enrols the node "
         "under its own name and leaves the other alone."),
    Kind("key_unusable", "error", "The private key is missing or damaged",
         "Without it the certificate is of no use.",
         f"Restore the key from a backup, if you have one. Otherwise: {REENROL}"),
    Kind("cert_damaged", "error", "The certificate file is damaged",
         "It is empty or cut.",
         "Run the repair playbook, which fetches it again if the authority's copy fits the key."),
    Kind("cert_key_mismatch", "error", "The certificate is not for the node's key",
         "The key was replaced, or an old agent cached the certificate of a previous key.",
         "Run the repair playbook, which fetches the authority's "
         "copy if that fits the key, and else re-enrols."),
    Kind("cert_wrong_issuer", "error", "The certificate is from another CA",
         "It does not verify against the node's own CA "
         "bundle, although `puppet ssl verify` passes it. It is info while the server trusts that CA too.",
         REENROL),
    Kind("cert_expired", "error", "The certificate has expired",
         "By the authority's clock, so the node's clock is not at fault.",
         REENROL),
    Kind("cert_not_yet_valid", "error", "The certificate is not valid yet",
         "By the authority's clock, so the node's clock is not at fault. "
         "The message says if it is the server's or the CA's, and then no repair is planned.",
         REENROL),
    Kind("identity_rejected", "error", "The server does not accept the node's identity",
         "TLS works, but the server answers 401 or 403 when the node asks for a catalog, or for anything at all.",
         "Look at the server's auth.conf, and at any load balancer that ends TLS."),
    Kind("csr_pending", "error", "The node's request is waiting",
         "It carries the key that is on the node.",
         "Run the repair playbook, which signs or approves exactly that request."),
    Kind("not_enrolled", "error", "The node is not enrolled",
         "It has no certificate, and the CA has no record of it.",
         "Run the repair playbook, which enrols it."),
    Kind("serves_old_cert", "error", "A process still serves its old certificate",
         "A kubelet, a server or an old agent's daemon presents another certificate than the one in its files. "
         "It is a warning while that one is valid.",
         "Restart it."),
    Kind("agent_refuses", "error", "The agent fails for another reason",
         "The Puppet agent's own library or the kubelet fails, and no rule knows why. "
         "The message quotes it.",
         "Run `puppet agent --test --noop --debug` on the node to see more."),
    Kind("cert_expiring", "warning", "The certificate ends soon",
         "Less than nodecert_warn_within is left.",
         "Run the repair playbook with nodecert_renew_within. "
         "A kubelet that rotates should have renewed it by now."),
    Kind("identity_changed", "warning", "The certificate changed since the last report",
         "Its trusted facts or alt names differ, and no repair on record did that. It is info if only the key does.",
         "Find out who reissued it, and why."),
    Kind("repair_unfinished", "warning", "An earlier repair was cut short",
         "What it had prepared is in the quarantine.",
         "Run the repair playbook, which finishes it."),
    Kind("duplicate_name", "warning", "Two hosts claim one name",
         "Re-enrolling one would lock the other out.",
         "Give one of them another name."),
    Kind("shared_key", "warning", "Two hosts hold one key",
         "One was cloned from the other, or from a shared image.",
         "Give each its own name and key, and take the key out of the image."),
    Kind("repair_failed", "error", "The repair did not finish",
         "A step failed, or its result was lost. No file was deleted. It is a warning if the agent still works.",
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
    Kind("not_an_authority", "info", "Hosts that are no authority were left alone",
         "The renew_authority playbook judges and changes only a Puppet CA, its compilers "
         "and PuppetDB, and kubeadm's control plane.",
         "Run renew_authority on the hosts of the authority, and then the repair playbook on the agents."),
    Kind("agent_silent", "info", "The agent has not been heard from",
         "Its last run, or its Lease, is several intervals old. "
         "It is a warning if the agent is running.",
         "Read the agent's log, and check that its service or timer is enabled."),
    Kind("old_key_still_valid", "info", "An old certificate could not be revoked",
         "Whoever holds its key can act as the node until it ends. Kubernetes never revokes. At a Puppet CA it is "
         "a warning that fails the repair, since the CA host can still revoke it.",
         "To shut a kubelet's old key out sooner, give the node "
         "another name, or rotate the cluster's CA."),
    Kind("foreign_requests", "info", "Requests of no host in the inventory",
         "They wait at the CA.",
         "Sign or delete them only once you know who made them."),
    Kind("foreign_certificates", "info", "Certificates of no host in the inventory",
         "They are still valid. unlisted.csv has the expired ones too, and says which names are dead.",
         "Retire those of hosts that are gone: run the decommission "
         "playbook with -e @nodecert-report/dead-names.yml."),
)
# fmt: on
