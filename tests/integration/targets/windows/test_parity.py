# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The Ruby script as Windows starts it: beside a POSIX host, at the size limits, and with servers that answer badly."""

from __future__ import annotations

import json
import os
import subprocess

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.script import ruby_script
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from lab import bad_input
from lab.breadth import THOROUGH, variants
from lab.playbooks import ROOT
from lab.puppet import listeners, pki
from lab.puppet.faults import RECIPES
from lab.puppet.node import RUBY_CACHE
from lab.puppet.proxy import Proxy
from lab.windows.node import WindowsNode

PYTHON_PROBE = """
import json, sys
sys.path.insert(0, sys.argv[3])
from module_utils._puppet import probe
options = {"puppet_settings": {}, "gather": ["authority"], "ask_agent": "always", "script": sys.stdin.read()}
print(json.dumps(probe.examine({"puppet_config": sys.argv[1], "timeout": int(sys.argv[2]), **options})))
"""
MIB = 1024 * 1024
# The script is the same, so these are about what each platform does around it.
SAMPLE = ("healthy", "config_with_bom", "identity_is_in_another_folder")


def comparable(evidence, host):
    """Without what must differ: the moment of asking, the way to Ruby, and the service."""
    for name in ("ruby", "is_running"):
        evidence["config"].pop(name)
    evidence.pop("uptime", None)
    if evidence["config"]["state"] == "invalid":
        return {"config": (evidence["config"]["line"], evidence["config"]["problem"])}
    evidence["config"]["settings"].pop("cadir", None)
    evidence["last_run_age"] = evidence["last_run_age"] is not None
    evidence["authority"]["time"] = sorted(evidence["authority"]["time"])
    # Windows has no folder of Debian's, and knows the node's own under a second name.
    strays = evidence["config"]["stray_ssldirs"]
    evidence["config"]["stray_ssldirs"] = [path for path in strays if path.startswith(str(host.node.folder))]
    evidence["keys_elsewhere"] = {key: os.path.realpath(path) for key, path in evidence["keys_elsewhere"].items()}
    return evidence


def evidence_of(powershell, host, *, timeout=60):
    config = str(host.node.config_file)
    return powershell.probe(host, puppet_config=config, gather=["authority"], timeout=timeout)["puppet"]


@pytest.mark.parametrize("recipe", SAMPLE)
def test_windows_and_posix_give_the_same_evidence(powershell, site, recipe):
    host = WindowsNode(site.broken(f"parity-{recipe}", RECIPES[recipe]))
    argv = [*host.wrapper, "/usr/bin/python3", "-Bc", PYTHON_PROBE, host.node.config_file, "60", ROOT / "plugins"]
    env = {"PATH": "/usr/bin:/bin", "HOME": str(host.node.home), **RUBY_CACHE}
    on_posix = json.loads(subprocess.check_output(argv, env=env, input=ruby_script().encode()))
    assert comparable(evidence_of(powershell, host), host) == comparable(on_posix, host)


FILES = {
    "config": ("config_file", 1),
    "cert": ("cert_file", 1),
    "key": ("key_file", 1),
    "request": ("request_file", 1),
    "bundle": ("bundle_file", 1),
    "crl": ("crl_file", 64),
}


@pytest.mark.parametrize("part", FILES if THOROUGH else ["cert"])
def test_file_is_refused_one_byte_past_its_limit(powershell, new_host, part):
    host, (attribute, limit) = new_host(), FILES[part]
    with getattr(host.node, attribute).open("ab") as file:
        file.truncate(limit * MIB + 1)
    assert f"limit of {limit} MiB" in powershell.probe(host, gather=[])["puppet"][part]["problem"]


def test_files_at_the_limit_are_read(powershell, new_host):
    host = new_host()
    for path in (host.node.config_file, host.node.cert_file, host.node.key_file):
        path.write_bytes((path.read_bytes() + b"#").ljust(MIB))
    evidence = evidence_of(powershell, host)
    assert [evidence[part]["state"] for part in ("config", "cert", "key")] == ["ok", "present", "present"]


def test_folder_in_place_of_a_file_is_named(powershell, new_host):
    host = new_host()
    for path in (host.node.cert_file, host.node.crl_file, host.node.confdir / "csr_attributes.yaml"):
        bad_input.replace_with("folder", path)
    assert evidence_of(powershell, host)["cert"]["state"] == "not_a_file"


def test_bundle_of_too_many_certificates_is_refused(powershell, new_host):
    host = new_host()
    host.node.bundle_file.write_bytes(pki.pem(host.node.certificate) * 501)
    assert "limit of 500" in powershell.probe(host, gather=[])["puppet"]["bundle"]["problem"]


def test_serial_is_found_among_ten_thousand(powershell, new_host):
    host = new_host()
    serial = host.node.certificate.serial_number
    host.node.crl_file.write_bytes(pki.pem(host.node.ca.chain[0].crl([*range(1, 10_000), serial])))
    assert format(serial, "x") in evidence_of(powershell, host)["crl"]["crls"][0]["revoked"]


def test_encrypted_key_is_opened_with_the_agents_passfile(powershell, new_host):
    host = new_host()
    (host.node.ssldir / "private" / "password").write_text("open sesame")
    encrypt = ["openssl", "pkey", "-aes128", "-passout", "pass:open sesame", "-in", host.node.key_file]
    host.node.key_file.write_bytes(subprocess.check_output(encrypt))
    assert evidence_of(powershell, host)["ca_handshake"]["client_certificate"] == "accepted"


def test_key_that_the_agent_cannot_use_gets_the_agents_own_word(powershell, new_host):
    host, key = new_host(), ed25519.Ed25519PrivateKey.generate()
    host.node.key_file.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    host.node.cert_file.write_bytes(pki.pem(host.node.ca.chain[0].issue(host.node.certname, key.public_key())))
    assert powershell.probe(host, timeout=60)["puppet"]["agent"]["message"].startswith("Unsupported key")


def test_confdir_that_is_no_path_is_an_invalid_configuration(powershell, new_host):
    config = powershell.probe(new_host(), gather=[], puppet_settings={"confdir": "a\0b"})["puppet"]["config"]
    assert (config["state"], "no valid path" in config["problem"]) == ("invalid", True)


@pytest.mark.parametrize(("password", "reason"), variants([("wrong", "refused"), ("right", None)]))
def test_agents_proxy_is_used(powershell, new_host, password, reason):
    host = new_host()
    with Proxy("agent", "right") as proxy:
        login = {"http_proxy_user": "agent", "http_proxy_password": password}
        host.node.configure(http_proxy_host="127.0.0.1", http_proxy_port=proxy.port, no_proxy="none", **login)
        handshake = evidence_of(powershell, host)["ca_handshake"]
    assert (handshake["proxy"], handshake["reason"]) == (f"127.0.0.1:{proxy.port}", reason)


def test_proxy_password_from_the_inventory_is_used_and_not_shown(powershell, new_host):
    host = new_host()
    with Proxy("agent", "pr0xy-s3cret") as proxy:
        host.node.configure(http_proxy_host="127.0.0.1", http_proxy_port=proxy.port, http_proxy_user="agent")
        result = powershell.probe(host, puppet_settings={"no_proxy": "none", "http_proxy_password": "pr0xy-s3cret"})
    assert (set(proxy.tunnels), result["puppet"]["agent"]["state"]) == ({f"localhost:{host.node.ca.port}"}, "works")
    assert "pr0xy-s3cret" not in json.dumps(result)


def test_next_server_of_a_list_is_tried(powershell, new_host, site):
    host = new_host()
    host.node.configure(server_list=f"localhost:{site.listen(listeners.hang_up)},localhost:{site.ca.port}")
    assert evidence_of(powershell, host)["ca_handshake"]["port"] == site.ca.port


def test_listed_server_that_is_starting_is_passed_over(powershell, new_host, site):
    host = new_host()
    ca = site.move_to_stand_in(host.node)
    starting = site.listen(bad_input.answering(ca.tls_context(), lambda: [bad_input.reply(503)]))
    host.node.configure(server_list=f"localhost:{starting},localhost:{ca.port}")
    assert evidence_of(powershell, host)["ca_handshake"]["port"] == ca.port


CHUNKED = bad_input.OK + b"Transfer-Encoding: chunked\r\n\r\n"
BAD_ANSWERS = {
    "silence": (lambda: [], "timeout"),
    "dripping_head": (lambda: bad_input.drip(bad_input.OK), "timeout"),
    "dripping_body": (lambda: bad_input.drip(bad_input.OK + b"\r\n"), "timeout"),
    "endless_body": (lambda: bad_input.flood(bad_input.OK + b"\r\n"), "too_large"),
    "endless_chunks": (lambda: bad_input.flood(CHUNKED, b"8000\r\n" + b"x" * 0x8000 + b"\r\n"), "too_large"),
    "huge_length": (lambda: [bad_input.OK + b"Content-Length: 99999999999\r\n\r\n"], "too_large"),
    "endless_header": (lambda: bad_input.flood(bad_input.OK), "not_http"),
    "other_protocol": (lambda: [b"SSH-2.0-OpenSSH\r\n"], "not_http"),
    "redirect": (lambda: [bad_input.reply(302, header="Location: https://elsewhere.invalid/")], None),
    "web_page": (lambda: [bad_input.reply(200, bad_input.PAGE)], None),
    "error_500": (lambda: [bad_input.reply(500)], None),
    "error_429": (lambda: [bad_input.reply(429)], None),
}


@pytest.mark.parametrize("name", BAD_ANSWERS if THOROUGH else ["dripping_body", "endless_chunks", "web_page"])
def test_server_that_answers_badly_is_given_its_reason(powershell, new_host, site, name):
    host, (pieces, reason) = new_host(), BAD_ANSWERS[name]
    context = site.move_to_stand_in(host.node).tls_context()
    host.node.configure(serverport=site.listen(bad_input.answering(context, pieces)))
    evidence = evidence_of(powershell, host, timeout=2 if reason == "timeout" else 60)
    assert evidence["ca_handshake"]["reason"] == reason


def test_server_that_closes_idle_connections_is_asked_again(powershell, new_host, site):
    host = new_host()
    context = site.move_to_stand_in(host.node).tls_context()
    host.node.configure(serverport=site.listen(bad_input.answering(context, lambda: [bad_input.reply(404)], once=True)))
    assert evidence_of(powershell, host)["authority"]["crl"]["state"] == "missing"
