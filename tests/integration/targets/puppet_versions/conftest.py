# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One server of each version for the whole target. OpenVox agents use Puppet Server 8."""

from __future__ import annotations

import pytest
from lab.puppet.packaged.machine import PUPPET_5
from lab.puppet.packaged.node import PackagedSite
from lab.puppet.packaged.servers import Master5, Server8


@pytest.fixture(scope="session")
def master5(tmp_path_factory):
    with Master5(tmp_path_factory.mktemp("master5")) as master:
        yield master


@pytest.fixture(scope="session")
def server8(tmp_path_factory):
    with Server8(tmp_path_factory.mktemp("server8")) as server:
        yield server


@pytest.fixture(scope="session")
def new_site(request, tmp_path_factory):
    """Makes a site of a release's agents. The options are those of Puppet Server's ca.conf."""

    def make(release, **options):
        if release == PUPPET_5:
            ca = request.getfixturevalue("master5")
        else:
            ca = request.getfixturevalue("server8")
            ca.configure(**options)
        site = PackagedSite(tmp_path_factory.mktemp(release.name), ca, release)
        request.addfinalizer(site.close)
        return site

    return make
