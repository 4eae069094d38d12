# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The PowerShell readers get the seeded inputs of the Python ones, and must give the same answers."""

from __future__ import annotations

import json
from pathlib import Path

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node import keys, pem, plain_yaml, x509
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.der import DerError
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.extensions import read_extension_requests
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet.settings import read_config
from fuzz import der_records, seeded, specimens

SCRIPT = Path(__file__).with_name("parsers.ps1")


def answer(read, data):
    try:
        return {"read": read(data)}
    except (DerError, plain_yaml.NotPlainYaml) as error:
        return {"refused": str(error)}


@pytest.fixture
def twin(powershell, new_host):
    def read(reader, inputs, **more):
        encoded = [x509.to_base64(each) for each in inputs]
        return powershell.session.script(SCRIPT, new_host().env, reader=reader, inputs=encoded, **more)

    return read


def assert_same(inputs, ours, theirs):
    for data, our, their in zip(inputs, ours, theirs, strict=True):
        assert our == their, data
    assert len({repr(each) for each in theirs}) > 10


def test_keys(twin):
    def read(data):
        public = keys.public_half(data)
        return public and x509.to_base64(public)

    inputs = seeded.inputs("der_keys")
    assert_same(inputs, twin("key", inputs), [answer(read, each) for each in inputs])


@pytest.mark.parametrize(
    ("reader", "label", "read"),
    [
        ("certificate", pem.CERTIFICATE, der_records.read_certificate),
        ("request", pem.REQUEST, der_records.read_request),
        ("crl", pem.CRL, der_records.read_crl),
    ],
)
def test_records(twin, reader, label, read):
    inputs, serials = seeded.inputs("der_records"), [format(serial, "x") for serial in specimens.SERIALS]
    ours = twin(reader, [pem.armour(each, label) for each in inputs], serials=serials)
    assert_same(inputs, ours, [answer(read, each) for each in inputs])


def test_pem_files(twin):
    def read(data):
        return b"".join(pem.armour(block, pem.CERTIFICATE) for block in pem.blocks(data, pem.CERTIFICATE)).decode()

    inputs = seeded.inputs("pem_files")
    assert_same(inputs, twin("pem", inputs), [answer(read, each) for each in inputs])


def test_plain_yaml(twin):
    def as_twin_gives(value):
        """A number is its text, and ambiguous text an object without fields."""
        if isinstance(value, dict):
            return {name: as_twin_gives(each) for name, each in value.items()}
        if isinstance(value, list):
            return [as_twin_gives(each) for each in value]
        return {} if isinstance(value, plain_yaml.Ambiguous) else str(value) if type(value) in (int, float) else value

    inputs = seeded.inputs("plain_yaml")
    theirs = [answer(lambda data: as_twin_gives(plain_yaml.load(data)), each) for each in inputs]
    assert_same(inputs, twin("yaml", inputs), theirs)


def test_csr_attributes(twin, tmp_path):
    def read(data):
        path.write_bytes(data)
        return read_extension_requests(str(path))

    inputs, path = seeded.inputs("csr_attributes"), tmp_path / "csr_attributes.yaml"
    assert_same(inputs, twin("attributes", inputs, path=path), [answer(read, each) for each in inputs])


def test_puppet_conf(twin, tmp_path):
    def read(data):
        path.write_bytes(data)
        return read_config(str(path), {}).evidence

    def essence(evidence):
        # POSIX alone keeps two slashes at the start of a path.
        settings = json.dumps({**evidence.get("settings", {}), "cadir": None}, sort_keys=True).replace('"//', '"/')
        return {**evidence, "settings": settings, "ruby": None, "stray_ssldirs": None}

    # Where a file is silent, each platform has its own defaults.
    defaults = b"\n[main]\ncertname = web1\nvardir = /var/puppet\nssldir = /var/ssl\n"
    inputs, path = [each + defaults for each in seeded.inputs("puppet_conf")[:120]], tmp_path / "puppet.conf"
    ours = [essence(each["read"]) for each in twin("config", inputs, path=path)]
    assert_same(inputs, ours, [essence(read(each)) for each in inputs])
