# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The machine changes under an agent that has run well: its mounts, its links, and how its files are encoded."""

from __future__ import annotations

import shutil
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, NoEncryption, PrivateFormat

from ...processes import free_port
from .. import pki
from ..node import Node
from .recipe import WORKS, End, recipe
from .site import FACTS, Site, run_well

LATIN_1_NOTE = "# Autorité de certification\n".encode("latin-1")


@recipe("Read-only file system", "agent_cannot_write", explains="/ssl is on a read-only file system")
def ssldir_read_only(node: Node, site: Site) -> None:
    run_well(node)
    site.make_read_only(node.ssldir)


@recipe("Read-only file system", "agent_cannot_write", explains="/cache/state is on a read-only file system")
def vardir_read_only(node: Node, site: Site) -> None:
    run_well(node)
    site.make_read_only(node.vardir / "state")


@recipe("Read-only file system", "agent_cannot_write", explains="/certs/.*pem is on a read-only file system")
def read_only_certificate_has_a_wrong_mode(node: Node, site: Site) -> None:
    run_well(node)
    node.cert_file.chmod(0o600)
    site.make_read_only(node.cert_file.parent)


@recipe("Read-only file system", "agent_cannot_write", explains="/public_keys is on a read-only file system")
def read_only_folder_has_a_wrong_mode(node: Node, site: Site) -> None:
    run_well(node)
    (node.ssldir / "public_keys").chmod(0o700)
    site.make_read_only(node.ssldir / "public_keys")


@recipe(WORKS)
def read_only_certificates_have_their_modes(node: Node, site: Site) -> None:
    run_well(node)
    node.configure(prerun_command="true")
    site.make_read_only(node.cert_file.parent)


@recipe("No space left on device", "agent_cannot_write", explains="/ssl is on a full file system")
def ssldir_full(node: Node, site: Site) -> None:
    run_well(node)
    site.fill(node.ssldir)


@recipe("No space left on device", "agent_cannot_write", explains="/catalog is on a full file system")
def catalog_cache_full(node: Node, site: Site) -> None:
    run_well(node)
    site.fill(node.vardir / "client_data")


@recipe("No space left on device", "agent_cannot_write", explains="no inode left")
def inodes_used_up(node: Node, site: Site) -> None:
    run_well(node)
    site.fill(node.vardir / "state", inodes=True)


@recipe("Read-only file system", "agent_cannot_write", "key_unusable", explains="read-only")
def read_only_and_key_lost(node: Node, site: Site) -> None:
    """A repair could revoke, and then not install"""
    node.key_file.unlink()
    site.make_read_only(node.ssldir)


@recipe(
    "Error", "agent_cannot_write", also=["ca_holds_other_key"], explains="is a link to .*/volume/ssl, which does not"
)
def ssldir_is_on_a_volume_that_is_gone(node: Node, site: Site) -> None:
    node.wipe()
    node.ssldir.symlink_to(node.folder / "volume" / "ssl")


@recipe(WORKS)
def vardir_is_yet_to_be_made(node: Node, site: Site) -> None:
    """Puppet's library makes the parents of these folders as it reads its settings, which a diagnosis must not"""
    node.configure(vardir=node.folder / "var" / "cache", logdir=node.folder / "var-log" / "puppet")


@recipe("invalid byte sequence in UTF-8", "ca_bundle_damaged", explains="UTF-8, on line 1", end=End.MENDED)
def bundle_has_a_latin_1_comment(node: Node, site: Site) -> None:
    run_well(node)
    node.write(node.bundle_file, LATIN_1_NOTE + node.bundle_file.read_bytes())


@recipe("invalid byte sequence in UTF-8", "crl_unusable", explains="UTF-8", end=End.MENDED)
def crl_has_a_latin_1_comment(node: Node, site: Site) -> None:
    node.write(node.crl_file, node.crl_file.read_bytes() + LATIN_1_NOTE)


@recipe(WORKS)
def pair_has_latin_1_comments(node: Node, site: Site) -> None:
    for path in (node.cert_file, node.key_file):
        node.write(path, LATIN_1_NOTE + path.read_bytes())


@recipe("PEM_read_bio_X509|nested asn1|bad end line|no start line", "ca_bundle_damaged", end=End.MENDED)
def link_points_at_older_files(node: Node, site: Site) -> None:
    """The bundle behind the link is older than the last run, which never saw it"""
    certs = node.bundle_file.parent
    older = shutil.copytree(certs, node.folder / "older-certs")
    (older / "ca.pem").write_text(node.bundle_file.read_text().replace("\n", " "))
    run_well(node)
    certs.rename(node.folder / "newer-certs")
    certs.symlink_to(older)


@recipe("Connection refused", "crl_unusable", "ca_unreachable", explains="setting ca_server(?s:.*)no CA gives it one")
def crl_lost_while_the_ca_is_away(node: Node, site: Site) -> None:
    node.configure(ca_server="localhost", ca_port=free_port())
    run_well(node)
    node.crl_file.unlink()


@recipe("Unsupported key", "key_unusable", also=["ca_holds_other_key"], explains="RSA and EC", end=End.REENROLLED)
def key_of_a_kind_that_the_agent_lacks(node: Node, site: Site) -> None:
    key: Any = ed25519.Ed25519PrivateKey.generate()
    node.write(node.key_file, key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    node.write(node.cert_file, pki.pem(node.ca.issue(node.certname, key, facts=FACTS)))


@recipe(WORKS)
def key_encrypted_and_no_openssl(node: Node, site: Site) -> None:
    encrypted = node.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, BestAvailableEncryption(b"open sesame"))
    node.write(node.key_file, encrypted)
    node.write(node.ssldir / "private" / "password", b"open sesame")
    run_well(node)


@recipe("File exists", "agent_cannot_write", explains="requests is a link to .*/volume, which does not(?s:.*)Mount")
def folder_is_a_dead_link(node: Node, site: Site) -> None:
    run_well(node)
    node.request_file.parent.rmdir()
    node.request_file.parent.symlink_to(node.folder / "volume")


@recipe("Error", "agent_cannot_write", "key_unusable", explains="is a link to .*/volume/key.pem")
def key_is_on_a_volume_that_is_gone(node: Node, site: Site) -> None:
    """A repair would revoke a certificate whose key comes back with the volume"""
    node.key_file.unlink()
    node.key_file.symlink_to(node.folder / "volume" / "key.pem")


@recipe("Is a directory", "agent_cannot_write", explains="run.lock is a folder")
def lock_is_a_folder(node: Node, site: Site) -> None:
    run_well(node)
    (node.vardir / "state" / "agent_catalog_run.lock").mkdir()


@recipe("Is a directory", "files_unreadable", explains="crl.pem is not a regular file(?s:.*)out of the way")
def crl_is_a_folder(node: Node, site: Site) -> None:
    node.crl_file.unlink()
    node.crl_file.mkdir()


@recipe("Is a directory", "agent_cannot_write", notes=["revocation_check_off"], explains="crl.pem is a folder")
def unused_crl_is_a_folder(node: Node, site: Site) -> None:
    node.configure(certificate_revocation="false")
    crl_is_a_folder.build(node, site)


@recipe("Could not configure routes", "config_invalid", explains="routes.yaml.*terminus puppetdb")
def routes_name_a_missing_terminus(node: Node, site: Site) -> None:
    run_well(node)
    (node.confdir / "routes.yaml").write_text("agent:\n  catalog:\n    cache: puppetdb\n")


@recipe(WORKS)
def routes_are_usable(node: Node, site: Site) -> None:
    routes = "master:\n  facts:\n    terminus: puppetdb\nagent:\n  catalog:\n    cache: json\n"
    (node.confdir / "routes.yaml").write_text(routes)


@recipe("Could not intern from json", "config_invalid", explains="routes.yaml.*from sending its facts")
def routes_name_the_usual_terminus(node: Node, site: Site) -> None:
    (node.confdir / "routes.yaml").write_text("agent:\n  catalog:\n    terminus: rest\n")


@recipe("Is a directory", "agent_cannot_write", explains="public_keys.*pem is a folder")
def public_key_is_a_folder(node: Node, site: Site) -> None:
    run_well(node)
    public_key = node.ssldir / "public_keys" / node.key_file.name
    public_key.unlink(missing_ok=True)
    public_key.mkdir()


@recipe(WORKS)
def full_folder_only_needs_its_mode(node: Node, site: Site) -> None:
    site.fill(node.cert_file.parent)
    node.cert_file.parent.chmod(0o700)
    node.cert_file.chmod(0o600)


@recipe("prerun_command", "agent_refuses", status="warning", explains="its prerun_command failed")
def prerun_command_fails(node: Node, site: Site) -> None:
    node.configure(prerun_command="/bin/false")
    node.run_agent()
