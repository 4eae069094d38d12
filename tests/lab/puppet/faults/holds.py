# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nodes whose repair must wait for the operator, and nodes that share an identity."""

from __future__ import annotations

import shutil
from pathlib import Path

from .. import pki
from ..node import Node
from .identity import MISMATCH, UNSIGNED
from .recipe import ANY, WORKS, End, recipe, setting
from .site import FACTS, PASSWORD, Site, forget

OTHER_KEY = "ca_holds_other_key"


def _vouch_for_certname(node: Node) -> None:
    node.extra_variables["nodecert_name"] = node.certname


def _take_own_name(node: Node) -> None:
    del node.extra_variables["nodecert_name"]
    node.wipe()
    node.configure(certname=node.name)


def _give_right_ca(node: Node) -> None:
    node.extra_variables.update(node.ca.variables)


def _run_lock(node: Node) -> Path:
    return node.vardir / "state" / "agent_catalog_run.lock"


def _leave_old_name_alone(node: Node) -> None:
    node.extra_variables["nodecert_previous_name"] = "none"


@recipe(
    UNSIGNED,
    "identity_renamed",
    "not_enrolled",
    hold="previous_name_unsettled",
    lift=_leave_old_name_alone,
    end=End.ENROLLED,
)
def certname_changed(node: Node, site: Site) -> None:
    node.write_csr_attributes({})
    node.enrol()
    node.configure(certname=f"renamed-{node.name}")
    _vouch_for_certname(node)


@recipe(MISMATCH, OTHER_KEY, also=["stray_ssldir"], hold="identity_found_elsewhere")
def identity_is_in_another_folder(node: Node, site: Site) -> None:
    node.ssldir.rename(node.confdir / "ssl")


@recipe(
    "has expired",
    OTHER_KEY,
    "cert_expired",
    hold="name_in_use",
    lift=setting(nodecert_force_reenrol=True),
    end=End.REENROLLED,
)
def name_has_a_successor(node: Node, site: Site) -> None:
    node.enrol(days=(-365, -1), facts=FACTS)
    node.ca.issue(node.certname, pki.new_key(), facts=FACTS)


@recipe(WORKS, "cert_expiring", hold="ca_would_refuse")
def renewal_of_a_name_that_only_an_older_ca_signed(node: Node, site: Site) -> None:
    forget(node)
    node.configure(certname=f"{node.name}-")
    _vouch_for_certname(node)
    node.enrol(days=(-5 * 365, 10))
    node.extra_variables["nodecert_renew_within"] = 30


@recipe(WORKS, "identity_drift", hold="ca_would_refuse")
def forced_with_an_extension_that_no_ca_signs(node: Node, site: Site) -> None:
    node.write_csr_attributes({"1.3.6.1.4.1.34380.1.5": "x"})
    node.extra_variables.update(nodecert_force_reenrol=True, nodecert_puppet_extensions="requested")


@recipe("unable to get local issuer", "ca_changed", hold="identity_would_change")
def replaced_ca_would_cost_the_role(node: Node, site: Site) -> None:
    forget(node)
    earlier = pki.new_chain()
    node.write(node.bundle_file, pki.pem(*(link.certificate for link in earlier)))
    node.write(node.crl_file, pki.pem(*(link.crl() for link in earlier)))
    node.write(node.cert_file, pki.pem(earlier[0].issue(node.certname, node.replace_key().public_key(), facts=FACTS)))


@recipe(
    MISMATCH, OTHER_KEY, hold="name_not_vouched", lift=setting(nodecert_domains=["example.com"]), end=End.REENROLLED
)
def rebuilt_with_a_domain(node: Node, site: Site) -> None:
    forget(node)
    node.configure(certname=f"{node.name}.example.com")
    node.ca.issue(node.certname, pki.new_key())


@recipe(MISMATCH, OTHER_KEY, hold="infrastructure_host")
def rebuilt_ca_administrator(node: Node, site: Site) -> None:
    node.enrol(facts={**FACTS, "pp_cli_auth": "true"})
    node.wipe()


@recipe(MISMATCH, "cert_key_mismatch", OTHER_KEY, hold="infrastructure_host")
def ca_host_with_key_replaced(node: Node, site: Site) -> None:
    (node.ssldir / "ca").mkdir()
    node.write(node.ssldir / "ca" / "ca_key.pem", pki.pem(pki.new_key()))
    node.write(node.ssldir / "ca" / "ca_crt.pem", node.ca.bundle_file.read_bytes())
    node.replace_key()


@recipe(MISMATCH, "duplicate_name", OTHER_KEY, hold="duplicate_name", lift=_take_own_name, end=End.ENROLLED)
def clone_with_its_own_key(node: Node, site: Site) -> None:
    forget(node)
    node.configure(certname=site.companion(node).certname)
    _vouch_for_certname(node)
    node.trust()
    node.replace_key()


@recipe(WORKS, "duplicate_name", "shared_key", status=ANY)
def clone_with_copied_ssldir(node: Node, site: Site) -> None:
    forget(node)
    original = site.companion(node)
    node.configure(certname=original.certname)
    _vouch_for_certname(node)
    shutil.copytree(original.ssldir, node.ssldir)


@recipe(WORKS, "shared_key", status=ANY)
def key_baked_into_the_image(node: Node, site: Site) -> None:
    node.enrol(site.companion(node).key, facts=FACTS)


@recipe(
    MISMATCH,
    OTHER_KEY,
    hold="identity_would_change",
    lift=setting(nodecert_puppet_extensions={"pp_role": "db"}),
    end=End.REENROLLED,
    facts={"pp_role": "db"},
)
def rebuilt_with_another_role(node: Node, site: Site) -> None:
    node.wipe()
    node.write_csr_attributes({"pp_role": "db"}, password=PASSWORD)


@recipe(
    UNSIGNED,
    "csr_pending",
    hold="identity_would_change",
    lift=setting(nodecert_puppet_extensions="requested"),
    end=End.MENDED,
    facts=FACTS,
)
def pending_request_claims_a_role(node: Node, site: Site) -> None:
    forget(node)
    node.write_csr_attributes(FACTS)
    node.submit_request(facts=FACTS)


@recipe(UNSIGNED, "not_enrolled", hold="identity_would_change")
def asks_for_authorisation(node: Node, site: Site) -> None:
    forget(node)
    node.write_csr_attributes({"pp_auth_role": "admin"})
    node.extra_variables.update(
        nodecert_puppet_extensions="requested", nodecert_puppet_ca_allows=["authorization_extensions"]
    )


@recipe(
    MISMATCH,
    OTHER_KEY,
    hold="identity_would_change",
    lift=setting(nodecert_addresses=["www.example.com"], nodecert_puppet_ca_allows=["alt_names"]),
    end=End.REENROLLED,
)
def rebuilt_with_an_alt_name(node: Node, site: Site) -> None:
    site.move_to_stand_in(node)
    node.wipe()
    node.configure(dns_alt_names="www.example.com")


@recipe(MISMATCH, OTHER_KEY, hold="ca_access_missing", lift=_give_right_ca, end=End.REENROLLED)
def rebuilt_without_a_credential(node: Node, site: Site) -> None:
    node.wipe()
    node.extra_variables.update(nodecert_puppet_ca_cert=None, nodecert_puppet_ca_key=None)


@recipe(MISMATCH, OTHER_KEY, hold="ca_access_missing", lift=_give_right_ca, end=End.REENROLLED)
def rebuilt_with_a_weak_credential(node: Node, site: Site) -> None:
    node.wipe()
    ordinary = site.enrolled(f"user-of-{node.name}")
    node.extra_variables.update(nodecert_puppet_ca_cert=ordinary.cert_file, nodecert_puppet_ca_key=ordinary.key_file)


@recipe(MISMATCH, OTHER_KEY, hold="wrong_authority", lift=_give_right_ca, end=End.REENROLLED)
def rebuilt_at_another_ca(node: Node, site: Site) -> None:
    site.move_to_stand_in(node)
    node.wipe()
    node.extra_variables.update(site.ca.variables)


@recipe(
    "already in progress",
    "cert_expiring",
    status="warning",
    hold="agent_busy",
    lift=lambda node: _run_lock(node).unlink(),
    end=End.RENEWED,
)
def renewal_during_a_run(node: Node, site: Site) -> None:
    node.enrol(days=(-5 * 365, 10), facts=FACTS)
    node.extra_variables.update(nodecert_renew_within=30, nodecert_lock_timeout=2)
    _run_lock(node).write_text(str(site.keep_running("ruby", "-e", "sleep", "puppet", "agent")))
