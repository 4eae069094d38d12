# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Submitting a batch's requests and waiting for the signer, with a server that fails now and then."""

from __future__ import annotations

import pytest
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes import approval
from ansible_collections.nodecert.enrolment.plugins.module_utils._kubernetes.errors import StatusError


class Api:
    """Refuses the request `refused`, and fails its first listing."""

    def __init__(self):
        self.listings = 0

    def call(self, method, path, body, **options):
        if body["spec"]["request"] == "cmVmdXNlZA==":
            raise StatusError("Refused.", status=422)
        return {**body, "metadata": dict.fromkeys(("name", "uid"), body["spec"]["request"])}

    def items(self, path, *, fieldSelector, **options):
        self.listings += 1
        if self.listings == 1:
            raise StatusError("Unavailable.", status=503)
        return [{"metadata": {"uid": fieldSelector.partition("=")[2]}, "status": {"certificate": "issued"}}]


def test_one_refusal_and_one_failed_listing_cost_the_others_nothing():
    api = Api()
    outcomes = approval.submit_and_approve_all(api, ["first", "refused", "last"])
    approval.await_signer(api, outcomes, timeout=60)
    assert [each["message"] or each["item"]["status"]["certificate"] for each in outcomes] == [
        "issued",
        "Refused.",
        "issued",
    ]


@pytest.mark.parametrize(
    ("uid", "decision", "outcome"),
    [("ours", "Approved", "approved"), ("ours", "Denied", "error"), ("other", "Approved", "error")],
)
def test_conflict_with_another_approver_is_a_success_only_for_our_own_request(uid, decision, outcome):
    class Raced:
        def call(self, method, path, body, **options):
            if method == "PUT":
                raise StatusError("Conflict.", status=409)
            return {**body, "metadata": {"name": "csr", "uid": "ours"}}

        def items(self, path, **options):
            return [{"metadata": {"name": "csr", "uid": uid}, "status": {"conditions": [{"type": decision}]}}]

    assert [each["outcome"] for each in approval.submit_and_approve_all(Raced(), ["request"])] == [outcome]


@pytest.mark.parametrize(("status", "lacks_access"), [(401, True), (403, True), (429, False), (500, False)])
def test_failed_approval_says_whether_another_credential_would_help(status, lacks_access):
    class Failing:
        def call(self, *arguments, **options):
            raise StatusError("No.", status=status)

    item = {"metadata": dict.fromkeys(("name", "uid", "resourceVersion"), "1")}
    [outcome] = approval.approve_all(Failing(), [item], dry_run=False)
    assert (outcome["outcome"], outcome["lacks_access"]) == ("error", lacks_access)
