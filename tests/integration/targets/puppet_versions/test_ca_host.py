# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Each version's packaged CA as the delegate. From Puppet Server 8.2.2 on, revoking a name revokes all its serials."""

from __future__ import annotations

import pytest
from lab.playbooks import run_playbook
from lab.puppet import pki
from lab.puppet.delegate import CA_HOST
from lab.puppet.faults.site import FACTS
from lab.puppet.packaged.machine import UNDER_TEST

pytestmark = pytest.mark.thorough


@pytest.mark.parametrize("release", UNDER_TEST, ids=lambda release: release.name)
def test_new_key_revokes_the_old_serial_and_spares_the_new(new_site, release):
    site = new_site(release)
    node, ca = site.new(f"set-aside-{release.name}"), site.ca
    node.submit_request(facts=FACTS)
    ca.sign(node.certname)
    old = ca.certificate(node.certname)
    node.write(node.cert_file, pki.pem(old))
    python = site.scratch / "python-of-the-ca"
    python.write_text(f'#!/bin/sh\nexec {ca.machine.enter} /usr/bin/python3 "$@"\n')
    python.chmod(0o755)

    hosts = {
        node.name: {**node.variables, "nodecert_delegate": CA_HOST, "nodecert_force_reenrol": True},
        CA_HOST: {"ansible_connection": "local", "ansible_python_interpreter": str(python)},
    }
    outcome = run_playbook("repair", hosts, "--limit", node.name, scratch=site.scratch)
    assert (outcome.returncode, "set_aside" in outcome.steps(node.name)) == (0, True), outcome.output
    assert {old.serial_number, node.certificate.serial_number} & ca.revoked_serials() == {old.serial_number}
    assert node.certificate == ca.certificate(node.certname)
    assert node.run_agent().works
