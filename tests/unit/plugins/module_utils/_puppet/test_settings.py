# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finding the agent's configuration. The target puppet_config compares its values with the real Puppet's."""

from __future__ import annotations

import json
import os

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import layouts, settings, values


class Machine:
    """The known layouts, moved under a folder."""

    def __init__(self, root, monkeypatch):
        self.root, self.monkeypatch = root, monkeypatch
        moved = {layout: self._moved(layout) for layout in layouts.LAYOUTS}
        self.libraries = {name: root / name for name in ("ALL_IN_ONE", "DEBIAN", "PUPPET_3")}
        for name in self.libraries:
            monkeypatch.setattr(layouts, name, moved[getattr(layouts, name)])
        monkeypatch.setattr(layouts, "LAYOUTS", tuple(moved.values()))
        monkeypatch.setattr(layouts, "LIBRARIES", [(path, getattr(layouts, n)) for n, path in self.libraries.items()])
        monkeypatch.setattr(layouts, "HOME_PARENTS", [f"{root}/home"])
        unrecognised = [found._replace(layout=moved[found.layout]) for found in settings._UNRECOGNISED]
        monkeypatch.setattr(settings, "_UNRECOGNISED", unrecognised)
        monkeypatch.setattr(values, "default_certname", lambda: "host.test")
        monkeypatch.setattr(os, "geteuid", lambda: 0)
        monkeypatch.setenv("HOME", f"{root}/home/me")
        for name in ("SUDO_USER", "http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)

    def _moved(self, layout):
        places = {name: getattr(layout, name) for name in ("confdir", "vardir", "ssldir", "cadir")}
        return layout._replace(**{name: f"{self.root}{path}" for name, path in places.items() if path[0] == "/"})

    def install(self, package, version):
        self.write(f"{package}/puppet/version.rb", f"module Puppet\n  PUPPETVERSION = '{version}'\n")

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def log_in_unprivileged(self, *, closed=None):
        self.monkeypatch.setattr(os, "geteuid", lambda: 1234)
        self.monkeypatch.setattr(os, "access", lambda path, mode: not (closed and closed in str(path)))

    def read(self, path=None, **overrides):
        evidence = settings.read_config(path and str(self.root / path), overrides).evidence
        return json.loads(json.dumps(evidence).replace(str(self.root), ""))

    def read_text(self, text, **overrides):
        self.write("x/puppet.conf", text)
        return self.read("x/puppet.conf", **overrides)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    return Machine(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("package", "version", "ssldir", "vardir"),
    [
        ("ALL_IN_ONE", "8.10.0", "/etc/puppetlabs/puppet/ssl", "/opt/puppetlabs/puppet/cache"),
        ("ALL_IN_ONE", "4.10.12", "/etc/puppetlabs/puppet/ssl", "/opt/puppetlabs/puppet/cache"),
        ("DEBIAN", "7.23.0", "/var/lib/puppet/ssl", "/var/cache/puppet"),
        ("DEBIAN", "3.7.2", "/etc/puppet/ssl", "/var/lib/puppet"),
        ("PUPPET_3", "3.8.7", "/etc/puppet/ssl", "/var/lib/puppet"),
    ],
)
def test_agent_without_a_file_has_its_packages_defaults(machine, package, version, ssldir, vardir):
    machine.install(package, version)
    found = machine.read()
    assert (found["state"], found["path"], found["version"]) == ("ok", None, version)
    assert found["settings"]["hostcert"] == f"{ssldir}/certs/host.test.pem"
    assert found["settings"]["agent_disabled_lockfile"] == f"{vardir}/state/agent_disabled.lock"


def test_no_agent_lists_what_was_searched(machine):
    found = machine.read()
    assert found["state"] == "not_found"
    assert found["searched"] == ["/etc/puppetlabs/puppet/puppet.conf", "/etc/puppet/puppet.conf"]


def test_named_file_that_is_missing_is_not_replaced_by_the_installed_agent(machine):
    machine.install("DEBIAN", "7.23.0")
    found = machine.read("absent.conf")
    assert (found["state"], found["searched"]) == ("not_found", ["/absent.conf"])


def test_file_left_by_an_earlier_package_is_ignored(machine):
    machine.install("DEBIAN", "7.23.0")
    machine.write("etc/puppetlabs/puppet/puppet.conf", "certname = old")
    machine.write("etc/puppet/puppet.conf", "certname = new")
    assert machine.read()["settings"]["certname"] == "new"


def test_confdir_on_the_command_line_chooses_the_file(machine):
    machine.write("x/puppet.conf", "certname = there")
    assert machine.read(confdir=f"{machine.root}/x")["settings"]["certname"] == "there"


def test_login_that_cannot_read_the_agents_key_is_not_shown_its_own_stray_identity(machine):
    machine.install("ALL_IN_ONE", "8.10.0")
    machine.write("etc/puppetlabs/puppet/ssl/private_keys/host.test.pem")
    machine.write("home/me/.puppetlabs/etc/puppet/puppet.conf", "certname = stray")
    machine.log_in_unprivileged(closed="/etc/puppetlabs/puppet/ssl/private_keys")
    found = machine.read()
    assert (found["state"], "settings" in found) == ("unreadable", False)
    assert "/etc/puppetlabs/puppet/ssl/private_keys/host.test.pem" in found["problem"]


def test_unprivileged_agent_is_found_where_the_systems_never_ran(machine):
    machine.install("ALL_IN_ONE", "8.10.0")
    machine.write("home/me/.puppetlabs/etc/puppet/puppet.conf", "certname = mine")
    machine.log_in_unprivileged()
    assert machine.read()["settings"]["ssldir"] == "/home/me/.puppetlabs/etc/puppet/ssl"


def test_root_reads_a_users_agent_with_that_users_defaults(machine):
    machine.install("DEBIAN", "7.23.0")
    machine.write("home/you/.puppet/etc/puppet.conf")
    assert machine.read("home/you/.puppet/etc/puppet.conf")["settings"]["ssldir"] == "/home/you/.puppet/etc/ssl"


def test_stray_ssldirs_are_the_others_that_hold_a_key(machine):
    machine.install("DEBIAN", "7.23.0")
    for ssldir in ("var/lib/puppet/ssl", "etc/puppetlabs/puppet/ssl", "home/you/.puppet/etc/ssl"):
        machine.write(f"{ssldir}/private_keys/host.test.pem")
    machine.write("home/me/.puppet/etc/ssl/certs/ca.pem")
    assert machine.read()["stray_ssldirs"] == ["/etc/puppetlabs/puppet/ssl", "/home/you/.puppet/etc/ssl"]


@pytest.mark.parametrize(
    ("version", "text", "is_in_doubt"),
    [
        ("3.4.3", "certname = a\ncertname = b", True),
        ("3.5.0", "certname = a\ncertname = b", False),
        ("3.8.7", "[production]\nmodulepath = /m", False),
        ("4.0.0", "[production]", True),
        ("6.18.0", "[server]", True),
        ("6.19.0", "[server]", False),
        ("4.5.3", "server_list = a,b", True),
        ("6.18.0", "serverport = 1", True),
        ("8.10.0", "server_list = a,b\nserverport = 1", False),
        ("8.10.0", "use_srv_records = true", True),
        ("8.10.0", "masterport = 010", True),
    ],
)
def test_file_that_the_installed_version_may_read_otherwise_is_left_to_its_library(machine, version, text, is_in_doubt):
    machine.install("DEBIAN", version)
    machine.write("etc/puppet/puppet.conf", text)
    assert settings.read_config(None, {}).is_in_doubt == is_in_doubt


def test_srv_records_leave_the_ca_unnamed_even_if_it_is_set(machine):
    assert machine.read_text("use_srv_records = true\nserver = s")["ca_routes"] == []
    assert machine.read_text("use_srv_records = true\nca_server = c")["ca_routes"] == []


def test_server_reads_its_own_section_and_not_the_agents(machine):
    machine.write("x/puppet.conf", "[agent]\ncertname = a\nserverport = 1\n[server]\ncertname = s\ncadir = /srv/ca\n")
    server = settings.read_config(str(machine.root / "x/puppet.conf"), {}).server
    assert (server.certname, server.signeddir, server.port) == ("s", "/srv/ca/signed", 8140)
    assert server.hostcert.endswith("/certs/s.pem")


def test_cadir_comes_from_the_servers_section(machine):
    assert machine.read_text("[master]\ncadir = /srv/ca")["settings"]["cadir"] == "/srv/ca"


def test_overrides_may_be_lists_numbers_and_booleans(machine):
    found = machine.read_text("", dns_alt_names=["a", "b"], keylength=2048, certificate_revocation=False)["settings"]
    assert (found["dns_alt_names"], found["keylength"], found["certificate_revocation"]) == (["a", "b"], 2048, "false")


@pytest.mark.parametrize("certname", ["../../etc/x", "a\n", "a\nb", "a\0", "", "nœud", "Web"])
def test_certname_that_the_agent_refuses_reaches_no_path(machine, certname):
    found = machine.read_text("", certname=certname)
    assert (found["state"], "settings" in found, found["problem"].split()[0]) == ("invalid", False, "certname")


def test_variables_in_a_circle_are_refused(machine):
    assert machine.read_text("ssldir = $certdir/x")["problem"] == "ssldir refers to itself"


def test_variables_cannot_multiply_without_bound(machine):
    text = f"confdir = /{'x' * 999}\nvardir = {'$confdir' * 50}\nssldir = {'$vardir' * 100_000}"
    assert machine.read_text(text)["problem"] == "ssldir is longer than the limit of 65536 characters"


@pytest.mark.parametrize("password", ["hunter2", "a{hunter2}", "a$hunter2", "a\nhunter2"])
def test_proxy_password_stays_out_of_the_evidence(machine, password):
    found = machine.read_text(f"http_proxy_host = p\nhttp_proxy_user = u\nhttp_proxy_password = {password}")
    assert "hunter2" not in json.dumps(found)


@pytest.mark.parametrize(
    ("hostname", "canonical", "resolver", "certname"),
    [
        ("Web1.Example.test", "other.test", "domain other.test", "web1.example.test"),
        ("web1", "web1.example.test", "domain other.test", "web1.example.test"),
        ("web1", "localhost.localdomain", "search a.test b.test\ndomain c.test", "web1.c.test"),
        ("web1", "web1", "search a.test b.test", "web1.a.test"),
        ("web1", "web1", "search .", "web1"),
    ],
)
def test_default_certname_is_found_as_facter_does(monkeypatch, hostname, canonical, resolver, certname):
    monkeypatch.setattr(values.socket, "gethostname", lambda: hostname)
    monkeypatch.setattr(values.socket, "getaddrinfo", lambda *where, **how: [(2, 1, 6, canonical, ())])
    monkeypatch.setattr(values, "read_file", lambda path, limit: resolver.encode())
    assert values.default_certname() == certname
