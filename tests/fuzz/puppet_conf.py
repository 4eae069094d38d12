# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""puppet.conf: files as users write them, and what holds for any bytes."""

from __future__ import annotations

import json
import os
import random
from collections.abc import Mapping
from typing import Any

from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.settings import read_config

from .memory_file import holding

PATHS = {
    "vardir": ["/var/opt/puppet", "$confdir/cache", "/srv/données/"],
    "ssldir": ["$vardir/ssl", "$confdir/ssl", "/srv/my ssl", "/srv//$certname/./ssl/"],
    "certdir": ["$ssldir/c", "/etc/pki/puppet"],
    "requestdir": ["$ssldir/../requests"],
    "privatekeydir": ["$ssldir/clés"],
    "statedir": ["$vardir/s"],
    "hostcert": ["$certdir/host.crt", "/etc/pki/$certname.crt"],
    "hostprivkey": ["$privatekeydir/host.key"],
    "hostcsr": ["$ssldir/csr_$certname.pem"],
    "localcacert": ["$ssldir/bundle.pem"],
    "hostcrl": ["$certdir/crl.pem"],
    "passfile": ["$confdir/pass word"],
    "csr_attributes": ["$confdir/attributes.yaml"],
}
TEXTS = {
    "certname": ["web1.example.test", "db_2", "a" * 70 + ".example.test", "agent-of-$server"],
    "server": ["puppet.example.test", "127.0.0.1"],
    "ca_server": ["ca.example.test", "ca.$server"],
    "server_list": ["one.test,two.test:8141", "one.test:1 , two.test,", ""],
    "masterport": ["8141", "443"],
    "serverport": ["8142"],
    "ca_port": ["8143", "$masterport"],
    "dns_alt_names": ["a.test, b.test", "$certname,DNS:c.test,IP:127.0.0.2", ""],
    "certificate_revocation": ["chain", "leaf", "false", "True", "FALSE"],
    "key_type": ["rsa", "ec"],
    "keylength": ["2048", "3072"],
    "named_curve": ["secp384r1"],
    "environment": ["staging"],
    "user": ["pe-puppet"],
    "http_proxy_host": ["proxy.test", "none"],
    "http_proxy_port": ["8080"],
    "http_proxy_user": ["me"],
    "http_proxy_password": ["s3cret", "p%40ss"],
    "no_proxy": ["example.test", "*.example.test:8141, localhost", "none", "*"],
    "no_such_setting": ["$anything"],
}
METADATA = ["", "", " {mode = 0750}", " { owner = service, group = service }", "{owner=root,}"]
FILLERS = ["", "  ", "# note", "\t# server = ${old}; café"]


def generate(chance: random.Random) -> bytes:
    """A file that Puppet accepts, with repeated keys and sections."""
    lines = []
    for section in [None, *chance.choices(["main", "agent", "main", "agent", "master", "server", "user"], k=4)]:
        if section:
            lines.append(chance.choice(["[{}]", "  [{}]\t"]).format(section))
        for name in chance.choices([*PATHS, *TEXTS], k=chance.randint(0, 10)):
            lines += [_setting(name, chance), *chance.sample(FILLERS, chance.randint(0, 1))]
    ending = chance.choice(["\n", "\r\n"])
    return (ending.join(lines) + chance.choice(["", ending])).encode()


def _setting(name: str, chance: random.Random) -> str:
    value = chance.choice(PATHS[name]) + chance.choice(METADATA) if name in PATHS else chance.choice(TEXTS[name])
    quote = chance.choice(["", "", '"', "'"]) if value.islower() else ""
    return chance.choice(["{}={}", "    {} = {}", "\t{}\t=  {}  "]).format(name, quote + value + quote)


def samples() -> list[bytes]:
    return [generate(random.Random(seed)) for seed in range(20)]


def check(data: bytes) -> None:
    """A file is read or refused, and a certname never leads out of its folder."""
    with holding(data) as path:
        evidence = read_config(path, {}).evidence
    json.dumps(evidence, ensure_ascii=False).encode()
    if evidence["state"] != "ok":
        assert evidence["problem"]
        assert not evidence["ca_routes"]
        return
    settings: Mapping[str, Any] = evidence["settings"]
    assert os.path.basename(settings["hostcsr"]) == f"{settings['certname']}.pem"
    assert all(os.path.isabs(settings[name]) for name in PATHS if name in settings)
    assert all(0 <= route["port"] <= 65535 for route in evidence["ca_routes"])
