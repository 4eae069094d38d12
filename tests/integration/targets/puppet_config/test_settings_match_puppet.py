# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Our reading of puppet.conf against the real `puppet config print --section agent`."""

from __future__ import annotations

import json
import os
import random
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import probe
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.settings import read_config
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.script import ruby_script
from fuzz.puppet_conf import generate
from lab.breadth import variants
from lab.processes import require_sandbox
from lab.puppet.node import RUBY_CACHE

AS_PRINTED = """
    certname confdir ssldir hostcert hostprivkey hostpubkey localcacert hostcrl passfile csr_attributes key_type
    named_curve environment agent_catalog_run_lockfile agent_disabled_lockfile ssl_lockfile
""".split()  # noqa: SIM905
CONVERTED = ["requestdir", "dns_alt_names", "certificate_revocation", "keylength"]
ROUTING = ["server", "serverport", "server_list", "ca_server", "ca_port"]
DESTINATIONS = [("localhost", 8140), ("ca.example.test", 8140), ("ca.example.test", 8141), ("myexample.test", 8140)]
PROXY = b"http_proxy_host = proxy.test\nhttp_proxy_user = me\nhttp_proxy_password = s3cret\n"


@dataclass
class Case:
    text: bytes
    overrides: dict = field(default_factory=dict)
    environment: dict = field(default_factory=dict)


ACCEPTED = {
    "empty": Case(b""),
    "carriage_returns_end_no_line": Case(b"# note\r[main]\rcertname = a\r"),
    "stray_quote_before_braces": Case(b'ssldir = "$confdir/q" {mode=644}\n'),
    "no_inline_comments": Case(b"named_curve = secp384r1 # note\n"),
    "serverport_beats_masterport": Case(b"[main]\nserverport = 1\n[agent]\nmasterport = 2\n"),
    "relative_and_home_paths": Case(b"ssldir = a/../b/\nhostcrl = ~/crl.pem\n"),
    "environment_is_not_interpolated": Case(b"environment = test\nssldir = /ssl/$environment\n"),
    "confdir_moved_in_the_file": Case(b"confdir = /elsewhere\nssldir = $confdir/ssl\n"),
    "command_line_wins": Case(b"[agent]\ncertname = a\n", {"certname": "b", "ssldir": "/x/$certname", "ca_port": 9}),
    "proxy_from_environment": Case(PROXY, environment={"http_proxy": "http://you:pw@env.test:81"}),
    "proxy_mixed_with_environment": Case(PROXY, environment={"HTTP_PROXY": "http://env.test"}),
    "proxy_without_scheme": Case(PROXY, environment={"http_proxy": "env.test:81"}),
    "https_proxy_is_ignored": Case(b"", environment={"https_proxy": "http://env.test:81"}),
    "no_proxy_from_environment": Case(PROXY, environment={"no_proxy": "*.example.test:8141"}),
    **{f"generated_{seed}": Case(generate(random.Random(seed))) for seed in range(30)},
}
# Each with the line that is at fault.
REFUSED = {
    "braced_variable": (Case(b"[main]\nssldir = ${confdir}/ssl\n"), 2),
    "byte_order_mark": (Case(b"\xef\xbb\xbf[main]\nserver = a\n"), 1),
    "utf16": (Case("[main]\nserver = a\n".encode("utf-16")), 1),
    "latin1_comment": (Case(b"[main]\n# caf\xe9\n"), 2),
    "semicolon_comment": (Case(b"[main]\nserver = a\n; note\n"), 3),
    "comment_after_section": (Case(b"\n[main] # note\n"), 2),
    "environment_section": (Case(b"[main]\n[production]\n"), 2),
    "fault_in_a_key_that_loses": (Case(b"server = a\nserver = {b}\n"), 2),
    "fault_in_another_section": (Case(b"[server]\nnonsense\n"), 2),
    "no_break_space": (Case("[main]\n\u00a0server = a\n".encode()), 2),
    "upper_case_certname": (Case(b"[agent]\ncertname = Web1\n"), 2),
    "unknown_variable": (Case(b"site = a\ncertname = $site\n"), 2),
    "port_with_comment": (Case(b"ca_port = 8140 # usual\n"), 1),
    "port_out_of_range": (Case(b"masterport = 70000\n"), 1),
    "unknown_key_type": (Case(b"key_type = dsa\n"), 1),
    "unknown_revocation": (Case(b"certificate_revocation = off\n"), 1),
    "named_owner": (Case(b"ssldir = /ssl {owner = puppet}\n"), 1),
    "modulepath": (Case(b"[master]\nmodulepath = /m\n"), 2),
}
CASES = {**ACCEPTED, **{name: case for name, (case, line) in REFUSED.items()}}


def is_proxy_variable(name):
    return name.lower().endswith("_proxy")


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """A folder for each case, with its puppet.conf and what Puppet made of it."""
    require_sandbox()
    root = tmp_path_factory.mktemp("printed")
    for name, case in CASES.items():
        (root / name).mkdir()
        (root / name / "puppet.conf").write_bytes(case.text)
        arguments = [f"--{setting}={value}" for setting, value in case.overrides.items()]
        # --confdir would beat the file's own confdir.
        arguments.append(
            f"--config={root / name}/puppet.conf" if b"confdir =" in case.text else f"--confdir={root / name}"
        )
        given = {"environment": case.environment, "arguments": arguments, "destinations": DESTINATIONS}
        (root / name / "case.json").write_text(json.dumps(given))
    script = Path(__file__).with_name("config_print.rb")
    environment = {name: value for name, value in os.environ.items() if not is_proxy_variable(name)}
    subprocess.run(
        ["ruby", script, ",".join(AS_PRINTED + CONVERTED + ROUTING), *(root / name for name in CASES)],
        env={**environment, "LC_ALL": "C.UTF-8"},
        cwd="/",
        check=True,
        timeout=900,
    )
    return root


@pytest.fixture
def read(printed, monkeypatch):
    def read_case(name):
        for variable in filter(is_proxy_variable, list(os.environ)):
            monkeypatch.delenv(variable)
        for variable, value in CASES[name].environment.items():
            monkeypatch.setenv(variable, value)
        return read_config(str(printed / name / "puppet.conf"), CASES[name].overrides)

    return read_case


def puppets_settings(folder):
    lines = (folder / "stdout").read_text().splitlines()
    assert lines, (folder / "stderr").read_text()
    return dict(line.split(" = ", 1) for line in lines)


@pytest.mark.parametrize("name", ACCEPTED)
def test_settings_are_those_that_puppet_prints(printed, read, name):
    theirs = puppets_settings(printed / name)
    evidence = read(name).evidence
    assert evidence["state"] == "ok", evidence["problem"]
    ours = evidence["settings"]
    assert {key: ours[key] for key in AS_PRINTED} == {key: theirs[key] for key in AS_PRINTED}
    assert ours["hostcsr"] == f"{theirs['requestdir']}/{theirs['certname']}.pem"
    assert ours["dns_alt_names"] == theirs["dns_alt_names"].replace(",", " ").split()
    assert ours["certificate_revocation"] == theirs["certificate_revocation"].replace("true", "chain")
    assert ours["keylength"] == int(theirs["keylength"], 0)


@pytest.mark.parametrize("name", ACCEPTED)
def test_routes_are_those_that_the_agent_tries(printed, read, name):
    evidence = read(name).evidence
    assert [evidence["ca_routes"], evidence["server_routes"]] == json.loads(
        (printed / name / "routes.json").read_text()
    )


@pytest.mark.parametrize("name", ACCEPTED)
def test_proxy_is_the_one_that_puppet_picks(printed, read, name):
    config = read(name)
    ours = [config.proxy(host, port) for host, port in DESTINATIONS]
    assert json.loads(json.dumps(ours)) == json.loads((printed / name / "proxies.json").read_text())


@pytest.mark.parametrize("name", REFUSED)
def test_file_that_puppet_discards_gets_no_quick_answer(printed, read, name):
    """Without its file the agent may run well. Where Puppet stops instead, no good run can follow."""
    has_gone_on = bool((printed / name / "stdout").read_text())
    assert "Error" in (printed / name / "stderr").read_text()
    assert read(name).is_in_doubt or not has_gone_on


@pytest.mark.parametrize("name", variants(REFUSED))
def test_file_that_puppet_refuses_is_invalid_with_its_line(printed, monkeypatch, name):
    for variable, value in RUBY_CACHE.items():
        monkeypatch.setenv(variable, value)
    options = {"puppet_settings": {}, "gather": [], "ask_agent": "always", "timeout": 10, "script": ruby_script()}
    config = probe.examine({"puppet_config": str(printed / name / "puppet.conf"), **options})["config"]
    assert (config["state"], config["line"]) == ("invalid", REFUSED[name][1]), config["problem"]
