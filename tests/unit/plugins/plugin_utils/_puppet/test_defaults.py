# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a repair must not leave behind, or claim, although no variable tells it so."""

from __future__ import annotations

import json

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.folders import RepairError
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.quarantine import restore
from lab.puppet import pki
from lab.puppet.in_memory_run import Run, killed


def codes(run):
    return [finding["code"] for finding in run.entries["web1"]["findings"]]


def revocations_on_record(world):
    lines = map(json.loads, (world.folder / "report" / "changes.jsonl").read_text().splitlines())
    return {line["details"]["serial"] for line in lines if (line["change"], line["outcome"]) == ("revoke", "done")}


@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["retired", "rebuilt and re-keyed"])
def test_job_without_notes_knows_a_lapsing_certificate_from_the_record(world, is_rebuilt):
    node = world.node("web1")
    lapsing = node.enrol(days=(-900, 20)).serial_number
    assert Run(world, renew_within=30).repair().failed == set()
    successor = node.certificate.serial_number
    if is_rebuilt:
        node.rebuild()
    else:
        del world.nodes["web1"]
    work = {"force_reenrol" if is_rebuilt else "decommission": ["web1"]}

    world.lose_notes(keeps_record=True)
    run = Run(world, **work).repair()
    assert (run.failed, codes(run)) == ({"web1"}, ["old_key_still_valid"])
    assert revocations_on_record(world) == {f"{successor:x}"}

    world.delegate_is_ca_host = True
    assert Run(world, **work).repair().failed == set()
    assert lapsing in world.ca.revoked_serials()

    world.delegate_is_ca_host = False
    assert Run(world, **work).repair().failed == set()


def test_restore_refuses_a_rekey_that_was_cut_after_its_revocation(world):
    node = world.node("web1")
    node.enrol()
    Run(world, force_reenrol=True).repair(lambda name, step, take: killed(take) if step == "install_trust" else take())
    [folder] = (node.folder / "nodecert-quarantine").glob("2*")
    (folder.parent / "lease.json").unlink()
    with pytest.raises(RepairError, match="has revoked"):
        restore(str(folder), holder="test:1", check_mode=False)
    assert node.works


@pytest.mark.parametrize("has_crl", [True, False])
def test_unread_crl_of_a_replaced_ca_goes_with_its_bundle(world, has_crl):
    node = world.node("web1")
    node.enrol()
    with (node.folder / "puppet.conf").open("a") as config:
        config.write("certificate_revocation = false\n")
    old_ca = pki.Issuer.create("An earlier CA")
    (node.folder / "ssl/certs/ca.pem").write_bytes(pki.pem(old_ca.certificate))
    node.key_file.unlink()
    crl_file = node.folder / "ssl/crl.pem"
    crl_file.write_bytes(pki.pem(old_ca.crl()))
    if not has_crl:
        crl_file.unlink()
    assert Run(world).repair().failed == set()
    assert crl_file.exists() is has_crl
    if has_crl:
        issuers = [[crl.issuer for crl in pki.load_crls(path.read_bytes())] for path in (crl_file, world.ca.crl_file)]
        assert issuers[0] == issuers[1]
