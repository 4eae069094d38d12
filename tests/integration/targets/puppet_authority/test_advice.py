# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Each advice about an authority is followed to the letter, in the order printed. The servers are stand-ins."""

from __future__ import annotations

import contextlib
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from lab.playbooks import ROOT, prepare, run_playbook
from lab.puppet import pki
from lab.puppet.infrastructure import stand_ins
from lab.puppet.infrastructure.ageing import age
from lab.puppet.infrastructure.checks import days_left, inventory
from lab.puppet.node import Node

pytestmark = pytest.mark.thorough


def revoke_server(host):
    ca = host.ca
    ca.crl_file.write_bytes(pki.pem(ca.chain[0].crl([host.certificate.serial_number]), ca.chain[1].crl()))
    host.trust()


FAULTS = {
    "ca_expired": lambda host: age(host.ca, [host], -1),
    "ca_crl_expired": lambda host: age(host.ca, [host], -1, ["crl"]),
    "server_cert_expired": lambda host: age(host.ca, [host], -1, ["server"]),
    "server_cert_revoked": revoke_server,
    "ca_expiring": lambda host: age(host.ca, [host], 1, ["ca"]),
    "ca_crl_expiring": lambda host: age(host.ca, [host], 29, ["crl"]),
    "server_cert_expiring": lambda host: age(host.ca, [host], 29, ["server"]),
}


@pytest.mark.parametrize("code", FAULTS)
def test_first_advice_cures_the_fault(tmp_path, follow, code):
    with contextlib.ExitStack() as stack:
        host = stack.enter_context(stand_ins.ca_host(tmp_path, "ca"))
        FAULTS[code](host)
        host.systemctl("start")
        web = Node(tmp_path, "web", host.ca)
        web.enrol()
        hosts = inventory(host, web)

        diagnosis = run_playbook("diagnose", hosts, scratch=tmp_path)
        assert diagnosis.returncode != 0, diagnosis.output
        first, advice = re.search(
            r"^(\w+) \((?:error|warning).*?  Next: (.*?)$", diagnosis.output, re.M | re.S
        ).groups()
        assert first == code
        renewal = follow(advice, hosts, tmp_path)
        assert renewal.returncode == 0, renewal.output
        playbook = "repair" if "run the repair playbook" in advice else "diagnose"
        after = run_playbook(playbook, hosts, scratch=tmp_path, variables={"nodecert_delegate": "ca"})
        assert (after.returncode, after.report["summary"]["healthy"]) == (0, 2), after.output
        assert web.run_agent().works


def test_commands_of_the_manual_do_the_job(tmp_path):
    section = (ROOT / "docs/how-do-i.md").read_text().partition("## Renew a Puppet CA")[2]
    with stand_ins.ca_host(tmp_path, "ca") as host:
        age(host.ca, [host], -1)
        web = Node(tmp_path, "web", host.ca)
        web.enrol()
        run = prepare("repair", inventory(host, web), scratch=tmp_path, variables={"nodecert_delegate": "ca"})
        shutil.copy(run.folder / "inventory.json", run.folder / "inventory")
        (run.folder / "playbooks").symlink_to(ROOT / "playbooks")
        command = ["sh", "-ec", re.search("```sh(.*?)```", section, re.S)[1]]
        env = {**run.env, "PATH": f"{Path(run.argv[0]).parent}:{run.env['PATH']}"}
        subprocess.run(command, cwd=run.folder, env=env, stdin=subprocess.DEVNULL, check=True)
        assert min(days_left(web.bundle_file)) > 365
        assert web.run_agent().works
