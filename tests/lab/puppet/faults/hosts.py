# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Healthy nodes that look odd, and faults of the host, its configuration or its way to the server."""

from __future__ import annotations

import codecs
import json
import shutil

from cryptography.hazmat.primitives.asymmetric import ec

from ...processes import free_port
from .. import listeners, pki
from ..node import Node
from .recipe import ANY, WORKS, recipe
from .site import Site, forget


@recipe(WORKS)
def healthy(node: Node, site: Site) -> None:
    """Healthy"""


@recipe(WORKS)
def healthy_though_unusual(node: Node, site: Site) -> None:
    """An EC key, a third of a 60-day certificate spent, and a lock that a dead run left"""
    node.enrol(ec.generate_private_key(ec.SECP256R1()), days=(-20, 40))
    (node.vardir / "state" / "agent_catalog_run.lock").write_text("4194303")


@recipe(
    None, "host_unreachable", status="unreachable", explains="check_connection(?s:.*)auto_ssh|auto_ssh(?s:.*)check_c"
)
def ssh_refused(node: Node, site: Site) -> None:
    node.extra_variables.update(
        ansible_connection="ssh", ansible_host="127.0.0.1", ansible_port=free_port(), ansible_ssh_args="-F none"
    )


@recipe(None, "python_unusable", status="unknown", explains="3.8 or later")
def python_too_old(node: Node, site: Site) -> None:
    """All that Python 3.6 says to a module"""
    node.interpreter.write_text(
        "#!/bin/sh\necho 'SyntaxError: future feature annotations is not defined' >&2\nexit 1\n"
    )


@recipe("Invalid duration format", "config_invalid", explains=r"line \d+: runinterval")
def duration_in_words(node: Node, site: Site) -> None:
    node.configure(runinterval="30 min")


@recipe("for boolean parameter: noop", "config_invalid", explains=r"line \d+: .*noop")
def comment_after_a_boolean(node: Node, site: Site) -> None:
    node.configure(noop="true # for now")


@recipe("for parameter log_level", "config_invalid", explains="log_level")
def fault_in_the_users_section(node: Node, site: Site) -> None:
    node.config_file.write_text(node.config_file.read_text() + "[user]\nlog_level = loud\n")


@recipe("nothing", "config_invalid", explains=r"line \d+: .*nothing")
def unknown_variable_in_a_path(node: Node, site: Site) -> None:
    node.configure(clientbucketdir="$nothing/bucket")


@recipe(WORKS, "config_invalid", explains="splay")
def value_that_only_the_service_reads(node: Node, site: Site) -> None:
    node.configure(splay="maybe")


@recipe("pp_rolle", "config_invalid", "not_enrolled", explains="pp_rolle")
def trusted_fact_misspelt(node: Node, site: Site) -> None:
    forget(node)
    node.write_csr_attributes({"pp_rolle": "web"})


@recipe("Forbidden request", "identity_rejected", explains="ends in a dot")
def certname_ends_in_a_dot(node: Node, site: Site) -> None:
    forget(node)
    node.configure(certname=f"{node.name}.")
    node.enrol()


@recipe(WORKS)
def service_runs_with_another_ssldir(node: Node, site: Site) -> None:
    elsewhere = node.ssldir.rename(node.folder / "elsewhere")
    node.agent_flags = [f"--ssldir={elsewhere}"]
    site.keep_running(
        "ruby", "-e", "sleep", "puppet", "agent", f"--config={node.config_file}", "--ssldir", str(elsewhere)
    )


@recipe(WORKS)
def proxy_password_is_part_of_the_name(node: Node, site: Site) -> None:
    node.extra_variables["nodecert_puppet_settings"] = {"http_proxy_password": "proxy"}


@recipe(None, "python_unusable", status="unknown")
def python_missing(node: Node, site: Site) -> None:
    node.interpreter.unlink()


@recipe(None, also=["agent_not_found"], notes=["agent_not_found"], status="no_agent", explains=r"etc/puppet\.conf")
def no_agent(node: Node, site: Site) -> None:
    node.wipe()
    shutil.rmtree(node.confdir)
    (node.bin / "puppet").unlink()


@recipe(WORKS, "files_unreadable", status="unknown", explains="become")
def login_without_privilege(node: Node, site: Site) -> None:
    node.log_in_as("nobody")


@recipe("Could not parse", "config_invalid", explains=r"line 1\b")
def config_with_bom(node: Node, site: Site) -> None:
    _discard_config(node, codecs.BOM_UTF8 + node.config_file.read_bytes())


@recipe("Could not parse", "config_invalid", explains=r"line 3\b")
def config_with_semicolon_comment(node: Node, site: Site) -> None:
    _discard_config(node, b"# Managed by hand\n\n; since 2019\n" + node.config_file.read_bytes())


@recipe("Certificate names must be lower case", "config_invalid", explains=r"line 2\b")
def certname_in_upper_case(node: Node, site: Site) -> None:
    node.configure(certname=node.certname.upper())


@recipe("Connection refused", "ca_unreachable", explains="refused")
def port_closed(node: Node, site: Site) -> None:
    node.configure(serverport=free_port())


@recipe("getaddrinfo", "ca_unreachable", explains=r"puppet\.invalid")
def server_name_unresolved(node: Node, site: Site) -> None:
    node.configure(server="puppet.invalid")


@recipe("Certificate 'CN=.*' is revoked", "ca_unreachable", "cert_revoked", hold=ANY)
def port_closed_and_revoked(node: Node, site: Site) -> None:
    node.ca.revoke(node.certname)
    node.trust()
    node.configure(serverport=free_port())


@recipe("unexpected eof while reading", "handshake_failed")
def server_hangs_up(node: Node, site: Site) -> None:
    """Its server closes the connection before the TLS hello"""
    node.configure(serverport=site.listen(listeners.hang_up))


@recipe("Connection reset by peer", "handshake_failed")
def server_resets(node: Node, site: Site) -> None:
    node.configure(serverport=site.listen(listeners.reset))


@recipe("wrong version number", "handshake_failed")
def server_speaks_no_tls(node: Node, site: Site) -> None:
    node.configure(serverport=site.listen(listeners.speak_plain_http))


@recipe("did not match server certificate", "server_name_mismatch", explains=r"other\.example")
def server_has_another_name(node: Node, site: Site) -> None:
    site.move_to_stand_in(node, server_name="other.example")


@recipe(WORKS, notes=["stray_ssldir"])
def stray_ssldir(node: Node, site: Site) -> None:
    """Somebody ran the agent without sudo"""
    keys = node.home / ".puppetlabs" / "etc" / "puppet" / "ssl" / "private_keys"
    keys.mkdir(parents=True)
    (keys / node.key_file.name).write_bytes(pki.pem(pki.new_key()))


@recipe("administratively disabled", notes=["agent_disabled"], status="healthy", explains="database move")
def agent_disabled(node: Node, site: Site) -> None:
    (node.vardir / "state" / "agent_disabled.lock").write_text(json.dumps({"disabled_message": "database move"}))


@recipe(WORKS, notes=["revocation_check_off"])
def revocation_check_off(node: Node, site: Site) -> None:
    node.configure(certificate_revocation="false")
    node.crl_file.unlink()


def _discard_config(node: Node, content: bytes) -> None:
    node.config_file.write_bytes(content)
    # Without these, the agent would ask a default port to sign this machine's name.
    node.agent_flags = [f"--certname={node.certname}", f"--serverport={free_port()}"]
