# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One real Puppet Server for the whole target, on TLS 1.3 as users have it."""

from __future__ import annotations

import pytest
from lab.puppet.faults.site import Site
from lab.puppet.server import PuppetServer


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ca")
    with PuppetServer(folder, tls13=True, allow_alt_names=True, autosigns=["*.auto.test"]) as server:
        yield server


@pytest.fixture(scope="module")
def site(ca, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), ca) as site:
        yield site
