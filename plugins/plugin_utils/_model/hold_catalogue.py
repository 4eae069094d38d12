# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Every reason for which a planned repair is not begun."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class HoldKind:
    code: str
    title: str
    explanation: str
    advice: str


# fmt: off
_HOLDS = (
    HoldKind("name_not_vouched", "The inventory does not give the node its name",
             "A node's word alone must not replace a name's certificate.",
             "Set nodecert_name or nodecert_domains. The message has the line to add."),
    HoldKind("infrastructure_host", "The host is part of Puppet's infrastructure",
             "Its certificate, name or folders are a CA's, compiler's or PuppetDB's.",
             "Nothing lifts it. Use renew_authority, or for a new key the vendor's procedure."),
    HoldKind("duplicate_name", "The name also belongs to another host",
             "Another host claims it, or the inventory, beyond any --limit, gives it to another.",
             "Rename one."),
    HoldKind("revoked_on_purpose", "Somebody revoked the certificate",
             "Somebody revoked the node's certificate or the "
             "name's latest, or denied the kubelet's request.",
             "List the name in nodecert_reenrol_revoked."),
    HoldKind("change_not_asked", "Nobody asked to replace a working identity",
             "The plan would replace the certificate of an agent that works, and no variable asks for that.",
             "List the host in nodecert_force_reenrol."),
    HoldKind("previous_name_not_held", "The host does not have the previous name's key",
             "nodecert_previous_name names a certificate whose key is not on this host, so it may be another's.",
             "Give the facts in nodecert_puppet_extensions, and retire the old name with the decommission playbook."),
    HoldKind("name_still_alive", "The name to retire shows life",
             "Its agent in the inventory works, the server has heard from it lately, or it has a server's alt names.",
             "List the name in nodecert_force_retire."),
    HoldKind("too_many_reenrolments", "Too many hosts at once",
             "More hosts need a new identity or a clock step than the cap allows. They probably "
             "share a cause, so the run holds them all. Renewals and moves are not held: they go in waves.",
             "Look for a common cause, then raise nodecert_max_reenrol."),
    HoldKind("identity_would_change", "The identity would change",
             "The new certificate would gain, alter or lose a trusted "
             "fact or alt name, or have one that the CA may refuse.",
             "Set nodecert_puppet_extensions, nodecert_addresses or nodecert_puppet_ca_allows."),
    HoldKind("fix_clock_first", "The clock must be fixed first",
             "The node would refuse what the repair hands it, such as a fresh CRL.",
             "Fix the clock, or set nodecert_fix_clock."),
    HoldKind("ca_access_missing", "The authority cannot be used",
             "It cannot be verified, or the credential may not do every step.",
             "Give the credential and bundle."),
    HoldKind("wrong_authority", "The node talks to another authority",
             "The server that it reaches does not verify against the operator's bundle.",
             "Give that host the variables of its own CA."),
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
    HoldKind("name_in_use", "Another machine seems to use the name",
             "The CA's certificate is newer than the node's "
             "own, or has been used since the node booted. Or the CA to which it moves has the name for another key.",
             "Rename one of the machines. "
             "If this one should have the name, list it in nodecert_force_reenrol."),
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
    HoldKind("rehearsal_failed", "The repair might not finish",
             "A file could not be written, or could not take the place of the old one. "
             "Or a working kubelet would be restarted with settings that it has never run with.",
             "Remove the cause, which the message quotes."),
    HoldKind("ca_key_missing", "The key that must sign is not on this host",
             "The root is an outside one, or the cluster has an external CA.",
             "Have its owner sign. The message says what to hand over."),
    HoldKind("quorum_at_risk", "A restart would cost etcd its quorum",
             "The cluster runs, and too few of its other members do.",
             "Bring the other members back."),
    HoldKind("agent_busy", "The node is busy",
             "An agent run holds the lock past nodecert_lock_timeout, "
             "or another repair holds the node.",
             "Run again."),
    HoldKind("plan_changed", "The plan has changed",
             "The state is no longer the one that was approved or examined.",
             "Diagnose and approve again."),
    HoldKind("earlier_batch_failed", "An earlier batch failed",
             "One failure may have a cause that would break "
             "every node, so later batches are not begun.",
             "Remove the cause, and run again."),
)
# fmt: on

HOLDS = {kind.code: kind for kind in _HOLDS}
