# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The reasons not to begin a Puppet repair."""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from ...module_utils._puppet.ca_reader import name_problem
from ...module_utils._puppet.evidence import PemSetting
from ...module_utils._puppet.extensions import PUPPET_ARC, name_of, oid_of
from ...module_utils._puppet.infrastructure import sign_of_infrastructure
from ...module_utils._puppet.set_aside import stem_of
from .._model import holds
from .._model.findings import some
from .._model.pki import SHORTEST_RSA_KEY, Certificate, iso, shown_serial
from .._model.steps import Hold, Step
from .ca_record import CaAnswer, DelegateReading
from .evidence import PuppetNode
from .identity import Identity, is_verified, previous_certificate
from .kept_goal import is_called_off
from .settings import PuppetPolicy

Holds = Iterator[Hold]

_IS_OWN_NAME = "that is the name of the CA's server or of the credential"
_SET_ACCESS = "Set nodecert_puppet_ca_url, _bundle, _cert and _key, or set nodecert_delegate to the CA host."
# These are the rules of Puppet Server 7.9 and later.
_ACCEPTED_NAME = re.compile(r"[a-z0-9_][a-z0-9_-]*(\.[a-z0-9_-]+)*(?<!-)")
_ACCEPTED_ARCS = tuple(f"{PUPPET_ARC}.{number}." for number in (1, 2, 3))
# Anything else could also smuggle a second name into OpenSSL's syntax for the list.
_ACCEPTED_ALT_NAME = re.compile(r"DNS:[a-z0-9_.-]+|IP:[0-9a-f:.]+", re.IGNORECASE)
_PEM_FILES: tuple[PemSetting, ...] = ("hostprivkey", "hostcert", "localcacert", "hostcrl")
_CURVES_OF_JAVA = ("prime256v1", "secp384r1", "secp521r1")
# The server notes a node's facts at the start of a run, and the node its summary at the end.
_SLACK_SECONDS = 2


def infrastructure(node: PuppetNode, answer: CaAnswer | None) -> Holds:
    sign = _sign_of_infrastructure(node, answer or {})
    if sign:
        yield infrastructure_host(node.name, sign)


def infrastructure_host(name: str, sign: str) -> Hold:
    return Hold(
        "infrastructure_host",
        f"{name} is part of Puppet's infrastructure: {sign}. "
        "The renew_authority playbook renews a server's certificate, CA bundle and CRL. "
        "For a new key, follow Puppet's procedure for regenerating a server's certificate.",
    )


def name_of_the_ca(name: str, reading: DelegateReading, answer: CaAnswer) -> Holds:
    """To revoke one of these would lock out every agent, or an operator."""
    if name in answer["own_names"]:
        yield infrastructure_host(name, _IS_OWN_NAME)
    elif reading.certificate and oid_of("pp_cli_auth") in reading.certificate.extensions:
        yield infrastructure_host(name, "its certificate has pp_cli_auth")


def old_name_of_server(name: str, reading: DelegateReading, answer: CaAnswer | None) -> Holds:
    cert = reading.certificate
    if not answer or not cert:
        return
    sign = sign_of_infrastructure(name, cert.extensions, cert.alt_names, answer["server_names"])
    if name in answer["own_names"]:
        sign = _IS_OWN_NAME
    if sign:
        yield infrastructure_host(name, sign)


def not_answered(answer: CaAnswer | None) -> Hold:
    if answer and "problem" in answer and not answer.get("lacks_access"):
        return Hold("authority_unusable", answer["problem"])
    problem = answer.get("problem") if answer else None
    return Hold("ca_access_missing", f"{(problem or 'The CA has not been asked').rstrip('.')}. {_SET_ACCESS}")


def not_read(reading: DelegateReading) -> Hold:
    message = f"The delegate cannot read the CA's records: {reading.problem}."
    return holds.failed_call(message, lacks_access=not reading.has_failed)


def authority(node: PuppetNode, answer: CaAnswer | None) -> Holds:
    if name_problem(node.name):
        yield Hold("ca_would_refuse", f"{name_problem(node.name)}. Rename the node.")
    elif not node.delegate:
        yield not_answered(answer)
    elif not node.reaches_operators_ca:
        servers = " or ".join(handshake.address for handshake in node.handshakes)
        yield Hold(
            "wrong_authority",
            f"The node's server, {servers}, does not verify against nodecert_puppet_ca_bundle. "
            "Give this host the variables of its own CA, or correct its server.",
        )
    elif node.delegate.problem:
        yield not_read(node.delegate)


def permissions(reading: DelegateReading | None, name: str, steps: Sequence[Step]) -> Holds:
    if not reading:
        return
    own = [step for step in steps if step.arguments.get("name") == name]
    needed = {step.step for step in own}
    # A record that was set aside is deleted once it is revoked.
    if any(step.arguments.get("earlier") for step in own):
        needed.add("delete")
    denied = [step for step in reading.denied if step in needed]
    if denied:
        yield Hold(
            "ca_access_missing",
            f"The CA does not let the delegate {' or '.join(denied)} {name}. "
            f"It needs a certificate with pp_cli_auth. {_SET_ACCESS}",
        )


def unfit_trust(node: PuppetNode, install: Collection[str]) -> Holds:
    """The bundle and the CRL that the plan would install must themselves be good."""
    delegate = node.delegate_at_same_ca
    if not delegate or not node.record:
        return
    if "localcacert" in install and delegate.bundle == node.bundle:
        message = "nodecert_puppet_ca_bundle is as old as the node's copy. Update it first."
        yield Hold("ca_access_missing", message)
    if "hostcrl" in install and node.crls_at_ca:
        problem = node.crl_problem(node.crls_at_ca, delegate.bundle)
        if problem:
            message = f"The CA's own CRL file {problem}, so the agent would refuse it."
            yield Hold("authority_unusable", f"{message} Renew it with the renew_authority playbook, or restore it.")


def shared_files(node: PuppetNode, staged: Sequence[str]) -> Holds:
    """Each staged file replaces a whole one, so what else the agent reads there would be lost.

    This shows in --check. Paths that meet only through a link are for the node's rehearsal to find.
    """
    for name, other in itertools.combinations(_PEM_FILES, 2):
        path = node.settings[name]
        if path == node.settings[other] and (name in staged or other in staged):
            yield Hold("rehearsal_failed", f"{name} and {other} are both {path}. Give each a copy of its own.")


def revoked(node: PuppetNode, policy: PuppetPolicy) -> Holds:
    if node.name in policy.reenrol_revoked:
        return
    advice = f"To enrol the node again, add: nodecert_reenrol_revoked: [{node.name}]"
    if node.delegate and node.works and any(each.serial not in node.delegate.revoked for each in node.delegate.earlier):
        name = shlex.quote(node.name)
        advice += (
            ". An earlier certificate is still valid. To keep the node out, run the decommission playbook "
            f"with -e nodecert_decommission={name} -e nodecert_force_retire={name}"
        )
    cert = _revoked_by_others(node)
    has_no_record = not node.cert_at_ca and not node.request_at_ca
    if cert:
        message = f"Somebody has revoked the certificate of {node.name}, serial {shown_serial(cert.serial)}."
        yield Hold("revoked_on_purpose", f"{message} {advice}")
    elif is_called_off(node):
        yield Hold("revoked_on_purpose", f"{node.name} was retired after its repair was cut short. {advice}")
    elif has_no_record and node.delegate and node.delegate.may_be_retired:
        message = f"{node.name} seems to have been retired since its repair was cut short."
        yield Hold("revoked_on_purpose", f"{message} {advice}")


def old_name_revoked(name: str, old_name: str, policy: PuppetPolicy) -> Holds:
    """A rename must not bring a machine that was locked out back with its trusted facts."""
    if not {name, old_name} & set(policy.reenrol_revoked):
        yield Hold(
            "revoked_on_purpose",
            f"Somebody has revoked the certificate of {old_name}. "
            f"To enrol the node as {name} with its trusted facts, add: nodecert_reenrol_revoked: [{name}]",
        )


def _revoked_by_others(node: PuppetNode) -> Certificate | None:
    own_revocations = node.delegate.own_revocations if node.delegate else ()
    # The node's copy may have been revoked long before the certificate that our repair revoked.
    candidates = [node.cert_at_ca] if own_revocations else [node.cert_at_ca, node.own_cert]
    for cert in candidates:
        if cert and cert.serial not in own_revocations and node.is_revoked(cert):
            return cert
    return None


def shared_serials(name: str, serials: Collection[str], answer: CaAnswer | None) -> Holds:
    """After a CA migration serials can collide, and a CRL knows only serials."""
    if not serials or not answer or "records" not in answer:
        return
    if answer["listing_problem"]:
        yield holds.failed_call(
            f"Another name may share serial {some(map(shown_serial, serials))} of {name}, "
            f"and the CA could not be listed to find out. {answer['listing_problem']}",
            lacks_access=answer.get("is_listing_denied", False),
        )
    for serial in serials:
        holders = [entry for entry in answer["certificates"] or () if entry["serial"] == serial]
        others = [entry["name"] for entry in holders if entry["name"] != name and entry["replaces"] != stem_of(name)]
        if others:
            message = f"Revoking serial {shown_serial(serial)} of {name} would also revoke {some(others)}."
            yield Hold("serial_shared", message)


def other_holder(node: PuppetNode, policy: PuppetPolicy) -> Holds:
    """Hold a plan that would take the name from a certificate which something else may be using."""
    at_ca = node.cert_at_ca
    if not at_ca or not node.is_in_force(at_ca):
        return
    # A key that we cannot read is still the node's, if the agent works with that certificate.
    if node.has_key(at_ca.key_sha256) or (node.works and at_ca == node.cert) or policy.forces(node.name):
        return
    path = node.keys_elsewhere.get(at_ca.key_sha256)
    if path:
        yield Hold(
            "identity_found_elsewhere",
            f"The key of the CA's certificate for {node.name} is in {path}, "
            "so some agent on this node works with it. Point nodecert_puppet_config "
            "or nodecert_puppet_settings at that agent's configuration.",
        )
        return
    sign = _sign_of_another_machine(node, at_ca)
    if sign:
        yield holds.name_in_use(node.name, sign)
    elif node.delegate and node.delegate.is_puppetdb_silent:
        yield Hold(
            "authority_unusable",
            f"The PuppetDB in the CA host's puppetdb.conf does not answer, so another machine may be using {node.name} "
            f"unseen. Bring it back, or add: nodecert_force_reenrol: [{node.name}]",
        )


def refusals(node: PuppetNode, asked: Identity, wanted: Identity, *, new_key: bool) -> Holds:
    """Check now what the CA or the server would refuse only once the old certificate is gone."""
    reasons = list(_refused_name(node))
    for oid in sorted({*asked.extensions, *wanted.extensions}):
        if not oid.startswith(_ACCEPTED_ARCS) or name_of(oid) == "pp_cli_auth":
            reasons.append(f"A Puppet CA does not sign the extension {name_of(oid)}.")
            reasons.append("Take it out of csr_attributes.yaml.")
    for alt_name in sorted(wanted.alt_names):
        if not _ACCEPTED_ALT_NAME.fullmatch(alt_name):
            reasons.append(f"A Puppet CA does not sign the alt name {alt_name!r}.")
    if new_key:
        reasons += _refused_key(node)
    if reasons:
        yield Hold("ca_would_refuse", " ".join(reasons))


def cannot_revoke(node: PuppetNode) -> Holds:
    """Hold a plan whose purpose is to revoke a certificate that the CA has no record of, and its API cannot name."""
    cert, at_ca, reading = node.cert, node.cert_at_ca, node.delegate
    if not cert or not node.is_good(cert) or not reading:
        return
    if reading.can_set_aside or any(each.record and each.serial == cert.serial for each in reading.earlier):
        return
    has_lost_record = not at_ca or at_ca.key_sha256 in node.staged_keys
    if has_lost_record and at_ca != cert:
        yield Hold(
            "ca_would_refuse",
            f"The CA no longer has the record of serial {shown_serial(cert.serial)}, so its API cannot revoke it. "
            f"Make the CA host the delegate, or copy {node.cert_file.path} into the CA's signed folder.",
        )


def previous_name_unsettled(old_names: Sequence[str | None], policy: PuppetPolicy) -> Holds:
    if old_names and not policy.previous_name:
        name = old_names[0]
        yield Hold(
            "previous_name_unsettled",
            f"The node was enrolled as {name}. To carry its trusted facts over "
            f"and retire that name, add: nodecert_previous_name: {name}. "
            "To leave that name alone, add: nodecert_previous_name: none",
        )


def _refused_name(node: PuppetNode) -> Iterator[str]:
    if node.name.endswith("."):
        cause = ""
        if "certname" not in node.settings["explicit"]:
            cause = ", which Facter adds for `search .` in resolv.conf"
        yield (
            f"The certname {node.name} ends in a dot{cause}, "
            "and the server would refuse it its own catalog. "
            f"Run `puppet config set certname {node.name.rstrip('.')} --section main` on the node."
        )
    elif not _ACCEPTED_NAME.fullmatch(node.name) and not node.has_ruby_master:
        yield (
            f"Puppet Server takes no request for the name {node.name}. "
            "A name has only letters, digits, '_', '-' and single dots, and no '-' at either end. "
            "Rename the node, with nodecert_previous_name."
        )


def _refused_key(node: PuppetNode) -> Iterator[str]:
    settings = node.settings
    if settings["key_type"] == "ec":
        curve = settings["named_curve"]
        if curve not in _CURVES_OF_JAVA:
            yield f"The server takes no key on the curve {curve}. Set named_curve to prime256v1."
    elif settings["key_type"] == "rsa":
        bits = settings["keylength"]
        # A broken node is given a longer key. For a working node, the operator decides.
        if bits < SHORTEST_RSA_KEY and node.works:
            yield f"A new key of {bits} bits would be refused. Set keylength to 2048 or more."


def _sign_of_another_machine(node: PuppetNode, at_ca: Certificate) -> str | None:
    own = node.own_cert
    if own and own != at_ca:
        is_superseded = at_ca.not_before >= own.not_before
        if is_superseded and is_verified(node, own):
            issued = iso(at_ca.not_before)
            return f"the CA's certificate, of {issued}, is for another key and newer than this node's own"
    heard = node.delegate.last_heard if node.delegate else None
    if heard is None or node.uptime is None:
        return None
    if heard >= node.uptime:
        return None  # That may have been this machine, before it was rebuilt.
    if node.last_run_age is not None and node.last_run_age <= heard + _SLACK_SECONDS:
        return None  # That was this node, before it lost its key.
    return f"the server heard from it {heard} s ago, since this node booted"


def _sign_of_infrastructure(node: PuppetNode, answer: CaAnswer) -> str | None:
    if node.infrastructure_files:
        return f"it has {node.infrastructure_files[0]}"
    routes = node.config["ca_routes"] + node.config["server_routes"]
    servers = {route["host"].lower() for route in routes}
    if node.name == "ca" or node.name in servers:
        return "that is the name of the CA or its server"
    if node.name in answer.get("own_names", ()):
        return _IS_OWN_NAME
    for handshake in node.handshakes:
        if handshake.leaf and node.name in (handshake.leaf.name, *handshake.leaf.host_names):
            return f"{handshake.address} serves under that name"
    for cert in (previous_certificate(node), node.own_cert):
        if cert:
            sign = sign_of_infrastructure(node.name, cert.extensions, cert.alt_names, servers)
            if sign:
                return sign
    return None
