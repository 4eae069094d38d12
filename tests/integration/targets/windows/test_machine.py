# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A Windows node whose disk, files or server change under an agent that has run well."""

from __future__ import annotations

import pytest
from lab.breadth import variants


@pytest.mark.parametrize(
    ("recipe", "reason"), variants([("ssldir_read_only", "read-only"), ("catalog_cache_full", "full file system")])
)
def test_folder_that_cannot_be_written_is_named_and_nothing_is_written(powershell, new_host, recipe, reason):
    host = new_host(recipe)
    before = host.node.snapshot()
    [obstacle] = powershell.probe(host, gather=[])["puppet"]["unwritable"]
    assert reason in obstacle["reason"]
    assert host.node.snapshot() == before


def test_ruby_gets_the_openssl_variables_of_the_packages_wrapper(powershell, new_host):
    host = new_host()
    ruby, seen = host.installation / "puppet/bin/ruby.exe", host.folder / "environment"
    ruby.unlink()
    ruby.write_text(f"#!/bin/sh\nenv >{seen}\n")
    ruby.chmod(0o755)
    powershell.probe(host, gather=[])
    variables = dict(line.split("=", 1) for line in seen.read_text().splitlines() if "=" in line)
    assert variables["OPENSSL_MODULES"] == f"{host.installation}/puppet/lib/ossl-modules"
    assert variables["OPENSSL_CONF_INCLUDE"] == f"{host.installation}/puppet/ssl"
