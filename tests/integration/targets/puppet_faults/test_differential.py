# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Seeded changes to working nodes, their machines and their servers. The real agent then judges our verdict."""

from __future__ import annotations

import os
import random
import re

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from lab.breadth import THOROUGH
from lab.playbooks import run_playbook
from lab.processes import free_port
from lab.puppet import pki
from lab.puppet.faults.servers import ANY_KEY, classify, failure
from lab.puppet.faults.state import run_agents

COUNT = int(os.environ.get("NODECERT_DIFFERENTIAL", 120 if THOROUGH else 10))
SEED = os.environ.get("NODECERT_SEED", "1")
FAILS_SOON = {"cert_revoked"}

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "no final newline": str.rstrip,
    "note first": lambda text: "# note\n" + text,
    "note last": lambda text: text + "# café\n",
    "latin-1 note": lambda text: "# caf\udce9\n" + text,
    "indented": lambda text: re.sub("(?m)^", "    ", text),
    "trailing blanks": lambda text: text.replace("\n", " \n"),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "one line": lambda text: text.replace("\n", " "),
    "twice": lambda text: text + text,
    "cut": lambda text: text[: len(text) * 2 // 3],
    "zeros last": lambda text: text + "\0" * 64,
    "reversed": lambda text: "".join(reversed(re.findall("(?s)-----BEGIN.*?-----END.*?\n", text))) or text,
}
LINES = [
    *("runinterval = 30 min", "runinterval = 30m", "runinterval = 1.5h", "splay = maybe", "splay = TRUE"),
    *("keylength = big", "key_type = dsa", "environment = no_such", "environment = with-dash", "no_such_setting = 1"),
    *("certificate_revocation = leaf", "certificate_revocation = false", "certificate_revocation = no"),
    *("hostcert = $ssldir/other.pem", "localcacert = $certdir/ca.pem", "hostcrl = $nothing/crl.pem"),
    *("node_name_value = other", "node_name_value = $certname", "ca_port = 1", "ca_server = localhost"),
    *("http_proxy_host = 127.0.0.1", "log_level = loud", "; note", "no equals sign", "noop = true # note"),
    *("ca_fingerprint = 00", "http_read_timeout = soon", "dns_alt_names = a, b", "ciphers = NONE", "[other]"),
    *("priority = fast", "report_port = x", "strict = maybe", "graphdir = $nothing", "ca_ttl = long", "profile = 1"),
    *("server_list = LocalHost", "server_list = https://localhost", "http_connect_timeout = 0", "ssl_lockfile = /no/x"),
    *("sourceaddress = 192.0.2.1", "sourceaddress = 127.0.0.1", "prerun_command = /no/such", "graphdir = /no/such/x"),
    *("prerun_command = /bin/true", "catalog_terminus = none", "ciphers = ECDHE+AESGCM", "http_extra_headers = a:b"),
]


def resave(node, site, chance):
    path = chance.choice([node.config_file, node.cert_file, node.key_file, node.bundle_file, node.crl_file])
    name, change = chance.choice(list(SAVED_AS.items()))
    if (path, name) == (node.config_file, "cut"):
        # The lab's agent has its ssldir on the command line too.
        node.extra_variables["nodecert_puppet_settings"] = {"ssldir": str(node.ssldir)}
    if path.exists():
        # A lone surrogate stands for a byte that is no UTF-8.
        text = path.read_text(errors="surrogateescape")
        path.write_text(change(text), newline="", errors="surrogateescape")
    return path.name, name


def add_line(node, site, chance):
    section, line = chance.choice(["", "", "[agent]\n", "[server]\n", "[user]\n"]), chance.choice(LINES)
    node.config_file.write_text(f"{node.config_file.read_text()}{section}{line}\n")
    return section, line


def rename(node, site, chance):
    name = chance.choice(["{}.example.com", "{}.", "{}_x", "{} x", "{}+x", "1.{}", "{}-"]).format(node.name)
    node.configure(certname=name)
    node.extra_variables["nodecert_name"] = [name]
    node.enrol()
    return name


def rekey(node, site, chance):
    kind = chance.choice(["rsa 1024", "rsa 3072", "P-256", "P-384", "PKCS#8", "ed25519", "another"])
    keys = {
        "rsa 1024": lambda: pki.new_key(1024),
        "rsa 3072": lambda: pki.new_key(3072),
        "P-256": lambda: ec.generate_private_key(ec.SECP256R1()),
        "P-384": lambda: ec.generate_private_key(ec.SECP384R1()),
        "ed25519": ed25519.Ed25519PrivateKey.generate,
    }
    key = keys.get(kind, pki.new_key)()
    form = serialization.PrivateFormat.PKCS8 if kind in ("PKCS#8", "ed25519") else None
    node.write(
        node.key_file,
        key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()) if form else pki.pem(key),
    )
    if kind != "another":
        node.write(node.cert_file, pki.pem(node.ca.issue(node.certname, key)))
    return kind


def change_server(node, site, chance):
    how = chance.choice(["closed", "list", "other name", "expired", "one tier", "revoked", "forgotten"])
    if how == "closed":
        node.configure(serverport=free_port())
    elif how == "list":
        node.configure(server_list=f"localhost:{free_port()},localhost:{node.ca.port}")
    elif how in ("revoked", "forgotten"):
        (node.ca.revoke if how == "revoked" else node.ca.delete)(node.certname)
    else:
        options = {"other name": {"server_name": "other"}, "expired": {"server_days": (-30, -1)}}
        site.move_to_stand_in(node, **options.get(how, {"chain": pki.new_chain(tiers=1)}))
    return how


def change_servers_key(node, site, chance):
    how = chance.choice(["rsa 1024", "rsa 3072", "P-256", "not yet valid", "ended", "upper case", "old ciphers"])
    keys = {"rsa 1024": 1024, "rsa 3072": 3072}
    key = ec.generate_private_key(ec.SECP256R1()) if how == "P-256" else pki.new_key(keys.get(how, 2048))
    options = {"not yet valid": {"days": (1, 30)}, "ended": {"days": (-30, -1)}, "upper case": {"name": "LOCALHOST"}}
    node.ca.ciphers = "AES128-SHA:CAMELLIA128-SHA" if how == "old ciphers" else ANY_KEY
    node.ca.serve_with(key, **options.get(how, {}))
    return how


def change_servers_answers(node, site, chance):
    answers = {
        "crash": ("/puppet/", failure("out of memory")),
        "gateway": ("/puppet/", (502, "Bad Gateway")),
        "forbidden": ("/puppet/", (403, "Forbidden request")),
        "portal": ("/puppet/", (200, "<html>Log in</html>")),
        "no CA service": ("/puppet-ca/", (404, "Not Found")),
        "CA crashes": ("/puppet-ca/", failure("disk error")),
    }
    how = chance.choice([*answers, "classifier"])
    if how == "classifier":
        classify(node.ca, needs_only_facts=False)
    else:
        prefix, answer = answers[how]
        node.ca.intercept = lambda call: answer if call.path.startswith(prefix) else None
    return how


def change_locale(node, site, chance):
    node.use_locale(chance.choice(["C", "POSIX", "de_DE.ISO-8859-1", "ja_JP.UTF-8"]))
    return node.locale


def link(node, site, chance):
    path = chance.choice([node.ssldir, node.key_file.parent, node.cert_file, node.crl_file, node.vardir / "state"])
    target = node.folder / f"linked-{path.name}"
    if path.exists():
        path.rename(target)
        path.symlink_to(target)
    return "link", path.name


def mount(node, site, chance):
    folder = chance.choice([node.ssldir, node.cert_file.parent, node.vardir / "state", node.vardir / "client_data"])
    how = chance.choice(["read-only", "full", "no inodes"])
    if how == "read-only":
        site.make_read_only(folder)
    else:
        site.fill(folder.resolve(), inodes=how == "no inodes")
    return folder.name, how


# In the order in which they can follow each other, with their weights.
CHANGES = {
    **{change_server: 1, rename: 1, rekey: 1, change_servers_key: 2, change_servers_answers: 2},
    **{add_line: 4, resave: 4, change_locale: 1, link: 1, mount: 2},
}
OF_THE_SERVER = {change_servers_key, change_servers_answers}


@pytest.fixture(scope="module")
def verdicts(site):
    nodes = [site.enrolled(f"changed-{number}") for number in range(COUNT)]
    chances = [random.Random(f"{SEED} {number}") for number in range(COUNT)]
    chosen = [set(each.choices([*CHANGES], [*CHANGES.values()], k=each.choice([1, 1, 2]))) for each in chances]
    have_run = nodes[::3]
    for node, changes in zip(nodes, chosen, strict=True):
        if changes & OF_THE_SERVER:
            changes -= {change_server, rename}
            site.move_to_stand_in(node)
        if changes & {*OF_THE_SERVER, link, mount} and node not in have_run:
            have_run.append(node)
    # An agent that has run well before is the one that a diagnosis could be too quick to trust.
    run_agents(have_run)
    stories = [
        [change(node, site, chance) for change in CHANGES if change in changes]
        for node, chance, changes in zip(nodes, chances, chosen, strict=True)
    ]
    report = run_playbook("diagnose", site.inventory(*nodes, credential=False), scratch=site.scratch).report
    runs = run_agents(nodes, "--waitforcert=0")
    return [(runs[node.name], report["hosts"][node.name], story) for node, story in zip(nodes, stories, strict=True)]


@pytest.mark.parametrize("number", range(COUNT))
def test_verdict_agrees_with_the_agent(verdicts, number):
    run, entry, story = verdicts[number]
    errors = {each["code"]: each["message"] for each in entry["findings"] if each["severity"] == "error"}
    if run.works:
        assert errors.keys() <= FAILS_SOON, (story, errors)
    else:
        assert entry["status"] == "broken", (story, entry["status"], run.output[-400:])
