# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Finding the agent with no settings, wherever each version's installer puts it."""

from __future__ import annotations

import re
import shutil

import pytest
from lab.breadth import variants
from lab.windows.node import PUPPET_LIBRARY

OLD, NEW = ("puppet/lib", "sys/ruby/bin"), ("puppet/lib/ruby/vendor_ruby", "puppet/bin")


def install(host, folder, version, library, tools):
    shutil.rmtree(host.installation)
    for name in (library, tools):
        (folder / name).mkdir(parents=True, exist_ok=True)
    # The library that then answers is the lab's own.
    (folder / library / "puppet").mkdir()
    real = (PUPPET_LIBRARY / "puppet/version.rb").read_text()
    (folder / library / "puppet/version.rb").write_text(
        re.sub("PUPPETVERSION = '.*'", f"PUPPETVERSION = '{version}'", real)
    )
    (folder / tools / "ruby.exe").symlink_to(shutil.which("ruby"))


def config_of(powershell, host, **arguments):
    return powershell.probe(host, gather=[], **arguments)["puppet"]["config"]


@pytest.mark.parametrize(
    ("version", "layout", "vardir"),
    variants(
        [
            ("3.8.7", OLD, "var"),
            ("8.10.0", NEW, "cache"),
            ("4.10.12", OLD, "cache"),
            ("5.5.22", OLD, "cache"),
            ("6.28.0", NEW, "cache"),
        ],
        quick=2,
    ),
)
def test_each_version_has_its_defaults_under_program_data(powershell, new_host, version, layout, vardir):
    host = new_host(services={})
    install(host, host.installation, version, *layout)
    host.node.configure(confdir=None, vardir=None, ssldir=None)
    config, puppet = config_of(powershell, host), host.program_data / "PuppetLabs/puppet"
    assert config["ruby"] == f"{host.installation}/{layout[1]}/ruby.exe"
    assert config["path"] == f"{puppet}/etc/puppet.conf"
    assert config["settings"]["hostcert"] == f"{puppet}/etc/ssl/certs/{host.node.name}.pem"
    assert config["settings"]["agent_disabled_lockfile"] == f"{puppet}/{vardir}/state/agent_disabled.lock"


def test_service_tells_the_install_folder_and_the_agents_flags(powershell, new_host):
    host = new_host()
    folder = host.folder / "D" / "Open Vox"
    install(host, folder, "8.19.0", *NEW)
    flags = '--debug --certname=from-service --ssldir "/my ssl" --logtofile --server first'
    host.configure(service_command=f'"{folder}/puppet/bin/ruby.exe" "{folder}/service/daemon.rb" {flags}')
    config = config_of(powershell, host, puppet_settings={"server": "second"})
    assert (config["ruby"], config["server_routes"][0]["host"]) == (f"{folder}/puppet/bin/ruby.exe", "second")
    assert config["settings"]["hostcert"] == "/my ssl/certs/from-service.pem"


def test_named_configuration_has_the_services_flags_only_if_it_is_the_services_own(powershell, new_host):
    host = new_host()
    host.configure(service_command=f"{host.state['service_command']} --certname=from-service")
    own, other = host.program_data / "PuppetLabs/puppet/etc/puppet.conf", host.folder / "puppet.conf"
    shutil.copy(own, other)
    names = [config_of(powershell, host, puppet_config=str(path))["settings"]["certname"] for path in (own, other)]
    assert names == ["from-service", host.node.name]


def test_host_without_puppet_says_where_it_looked(powershell, new_host):
    host = new_host("no_agent", services={})
    shutil.rmtree(host.installation)
    config = config_of(powershell, host)
    assert (config["state"], config["searched"]) == (
        "not_found",
        [f"{host.program_data}/PuppetLabs/puppet/etc/puppet.conf"],
    )


def test_configuration_saved_as_utf_16_is_named(powershell, new_host):
    host = new_host()
    host.node.config_file.write_text(host.node.config_file.read_text(), encoding="utf-16")
    assert "UTF-16" in config_of(powershell, host)["problem"]


@pytest.mark.parametrize("certname", variants(["../up", "Upper"]))
def test_certname_that_the_agent_refuses_is_named_with_its_line(powershell, new_host, certname):
    host = new_host()
    host.node.configure(certname=certname)
    config = config_of(powershell, host)
    assert (config["state"], config["line"], config["ca_routes"]) == ("invalid", 2, [])


def test_named_files_and_the_clock_need_no_puppet(powershell, new_host):
    host = new_host("own_request_pending", services={})
    shutil.rmtree(host.installation)
    host.node.config_file.unlink()
    files = powershell.probe(host, files={"key": host.node.key_file, "csr": host.node.request_file})
    assert files["request"]["request"]["key_sha256"] is not None
    assert files["key"]["sha256"] == files["request"]["request"]["key_sha256"]
    assert powershell.probe(host)["clock"]["service"]["name"] == "w32time"


def test_agent_that_hangs_or_floods_gives_no_answer(powershell, new_host):
    host = new_host()
    ruby = host.installation / "puppet/bin/ruby.exe"
    ruby.unlink()
    ruby.write_text("#!/bin/sh\nexec yes\n")
    ruby.chmod(0o755)
    assert powershell.probe(host)["puppet"]["agent"]["state"] == "no_answer"


def test_certname_with_powershell_in_it_stays_text(powershell, new_host, site):
    host = new_host()
    ca = site.move_to_stand_in(host.node)
    host.node.configure(certname="a b'c;$(exit 3) [d]`#%20")
    assert powershell.probe(host, gather=["authority"], timeout=60)["puppet"]["cert"]["state"] == "missing"
    assert f"/puppet-ca/v1/certificate/{host.node.certname}" in [call.path for call in ca.calls]
