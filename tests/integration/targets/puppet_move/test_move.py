# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One run moves the agents that can move, and leaves the others as they were."""

from __future__ import annotations

import hashlib
import json
from types import SimpleNamespace

import pytest
from lab.breadth import THOROUGH
from lab.playbooks import complaints
from lab.processes import free_port
from lab.puppet import pki
from lab.puppet.faults.site import FACTS, PASSWORD, run_well
from lab.puppet.stand_in import StandInCa

# It has the lab node's own lines in front, and is saved as Notepad would.
ELABORATE = """\
# Managed by hand, in Zürich.
  report_server=old.invalid
report_port = 8141
ca_fingerprint = {pin}

[agent]
server = "old.invalid"
server_list = localhost:{port},spare.invalid
ca_server = localhost
ca_port = {port}
use_srv_records = false
runinterval = 1h

[user]
server = old.invalid
"""
MOVED = ["plain", "elaborate", "same-ca"]
HELD = {
    "flag": ("setting_from_flag", "--serverport="),
    "taken": ("name_in_use", "The new CA already has a certificate"),
    "unreachable": ("new_server_unusable", "refused"),
    "unverified": ("new_server_unusable", "does not verify against nodecert_puppet_ca_bundle"),
    "malformed": ("new_server_unusable", "must be a host name"),
    "follower": ("new_server_unusable", "write out the present value: certdir = "),
}
if THOROUGH:
    MOVED += ["compiler", "old-ca-gone", "rebuilt", "forced", "linked", "agreeing-flag"]
    HELD["requested"] = ("name_in_use", "The new CA already has a request")
    HELD["revoked"] = ("revoked_on_purpose", "Somebody has revoked")
    HELD["facts-unverified"] = ("identity_would_change", "nodecert_puppet_previous_bundle")
    HELD["misnamed"] = ("new_server_unusable", "other.example")
    HELD["both-bundles"] = ("ca_access_missing", "has the old CA too")


class Cases:
    """Each method sets up the node of its name. It returns the server that the node is to get, if not the new CA."""

    def __init__(self, site, old, new):
        self.site, self.old, self.new = site, old, new

    def plain(self, node):
        def catalog(call):
            if call.path == "/puppet/v3/catalog/plain":
                parameters = {"content": node.config_file.read_text()}
                file = {"type": "File", "title": str(node.config_file), "parameters": parameters, "tags": []}
                return 200, {"name": "plain", "environment": "production", "version": 1, "resources": [file]}
            return None

        self.old.intercept = catalog
        run_well(node)

    def elaborate(self, node):
        pin = hashlib.sha256(self.old.bundle_file.read_bytes()).hexdigest()
        text = node.config_file.read_text() + ELABORATE.format(port=self.old.port, pin=pin)
        node.config_file.write_bytes(text.replace("\n", "\r\n").encode())
        node.config_file.chmod(0o640)
        # Now only the old certificate knows the trusted facts.
        node.enrol(facts=FACTS, alt_names=["www.example.test"])
        (node.confdir / "csr_attributes.yaml").unlink()
        node.extra_variables["nodecert_puppet_ca_allows"] = "alt_names"

    def same_ca(self, node):
        node.extra_variables.update(self.old.variables)
        parameters = {"context": f"/files{node.config_file}/main", "changes": ["set server localhost"]}
        catalog = node.vardir / "client_data" / "catalog" / f"{node.certname}.json"
        catalog.parent.mkdir(parents=True)
        catalog.write_text(json.dumps({"resources": [{"type": "Augeas", "title": "server", "parameters": parameters}]}))
        return self._compiler(node, self.old)

    def compiler(self, node):
        return self._compiler(node, self.new)

    def old_ca_gone(self, node):
        node.configure(serverport=free_port())

    def rebuilt(self, node):
        node.wipe()
        (node.confdir / "csr_attributes.yaml").unlink()

    def forced(self, node):
        self.taken(node)
        node.extra_variables["nodecert_force_reenrol"] = node.name

    def linked(self, node):
        node.config_file.symlink_to(node.config_file.rename(node.home / "puppet.conf"))

    def agreeing_flag(self, node):
        node.agent_flags.append(f"--serverport={self.new.port}")
        node.extra_variables["nodecert_puppet_settings"] = {"serverport": self.new.port}

    def flag(self, node):
        node.extra_variables["nodecert_puppet_settings"] = {"serverport": self.old.port}

    def follower(self, node):
        """The path of its certificate depends on the port, by way of certdir."""
        (node.ssldir / "certs").rename(node.ssldir / f"certs-{self.old.port}")
        node.configure(certdir="$ssldir/certs-$serverport")

    def taken(self, node):
        self.new.issue(node.name, pki.new_key())

    def requested(self, node):
        self.new.submit(node.name, pki.new_request(node.name, pki.new_key()))

    def revoked(self, node):
        self.old.revoke(node.name)

    def facts_unverified(self, node):
        (node.confdir / "csr_attributes.yaml").unlink()
        node.extra_variables["nodecert_puppet_previous_bundle"] = ""

    def both_bundles(self, node):
        both = self.site.scratch / "both.pem"
        both.write_bytes(self.new.bundle_file.read_bytes() + self.old.bundle_file.read_bytes())
        node.extra_variables["nodecert_puppet_ca_bundle"] = str(both)

    def unreachable(self, node):
        node.extra_variables["nodecert_puppet_new_server"] = f"localhost:{free_port()}"

    def unverified(self, node):
        self._server(node)

    def misnamed(self, node):
        self._server(node, chain=self.new.chain, server_name="other.example")

    def malformed(self, node):
        node.extra_variables["nodecert_puppet_new_server"] = "localhost\nssldir = /tmp"

    def _compiler(self, node, ca):
        server = self._server(node, chain=ca.chain)
        server.intercept = lambda call: (404, "Not Found") if call.path.startswith("/puppet-ca/") else None
        return server

    def _server(self, node, **options):
        server = self.site.enter_context(StandInCa(self.site.scratch / f"server-of-{node.name}", **options))
        node.extra_variables["nodecert_puppet_new_server"] = f"localhost:{server.port}"
        return server


@pytest.fixture(scope="module")
def fleet(site, old, new, play):
    nodes = {name: site.enrolled(name) for name in (*MOVED, *HELD)}
    cases = Cases(site, old, new)
    servers = {name: getattr(cases, name.replace("-", "_"))(node) or new for name, node in nodes.items()}
    before = {name: node.snapshot() for name, node in nodes.items()}
    configs = {name: node.config_file.read_bytes() for name, node in nodes.items()}
    revoked = old.revoked_serials()
    moved = play("repair", nodes.values(), "-vvv")
    after = {name: node.snapshot() for name, node in nodes.items()}
    return SimpleNamespace(**locals())


def finding(outcome, host, code):
    [only] = [each for each in outcome.report["hosts"][host]["findings"] if each["code"] == code]
    return only


def test_only_the_hosts_that_are_held_fail(fleet):
    assert fleet.moved.failed == set(HELD), fleet.moved.output[-5000:]
    assert not complaints(fleet.moved.output)
    assert PASSWORD not in fleet.moved.output


@pytest.mark.parametrize("name", MOVED)
def test_the_agent_gets_its_catalog_from_the_new_server(fleet, server_of, name):
    assert server_of(fleet.nodes[name], fleet.servers[name]) is fleet.servers[name]
    assert pki.trusted_facts(fleet.nodes[name].certificate) == FACTS
    assert fleet.moved.report["hosts"][name]["goal"] == "move"
    assert "moved" in fleet.moved.codes(name, "info")


@pytest.mark.parametrize("name", HELD)
def test_a_host_that_cannot_move_is_told_why_and_is_unchanged(fleet, name):
    code, words = HELD[name]
    [hold] = fleet.moved.report["hosts"][name]["held"]
    assert hold["code"] == code and words in hold["message"]
    assert fleet.after[name] == fleet.before[name]
    assert (fleet.moved.report["hosts"][name]["status"] == "broken") == (name == "revoked")


def test_each_setting_changes_where_it_stands_and_the_rest_of_the_file_stays(fleet, old, new):
    node, expected = fleet.nodes["elaborate"], fleet.configs["elaborate"].decode()
    pins = [hashlib.sha256(ca.bundle_file.read_bytes()).hexdigest() for ca in (old, new)]
    changes = [pins, (",spare.invalid", ""), ('"old.invalid"', "localhost"), ("old.invalid", "localhost")]
    for was, becomes in [*changes, ("= 8141", f"= {new.port}"), (f"{old.port}\r", f"{new.port}\r")]:
        expected = expected.replace(was, becomes)
    assert node.config_file.read_bytes().decode() == expected
    assert fleet.after["elaborate"]["etc/puppet.conf"][:3] == fleet.before["elaborate"]["etc/puppet.conf"][:3]
    assert "www.example.test" in pki.dns_names(node.certificate)


def test_under_the_same_ca_only_the_settings_change_and_the_ca_stays_within_reach(fleet, old):
    before, after = fleet.before["same-ca"], fleet.after["same-ca"]
    assert [path for path in before if before[path] != after[path]] == ["etc/puppet.conf"]
    assert f"ca_port = {old.port}\n" in fleet.nodes["same-ca"].config_file.read_text()
    assert "old_key_still_valid" not in fleet.moved.codes("same-ca", "info")


def test_the_report_says_what_is_left_to_do(fleet, old):
    assert old.revoked_serials() == fleet.revoked
    assert "decommission" in finding(fleet.moved, "plain", "old_key_still_valid")["advice"]
    assert f"File[{fleet.nodes['plain'].config_file}]" in finding(fleet.moved, "plain", "config_managed")["message"]
    assert "Augeas[server]" in finding(fleet.moved, "same-ca", "config_managed")["message"]
    assert "config_managed" not in fleet.moved.codes("elaborate")


def test_the_move_is_in_the_record_of_changes(fleet, new):
    moves = [line for line in fleet.moved.recorded("move") if line["name"] == "plain"]
    assert moves[-1]["details"] == {"server": f"localhost:{new.port}"}


def test_a_second_run_changes_nothing(fleet, play):
    nodes = [fleet.nodes[name] for name in MOVED]
    before = [node.snapshot() for node in nodes]
    for node in nodes:
        node.extra_variables.pop("nodecert_force_reenrol", None)
    again = play("repair", nodes)
    assert again.returncode == 0, again.output
    assert [node.snapshot() for node in nodes] == before
    assert all("moved" in again.codes(name, "info") for name in MOVED)


@pytest.mark.thorough
def test_a_path_that_followed_the_server_moves_once_it_is_written_out(fleet, play, server_of, new):
    node = fleet.nodes["follower"]
    [hold] = fleet.moved.report["hosts"][node.name]["held"]
    node.configure(certdir=hold["message"].rpartition("certdir = ")[2])
    moved = play("repair", [node])
    assert moved.returncode == 0, moved.output
    assert server_of(node) is new


def test_a_restore_moves_the_node_back(fleet, play, server_of, old):
    node = fleet.nodes["elaborate"]
    folder = fleet.moved.report["hosts"][node.name]["done"][-1]["quarantine"]
    task = {"nodecert.enrolment.quarantine_restore": {"path": folder}}
    restored = play([{"hosts": "all", "gather_facts": False, "tasks": [task]}], [node])
    assert restored.returncode == 0, restored.output
    assert node.config_file.read_bytes() == fleet.configs[node.name]
    assert server_of(node) is old
