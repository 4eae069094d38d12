# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A restore changes no file under a running agent."""

from __future__ import annotations

import subprocess
import sys

from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import Content
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import leased
from lab.modules import run_module


def test_restore_waits_for_the_agents_lock(tmp_path):
    config, bundle, lock = (tmp_path / name for name in ("puppet.conf", "ca.pem", "run.lock"))
    config.write_text(f"[main]\ncertname = web1\nssldir = {tmp_path}/ssl\nagent_catalog_run_lockfile = {lock}\n")
    bundle.write_text("old")
    with leased(f"{tmp_path}/quarantine", holder="test:1", agent="puppet", name="web1", begin=True) as store:
        store.replace({str(bundle): Content(b"new", 0o644)})
        store.finish()
    options = {"path": store.path, "puppet_config": str(config), "lock_timeout": 0}

    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()", "puppet"], stdin=subprocess.PIPE
    ) as run:
        lock.write_text(str(run.pid))
        assert "An agent run has not ended" in run_module("quarantine_restore", options)["msg"]
        assert bundle.read_text() == "new"
    assert run_module("quarantine_restore", options)["restored"] == [str(bundle)]
    assert bundle.read_text() == "old"
