# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Give a renamed host the trusted facts of its old name, and retire that name once the new one works."""

from __future__ import annotations

from dataclasses import replace

from ..._model.goals import RENAME
from ..._model.pki import load_certificates
from ..._model.steps import Hold, Plan
from .. import holds
from ..assembly import assemble
from ..ca_record import DelegateReading
from ..case import Case
from ..earlier import earlier_certificates
from ..identity import is_verified
from ..kept_goal import claimed_previous_name
from ..replacement import as_needed
from ..retirement import plan_retirement
from . import reissue


def plan(case: Case) -> Plan | None:
    node, name, reading = case.node, case.old_name, case.old_reading
    if case.is_blocked:
        return None
    if case.policy.previous_name == node.name and node.name not in case.policy.vouched_names:
        message = f"The inventory has renamed the host, but its certname is still {node.name}. Change that first."
        return Plan(RENAME, holds=[Hold("name_not_vouched", message)])
    if not name:
        return _without_its_variable(case)
    if not reading or not reading.record or not node.reaches_operators_ca:
        # The repair could neither carry the old name's facts over nor retire it.
        about_old_name = holds.not_read(reading) if reading else holds.not_answered(case.answer)
        return Plan(RENAME, holds=list(holds.authority(node, case.answer)) or [about_old_name])
    earlier = earlier_certificates(name, reading, [node])
    if not reading.certificate and not reading.record.request and not earlier:
        if _is_unknown(case, name):
            return Plan(mistake=f"nodecert_previous_name is {name}, but neither the CA nor the node knows that name.")
        return None
    if not _has_old_key(case, name, reading):
        return Plan(RENAME, holds=[_not_held(name)])

    retirement = plan_retirement(name, case.policy, case.answer, earlier)
    is_reissue = reissue.is_asked(case)
    replacement = as_needed(case, needs_new_key=is_reissue)
    held = [*retirement.holds, *holds.old_name_of_server(name, reading, case.answer)]
    if replacement.identity and reading.is_revoked and case.previous == reading.certificate:
        held += holds.old_name_revoked(node.name, name, case.policy)
    planned = assemble(
        case,
        RENAME,
        replacement,
        also_revoke=earlier_certificates(node.name, node.delegate, [node]) if is_reissue else (),
        last_at_ca=retirement.steps,
    )
    if is_reissue:
        planned = planned.with_approval_of("reissue")
    planned = planned.with_approval_of([name, retirement.steps[-1].arguments["fingerprint"]])
    return replace(planned, holds=[*planned.holds, *held], other_names=[name])


def _without_its_variable(case: Case) -> Plan | None:
    """A rename was cut short, and left no ticket that this credential has signed. Finishing it would skip a part."""
    node = case.node
    kept_names = [cert.name for cert in load_certificates(node.quarantine["certificates"])]
    names = [name for name in (claimed_previous_name(node), *kept_names) if name not in (None, "none", node.name)]
    if not names or case.policy.previous_name:
        return None
    held = list(holds.previous_name_unsettled(names, case.policy))
    name = str(names[0])
    reading = DelegateReading.load(case.answer, name)
    if reading and reading.certificate and not _has_old_key(case, name, reading):
        held = [_gone_to_another(name)]
    return Plan(RENAME, holds=list(holds.authority(node, case.answer)) or held)


def _has_old_key(case: Case, name: str, reading: DelegateReading) -> bool:
    """Only the key ties a host to a name. A variable on the command line reaches every host."""
    node = case.node
    # If hostprivkey names one file whatever the certname, the swap has moved the old key into the quarantine.
    unfinished = node.delegate.unfinished_repair if node.delegate else None
    if unfinished and reading.certificate and unfinished["previous_serial"] == reading.certificate.serial:
        return True
    keys = {node.key.sha256, *(key for dummy, key in node.other_pairs)}
    if reading.certificate:
        return reading.certificate.key_sha256 in keys
    if reading.record and reading.record.request:
        return reading.record.request["key_sha256"] in keys
    # Only earlier certificates are left. The CA may not know their keys, but the name's last holder has none older.
    own = [cert for cert in (node.cert, *(cert for cert, dummy in node.other_pairs)) if cert and cert.name == name]
    ends = [cert.not_after for cert in own if cert.key_sha256 in keys and is_verified(node, cert)]
    return bool(ends) and all(each.not_after <= max(ends) for each in reading.earlier)


def _gone_to_another(name: str) -> Hold:
    return Hold(
        "previous_name_unsettled",
        f"A rename from {name} was cut short, and the CA's certificate of that name is not for this host's key. "
        "To leave that name alone, add: nodecert_previous_name: none",
    )


def _not_held(name: str) -> Hold:
    return Hold(
        "previous_name_not_held",
        f"nodecert_previous_name is {name}, but this host does not have that name's key. "
        "If the variable was meant for another host, use --limit. If this one was rebuilt, give its trusted facts in "
        f"nodecert_puppet_extensions instead, and retire {name} with the decommission playbook.",
    )


def _is_unknown(case: Case, name: str) -> bool:
    node = case.node
    if node.works or (case.old_reading and case.old_reading.was_retired):
        return False
    certificates = [node.cert, *(cert for cert, dummy in node.other_pairs)]
    return all(cert.name != name for cert in certificates if cert)
