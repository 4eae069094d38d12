# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The findings and holds that only Puppet has."""

from __future__ import annotations

from .._model.catalogue import NO_HELP, REENROL, Kind
from .._model.findings import Catalogue
from .._model.hold_catalogue import HoldKind

# fmt: off
PUPPET_KINDS = (
    Kind("server_cert_revoked", "error", "The server's certificate is revoked",
         "Its serial is on the CRL, so every agent with that CRL refuses the server.",
         "If its key is safe, run the renew_authority playbook with the name in nodecert_reenrol_revoked.",
         of_authority=True,
         before="ca_unreachable"),
    Kind("ca_pin_mismatch", "error", "The CA is not the one that ca_fingerprint pins",
         "The agent refuses a CA bundle whose digest differs from its ca_fingerprint setting. "
         "It is a warning while the agent has a bundle, as after the CA was extended.",
         "Correct ca_fingerprint or the agent's server. A repair never overrides a pin. "
         f"{NO_HELP}",
         before="ca_bundle_damaged"),
    Kind("crl_unusable", "error", "The node's CRL is unusable",
         "It is damaged or out of date, or lacks an issuer that certificate_revocation needs.",
         "Run the repair playbook, which installs a fresh CRL. Nothing is revoked.",
         before="cert_wrong_name"),
    Kind("ca_holds_other_key", "error", "The CA holds a certificate for another key",
         "The node was rebuilt under its old name, or its key was replaced. "
         "A clone of it would look the same.",
         "Run the repair playbook, which revokes the old certificate and enrols the node.",
         before="cert_key_mismatch"),
    Kind("cert_revoked", "error", "The certificate is revoked",
         "Its serial is on the CRL. "
         "`puppet ssl verify` passes it while the node's own CRL is older.",
         "If the node should come back, run the repair "
         "playbook with its name in nodecert_reenrol_revoked.",
         before="cert_expired"),
    Kind("cert_too_weak", "error", "The key or certificate is too weak",
         "The agent's OpenSSL refuses it. It is a warning where it still passes. "
         "The message says if it is the server's or the CA's, and then no repair is planned.",
         REENROL,
         before="identity_rejected"),
    Kind("server_fails", "error", "The server fails by a fault of its own",
         "It accepts the node's identity, and then fails, as when its classifier does. The message quotes it. "
         "It is a warning where only a run of the agent can tell whether the fault lasts.",
         f"Look at the server's log. {NO_HELP}",
         before="csr_pending"),
    Kind("csr_key_mismatch", "error", "The pending request is for another key",
         "The agent says that you might still need to sign it, but signing makes things worse.",
         "Do not sign it. "
         "Run the repair playbook, which deletes that request and enrols the node.",
         before="csr_pending"),
    Kind("identity_renamed", "warning", "The node was enrolled under another name",
         "The agent's folder holds a good pair under another name, and none under its own.",
         "Set the host's nodecert_previous_name to the old name, and run the repair playbook. "
         "Or set the old certname again.",
         before="not_enrolled"),
    Kind("cert_not_fetched", "warning", "The node has not fetched its certificate",
         "The CA holds a good certificate for the node's key.",
         "Run the agent or the repair playbook.",
         awaits_certificate=True,
         before="cert_expiring"),
    Kind("cert_unknown_to_ca", "warning", "The CA has no record of the certificate",
         "It was deleted without being revoked, so it works and cannot be revoked by name.",
         "Copy it back into the CA's signed folder, so that it can be revoked one day.",
         before="cert_expiring"),
    Kind("crl_expiring", "warning", "The node's CRL ends soon",
         "The agent stops when its own copy ends, whatever the CA's CRL says.",
         "Run the repair playbook, which installs a fresh CRL. Nothing is revoked.",
         before="identity_changed"),
    Kind("identity_drift", "warning", "The certificate differs from what is configured",
         "Its trusted facts differ from nodecert_puppet_extensions, "
         "or its alt names or key from puppet.conf.",
         "Run the repair playbook with nodecert_fix_drift=true, which reissues the certificate.",
         before="identity_changed"),
    Kind("not_retired", "warning", "The name is still at the CA",
         "It is in nodecert_decommission, and the CA has a certificate or request for it.",
         "Run the decommission playbook without --check, once nothing holds it.",
         before="duplicate_name"),
    Kind("config_managed", "warning", "A catalog manages the agent's puppet.conf",
         "If the new server's code writes the old settings too, the first run after a move undoes them.",
         "Before the move, make the new server's code give the new settings.",
         before="duplicate_name"),
    Kind("settings_overridden", "info", "The diagnosis rests on nodecert_puppet_settings",
         "That variable names another server than the agent's own settings do. "
         "It is a warning if the agent's service runs, since that has its own.",
         "Keep the variable only if cron or a timer passes these flags. To move the agent, "
         "use nodecert_puppet_new_server.",
         before="duplicate_name"),
    Kind("not_moved", "info", "The agent has yet to move",
         "Its settings do not all lead to nodecert_puppet_new_server.",
         "Run the repair playbook with that variable.",
         before="not_an_authority"),
    Kind("moved", "info", "The agent has moved",
         "It works with nodecert_puppet_new_server.",
         "When every agent has, and none needs the way back, switch the old server off.",
         before="not_an_authority"),
    Kind("moves_remaining", "info", "Agents have yet to move",
         "A run moves at most nodecert_max_reenrol of them to nodecert_puppet_new_server.",
         "Run the repair playbook with that variable until none remains, or raise nodecert_max_reenrol.",
         before="not_an_authority"),
    Kind("stray_ssldir", "info", "There is a second SSL folder",
         "A run without root leaves a second key, and prints "
         "a key mismatch although the real identity is fine.",
         "Run the agent as root, and do not clean the certificate because of that error.",
         before="agent_silent"),
    Kind("agent_disabled", "info", "The agent is disabled",
         "Somebody ran `puppet agent --disable`, or paused its Windows service.",
         "A repair leaves it disabled.",
         before="old_key_still_valid"),
    Kind("revocation_check_off", "info", "The agent checks no CRL",
         "It would accept a revoked server.",
         "Remove the setting certificate_revocation, unless it is intended.",
         before="foreign_requests"),
)

PUPPET_HOLDS = (
    HoldKind("infrastructure_host", "The host is part of Puppet's infrastructure",
             "Its certificate, name or folders are a CA's, compiler's or PuppetDB's.",
             "Nothing lifts it. Use renew_authority, or for a new key the vendor's procedure."),
    HoldKind("may_be_standby", "The CA host may be a standby",
             "Its server is down, and another host has its CA. Started, it would sign and revoke from an old copy.",
             "Leave it out, or name it in nodecert_delegate if it is to run."),
    HoldKind("previous_name_not_held", "The host does not have the previous name's key",
             "nodecert_previous_name names a certificate whose key is not on this host, so it may be another's.",
             "Give the facts in nodecert_puppet_extensions, and retire the old name with the decommission playbook."),
    HoldKind("name_still_alive", "The name to retire shows life",
             "Its agent in the inventory works, the server has heard from it lately, or it has a server's alt names.",
             "List the name in nodecert_force_retire."),
    HoldKind("identity_would_change", "The identity would change",
             "The new certificate would gain, alter or lose a trusted "
             "fact or alt name, or have one that the CA may refuse.",
             "Set nodecert_puppet_extensions, nodecert_addresses or nodecert_puppet_ca_allows."),
    HoldKind("new_server_unusable", "The agent could not work with the new server",
             "nodecert_puppet_new_server is malformed, the node cannot reach or verify that server, "
             "or the agent's name or paths would change with it.",
             "Remove the cause, which the message names."),
    HoldKind("setting_from_flag", "A flag would undo the move",
             "The agent gets its server, CA or port on the command line, which beats puppet.conf.",
             "Put the setting into puppet.conf, and remove the flag."),
    HoldKind("settings_not_in_use", "The agent may not run with nodecert_puppet_settings",
             "The repair would work with these settings, and break an agent that runs without them.",
             "To change the server, use nodecert_puppet_new_server. Write other settings into puppet.conf."),
    HoldKind("serial_shared", "Two certificates share a serial",
             "After a CA migration, revoking this certificate would revoke another name's too.",
             "Clean both names at the CA by hand, and repair both."),
    HoldKind("ca_would_refuse", "The CA would refuse the new certificate",
             "The CA's rules would refuse the name or the request, or the server the new key.",
             "Change the name, the request or the key's settings. The message says which."),
    HoldKind("identity_found_elsewhere", "The node has the key in another folder",
             "The key of the CA's certificate lies on this node, "
             "but not where the examined configuration says.",
             "Point nodecert_puppet_config or nodecert_puppet_settings "
             "at the configuration that the agent uses."),
    HoldKind("previous_name_unsettled", "The node's old name is not settled",
             "The node was enrolled under another name, and the "
             "inventory does not say what is to become of it.",
             "Set nodecert_previous_name to that name to "
             "retire it, or to none to leave it alone."),
)
# fmt: on

found = Catalogue(*PUPPET_KINDS).found
