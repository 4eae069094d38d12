# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Where nodecert_puppet_settings makes us examine another agent than the one that the node would run by itself.

Nobody can read the flags of an agent that cron starts, so the operator's word stands. But a repair must leave alone
what the node needs if that word is wrong, and a running daemon shows whether it is.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final, Literal

from ...module_utils._puppet.evidence import Config, PuppetEvidence
from .._model.evidence import CertificateFile, KeyFile
from .._model.findings import Finding, some
from .._model.steps import Hold, Step
from .catalogue import found
from .destination import shown
from .evidence import PuppetNode
from .settings import PuppetPolicy

_ROUTING = ("server", "server_list", "serverport", "masterport", "ca_server", "ca_port", "use_srv_records")
_ROUTES: Final = ("server_routes", "ca_routes")
_IDENTITY: tuple[Literal["certname", "hostcert", "hostprivkey"], ...] = ("certname", "hostcert", "hostprivkey")


def findings(node: PuppetNode, policy: PuppetPolicy) -> Iterator[Finding]:
    own = _with_other_server(node, policy)
    if own:
        is_running = own["config"]["is_running"]
        source = "The agent's running service has" if is_running else "Without those flags, it has"
        message = (
            f"This diagnosis is of an agent with {_servers(node.config)}, as nodecert_puppet_settings says. "
            f"{source} {_servers(own['config'])}."
        )
        yield found("settings_overridden", message, severity="warning" if is_running else "info")


def holds(node: PuppetNode, policy: PuppetPolicy, staged: Sequence[str], steps: Sequence[Step]) -> Iterator[Hold]:
    """`staged` has the settings of the files that the steps replace."""
    own = _with_other_server(node, policy)
    is_running = own is not None and own["config"]["is_running"]
    if own and staged and (is_running or (_changes_ca(node) and "config" not in staged)):
        server = shown(node.config["server_routes"][0]) if node.config["server_routes"] else "HOST"
        first = "take the server out of that variable, and " if is_running else ""
        yield Hold(
            "settings_not_in_use",
            f"The repair would prove its files with {_servers(node.config)}, from nodecert_puppet_settings, "
            f"but the agent's own settings have {_servers(own['config'])}. "
            f"To change its settings and files together, {first}add: nodecert_puppet_new_server: {server}",
        )
    revokes = [str(step.arguments["name"]) for step in steps if step.step == "revoke"]
    differing = _other_identity_at_risk(node, staged, revokes)
    if differing:
        yield Hold(
            "settings_not_in_use",
            f"Without nodecert_puppet_settings the agent has {differing}, and a good certificate that this repair "
            "would put out of use. If the flags are right, write them into puppet.conf too.",
        )


def _with_other_server(node: PuppetNode, policy: PuppetPolicy) -> PuppetEvidence | None:
    """Return the evidence without the overrides, if that agent would take the same certificate to another server."""
    own = node.without_overrides
    if not own or policy.puppet_settings.keys().isdisjoint(_ROUTING):
        return None
    has_same_certificate = own["config"]["settings"]["hostcert"] == node.settings["hostcert"]
    is_elsewhere = any(own["config"][routes] != node.config[routes] for routes in _ROUTES)
    return own if has_same_certificate and is_elsewhere else None


def _changes_ca(node: PuppetNode) -> bool:
    """Whether the node has a certificate or a bundle that would be of use only with another CA's server."""
    if node.cert and not node.is_from_its_ca(node.cert):
        return True
    return node.has_sound_bundle and not node.servers_verify_against(node.bundle)


def _other_identity_at_risk(node: PuppetNode, staged: Sequence[str], revokes: Sequence[str]) -> str | None:
    own = node.without_overrides
    if not own:
        return None
    settings = own["config"]["settings"]
    differing = [name for name in _IDENTITY if settings[name] != node.settings[name]]
    cert = CertificateFile.load(own["cert"]).first
    if not differing or not cert or not KeyFile.load(own["key"]).fits(cert):
        return None
    if cert.name != settings["certname"] or not cert.is_valid_at(node.now) or node.is_on_crl(cert):
        return None
    is_from_this_ca = node.is_from_its_ca(cert)
    replaced = {name for name in staged if settings.get(name) == node.settings.get(name)}
    loses_its_ca = not is_from_this_ca and bool(replaced & {"localcacert", "config"})
    loses_file = bool(replaced & {"hostcert", "hostprivkey"}) or loses_its_ca
    loses_record = is_from_this_ca and cert.name in revokes and (cert.name != node.name or cert == node.cert_at_ca)
    return some(f"{name} = {settings[name]}" for name in differing) if loses_file or loses_record else None


def _servers(config: Config) -> str:
    servers, cas = (some(map(shown, config[routes])) for routes in _ROUTES)
    if not servers:
        return "the servers of its SRV records"
    return f"the server {servers}" if cas == servers else f"the server {servers} and the CA {cas}"
