# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Nodes as users have them, through the playbooks. The real agent judges; the CA is a stand-in."""

from __future__ import annotations

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import BestAvailableEncryption, Encoding, NoEncryption, PrivateFormat
from lab.chrony import Chrony
from lab.playbooks import run_playbook
from lab.processes import free_port
from lab.puppet import pki
from lab.puppet.node import Node, inventory
from lab.puppet.proxy import Proxy
from lab.puppet.stand_in import StandInCa

PASSWORD = "pass-Zq81"
LONG_NAME = "a" * 60 + ".example.test"
KEY_FORMS = {
    f"{kind}-{name}-{lock}": (kind, form, lock)
    for kind in ("rsa", "ec")
    for name, form in (("traditional", PrivateFormat.TraditionalOpenSSL), ("pkcs8", PrivateFormat.PKCS8))
    for lock in ("plain", "encrypted")
}


def behind_dead_servers(node, lab):
    servers = f"localhost:{free_port()}, localhost:{lab.unavailable.port}, localhost"
    node.configure(server="unused.invalid", server_list=servers)


def with_a_separate_ca(node, lab):
    node.configure(serverport=None, masterport=lab.compiler.port, ca_server="localhost", ca_port=node.ca.port)


def behind_a_proxy(node, lab, password=PASSWORD):
    proxy = {"host": "127.0.0.1", "port": lab.proxy.port, "user": "agent", "password": password}
    node.configure(no_proxy="none", **{f"http_proxy_{name}": value for name, value in proxy.items()})


def with_odd_paths(node, lab):
    node.configure(ssldir=node.folder / "données de l'hôte" / "s s l", hostcert="$ssldir/mon cert.pem")


def with_a_long_name(node, lab):
    node.configure(certname=LONG_NAME)
    node.extra_variables["nodecert_name"] = LONG_NAME


def with_a_passfile(node, lab):
    node.write(node.ssldir / "private/password", PASSWORD.encode())


def with_ec_keys(node, lab):
    node.configure(key_type="ec", named_curve="secp384r1")


def under_a_one_tier_ca(node, lab):
    node.ca = lab.one_tier
    node.configure(serverport=node.ca.port)
    node.extra_variables.update(node.ca.variables)


def written_by_hand(node, lab):
    node.config_file.write_bytes(
        f"""\
        # {node.name}
        vardir = {node.vardir}
        [agent]
        certname = '{node.name}'
        [main]
        certname = not-for-the-agent
        ssldir = $vardir/../ssl {{ owner = service, mode = 0771 }}
        [server]
        masterport = 1
        [main]
        server = "localhost"
        server = second.invalid
        masterport={node.ca.port}
        keylength = 2048
        """.replace("\n", "\r\n").encode()
    )


SETUPS = {
    setup.__name__.replace("_", "-"): setup
    for setup in (
        behind_dead_servers,
        with_a_separate_ca,
        behind_a_proxy,
        with_odd_paths,
        with_a_long_name,
        with_a_passfile,
        with_ec_keys,
        under_a_one_tier_ca,
        written_by_hand,
    )
}
DISCARDED = {"bom": b"\xef\xbb\xbf[main]\n", "utf16": "[main]\n".encode("utf-16"), "semicolon": b"[main]\n\n; note\n"}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("users")
    with ExitStack() as stack:
        ca = stack.enter_context(StandInCa(scratch / "ca"))
        compiler, unavailable = (stack.enter_context(StandInCa(scratch / name, chain=ca.chain)) for name in "ab")
        compiler.intercept = lambda call: (404, "Not a CA") if call.path.startswith("/puppet-ca") else None
        unavailable.intercept = lambda call: (503, "starting")
        yield SimpleNamespace(
            scratch=scratch,
            ca=ca,
            compiler=compiler,
            unavailable=unavailable,
            one_tier=stack.enter_context(StandInCa(scratch / "one-tier", chain=pki.new_chain(tiers=1))),
            proxy=stack.enter_context(Proxy("agent", PASSWORD)),
        )


@pytest.fixture(scope="module")
def configured(lab):
    nodes = {name: Node(lab.scratch, name, lab.ca) for name in SETUPS}
    for name, node in nodes.items():
        SETUPS[name](node, lab)
        node.enrol()
    return nodes


def write_key(node, key, form, lock):
    encryption = BestAvailableEncryption(PASSWORD.encode()) if lock == "encrypted" else NoEncryption()
    node.write(node.key_file, key.private_bytes(Encoding.PEM, form, encryption))
    if lock == "encrypted":
        with_a_passfile(node, None)


@pytest.fixture(scope="module")
def diagnosis(lab, configured):
    others = ["annotated", "encrypted-other-key", "wrong-passfile", "wrong-proxy-password", "srv"]
    nodes = {name: Node(lab.scratch, name, lab.ca) for name in [*KEY_FORMS, *DISCARDED, *others]}
    for name, (kind, form, lock) in KEY_FORMS.items():
        key = pki.new_key() if kind == "rsa" else ec.generate_private_key(ec.SECP256R1())
        nodes[name].enrol(key)
        write_key(nodes[name], key, form, lock)
    for name in others:
        nodes[name].enrol()
        nodes[name].provide("openssl")
    for name, text in DISCARDED.items():
        nodes[name].config_file.write_bytes(text)
    node = nodes["annotated"]
    for path in (node.cert_file, node.key_file, node.bundle_file, node.crl_file):
        path.write_bytes(
            path.read_bytes().replace(b"-----BEGIN", b"Issuer: caf\xc3\xa9\n-----BEGIN").replace(b"\n", b"\r\n")
        )
    for name in ("encrypted-other-key", "wrong-passfile"):
        write_key(nodes[name], pki.new_key(), PrivateFormat.PKCS8, "encrypted")
    (nodes["wrong-passfile"].ssldir / "private/password").write_text("another")
    behind_a_proxy(nodes["wrong-proxy-password"], lab, password=f"not-{PASSWORD}")
    nodes["srv"].configure(use_srv_records="true", srv_domain="example.invalid")
    (lab.scratch / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    nodes["srv"].mount({"/etc/resolv.conf": lab.scratch / "resolv.conf"})
    return run_playbook("diagnose", inventory(*configured.values(), *nodes.values()), "-vvv", scratch=lab.scratch)


@pytest.fixture(scope="module")
def repair(lab, configured, diagnosis):
    """Each node has lost its key since the diagnosis."""
    for node in configured.values():
        node.key_file.unlink()
    hosts = inventory(*configured.values())
    return run_playbook("repair", hosts, "-vvv", scratch=lab.scratch, variables=lab.ca.variables)


@pytest.mark.parametrize("name", [*SETUPS, *KEY_FORMS, "annotated"])
def test_working_node_is_healthy(diagnosis, name):
    # Its settings ask for another type of key than it has.
    expected = (["identity_drift"], "warning") if name == "with-ec-keys" else ([], "healthy")
    assert (diagnosis.codes(name), diagnosis.report["hosts"][name]["status"]) == expected


def test_probe_goes_through_the_agents_proxy(lab, diagnosis):
    assert f"localhost:{lab.ca.port}" in lab.proxy.tunnels


@pytest.mark.parametrize(
    ("name", "code", "words"),
    [
        ("bom", "config_invalid", "line 1"),
        ("utf16", "config_invalid", "UTF-16"),
        ("semicolon", "config_invalid", "line 3"),
        ("encrypted-other-key", "cert_key_mismatch", "encrypted-other-key.pem"),
        ("wrong-passfile", "key_unusable", "password"),
        ("wrong-proxy-password", "ca_unreachable", "407"),
    ],
)
def test_fault_is_named(diagnosis, name, code, words):
    messages = {finding["code"]: finding["message"] for finding in diagnosis.report["hosts"][name]["findings"]}
    assert words in messages[code]


def test_agent_without_srv_records_falls_back_on_its_server(diagnosis):
    assert diagnosis.report["hosts"]["srv"]["status"] == "healthy", diagnosis.report["hosts"]["srv"]["findings"]


@pytest.mark.parametrize("name", SETUPS)
def test_agent_works_after_a_repair(configured, repair, name):
    assert (repair.codes(name), repair.holds(name)) == ([], [])
    assert "sign" in repair.steps(name)
    run = configured[name].run_agent(guarded=False)
    assert run.works, run.output


def test_new_key_is_as_the_settings_ask(configured, repair):
    assert configured["with-ec-keys"].key.curve.name == "secp384r1"
    assert b"ENCRYPTED" in configured["with-a-passfile"].key_file.read_bytes()


def test_passwords_reach_no_log_or_report(diagnosis, repair):
    for outcome in (diagnosis, repair):
        assert PASSWORD not in outcome.output
        assert PASSWORD not in str(outcome.report)


def test_slow_node_is_resynced_through_its_chrony_and_keeps_its_files(lab):
    node = Node(lab.scratch, "slow", lab.ca)
    lab.ca.write_crl(list(lab.ca.revoked_serials()), days=(0, 365))
    node.enrol()
    node.clock.offset = -600
    (node.bin / "date").unlink()
    certificate = node.cert_file.read_bytes()
    with Chrony() as server, Chrony(source_port=server.port, slow_by=600) as chrony:
        chrony.await_sync()
        chrony.install_chronyc(node.bin, clock=node.clock)
        variables = {**lab.ca.variables, "nodecert_fix_clock": True}
        outcome = run_playbook("repair", inventory(node), scratch=lab.scratch, variables=variables)
    assert (outcome.steps("slow"), outcome.codes("slow")) == (["set_clock"], []), outcome.output
    assert abs(node.clock.offset) <= 2
    assert node.cert_file.read_bytes() == certificate
