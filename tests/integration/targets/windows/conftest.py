# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One real Puppet Server, and PowerShell sessions for the whole target."""

from __future__ import annotations

import contextlib
import re

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._puppet.script import ruby_script, steps_script
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import Site
from lab.puppet.server import usual_server
from lab.windows.node import WindowsNode
from lab.windows.session import Session


@pytest.fixture(scope="session")
def ca(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield stack.enter_context(usual_server(tmp_path_factory.mktemp("ca")))


@pytest.fixture(scope="session")
def site(ca, tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site"), ca) as site:
        yield site


@pytest.fixture
def new_host(site, request):
    """Makes a Windows node that is named after the test, with these recipes applied."""

    def make(*recipes, **state):
        name = f"{re.sub('[^a-z0-9]+', '-', request.node.name.lower())[5:35]}{len(list(site.scratch.iterdir()))}"
        return WindowsNode(site.broken(name, *(RECIPES[each] for each in recipes)), **state)

    return make


class PowerShell:
    """Runs a module on a node, in one of two shared sessions: a false clock slows PowerShell down."""

    def __init__(self, site):
        plain, self._clocked = (WindowsNode(site.enrolled(name)) for name in ("session", "clocked-session"))
        self._clocked.node.clock.offset = 0
        self.session, self._clocked_session = (site.enter_context(_session(each)) for each in (plain, self._clocked))

    def run(self, module, host, **arguments):
        if host.node.login:
            with _session(host) as own:
                return own.module(module, host.env, **arguments)
        if not host.node.clock.file.exists():
            return self.session.module(module, host.env, **arguments)
        (host.folder / "clock").symlink_to(host.node.clock.file)
        (host.folder / "clock").replace(self._clocked.node.clock.file)
        return self._clocked_session.module(module, host.env, **arguments)

    def probe(self, host, **arguments):
        return self.run("win_examine", host, script=ruby_script(), **arguments)["evidence"]

    def step(self, host, step, **arguments):
        """The step's own result, with the module's `problem` and `hold`."""
        steps = [{"id": 1, "step": step, "arguments": arguments}]
        result = self.run("win_node_steps", host, steps=steps, script=steps_script())
        return {**next(iter(result["done"]), {}), "problem": result["problem"], "hold": result["hold"]}


def _session(host):
    return Session(host.folder, env=host.env, wrapper=host.wrapper)


@pytest.fixture(scope="session")
def powershell(site):
    return PowerShell(site)
