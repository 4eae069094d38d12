# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons for which any agent's planned repair is not begun."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class HoldKind:
    code: str
    title: str
    explanation: str
    advice: str


# fmt: off
SHARED_HOLDS = (
    HoldKind("name_not_vouched", "The inventory does not give the node its name",
             "A node's word alone must not replace a name's certificate.",
             "Set nodecert_name or nodecert_domains. The message has the line to add."),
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
    HoldKind("too_many_reenrolments", "Too many hosts at once",
             "More hosts need a new identity or a clock step than the cap allows. They probably "
             "share a cause, so the run holds them all. Renewals and moves are not held: they go in waves.",
             "Look for a common cause, then raise nodecert_max_reenrol."),
    HoldKind("fix_clock_first", "The clock must be fixed first",
             "The node would refuse what the repair hands it, such as a fresh CRL.",
             "Fix the clock, or set nodecert_fix_clock."),
    HoldKind("ca_access_missing", "Access to the authority is missing",
             "The address, bundle or credential is not given or does not fit, or the credential may not do every step.",
             "Give the credential and bundle. The message says which is at fault."),
    HoldKind("authority_unusable", "The authority cannot be used",
             "It is down, out of the delegate's reach or answers with an error, or the delegate itself cannot run. "
             "No credential would help.",
             "Remove the cause, which the message names. If the address there is wrong, correct it."),
    HoldKind("wrong_authority", "The node talks to another authority",
             "The server that it reaches does not verify against the operator's bundle.",
             "Give that host the variables of its own CA."),
    HoldKind("name_in_use", "Another machine seems to use the name",
             "The CA's certificate is newer than the node's "
             "own, or has been used since the node booted. Or the CA to which it moves has the name for another key.",
             "Rename one of the machines. "
             "If this one should have the name, list it in nodecert_force_reenrol."),
    HoldKind("rehearsal_failed", "The repair might not finish",
             "A file could not be written, or could not take the place of the old one. "
             "Or a working kubelet would be restarted with settings that it has never run with.",
             "Remove the cause, which the message quotes."),
    HoldKind("ca_key_missing", "The key that must sign is not on this host",
             "The root is an outside one, or the cluster has an external CA.",
             "Have its owner sign. The message says what to hand over."),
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
