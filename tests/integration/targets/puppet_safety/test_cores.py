# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A whole repair on the oldest ansible-core and the newest, through a proxy, with Ansible's files left on the node."""

from __future__ import annotations

import pytest
from lab.playbooks import ROOT, complaints, run_playbook
from lab.puppet import pki
from lab.puppet.faults import RECIPES
from lab.puppet.faults.site import FACTS
from lab.puppet.proxy import Proxy

USER, PASSWORD = "proxy-user", "pr0xy-s3cret"


@pytest.mark.parametrize("core", ["2.16", "latest"])
def test_repair_works_and_leaves_the_proxy_password_nowhere(site, tmp_path, core):
    node = site.broken(f"core-{core.replace('.', '-')}", RECIPES["key_replaced"])
    with Proxy(USER, PASSWORD) as proxy:
        node.configure(http_proxy_host="127.0.0.1", http_proxy_port=proxy.port, no_proxy="none.test")
        node.extra_variables["nodecert_puppet_settings"] = {"http_proxy_user": USER, "http_proxy_password": PASSWORD}
        env = {"ANSIBLE_PIPELINING": "0", "ANSIBLE_KEEP_REMOTE_FILES": "1", "ANSIBLE_REMOTE_TMP": str(tmp_path)}
        bin_dir = ROOT / ".tools" / f"core-{core}" / "bin"
        outcome = run_playbook("repair", site.inventory(node), "-vvvv", scratch=site.scratch, env=env, bin_dir=bin_dir)
        assert (outcome.returncode, complaints(outcome.output)) == (0, []), outcome.report
        assert proxy.tunnels
        assert node.run_agent(f"--http_proxy_user={USER}", f"--http_proxy_password={PASSWORD}").works
    assert pki.trusted_facts(node.certificate) == FACTS
    left = "".join(path.read_text() for path in tmp_path.rglob("AnsiballZ_*"))
    assert USER in left
    assert PASSWORD not in left + outcome.output
