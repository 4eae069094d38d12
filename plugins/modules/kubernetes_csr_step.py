# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubernetes_csr_step
short_description: Private. Approve exactly the kubelet requests that the controller has judged
version_added: 0.1.0
description:
  - Approves by uid and resourceVersion, and waits for the signer. It judges nothing, and never denies.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.cluster
options:
  approve:
    description: The objects to approve, as they were listed.
    type: list
    elements: dict
  submit:
    description: Nodes' client requests as PEM, to submit and approve.
    type: list
    elements: str
  issue_timeout:
    description: Seconds to wait for the signer.
    type: int
    default: 60
"""

EXAMPLES = r"""
- name: Approve the requests that pass, with this module among others
  nodecert.enrolment.kubelet_csr_approval:
"""

RETURN = r"""
outcomes:
  description: What became of each request, in the order in which they were given.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The request's name, or null if it could not be submitted.
      type: str
    outcome:
      description: V(approved), V(error), or V(stale) if the request has changed since it was listed.
      type: str
    message:
      description: Why the request was not approved. It is empty if it was.
      type: str
    item:
      description: The request's object, or null if it could not be submitted.
      type: dict
"""

from contextlib import suppress

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubernetes import approval
from ..module_utils._kubernetes.denials import remember_denials
from ..module_utils._kubernetes.errors import ClusterError
from ..module_utils._kubernetes.options import access_options
from ..module_utils._kubernetes.session import cluster_of


def main() -> None:
    module = AnsibleModule(
        argument_spec={
            "approve": {"type": "list", "elements": "dict"},
            "submit": {"type": "list", "elements": "str"},
            "issue_timeout": {"type": "int", "default": 60},
            **access_options(),
        },
        mutually_exclusive=[("approve", "submit")],
        required_one_of=[("approve", "submit")],
        supports_check_mode=True,
    )
    params = module.params
    if params["submit"] and module.check_mode:
        module.exit_json(changed=True, outcomes=[])
    with cluster_of(module, to_change=True) as api:
        if params["submit"]:
            outcomes = approval.submit_and_approve_all(api, params["submit"])
        else:
            outcomes = approval.approve_all(api, params["approve"], dry_run=module.check_mode)
        approved = [entry for entry in outcomes if entry["outcome"] == "approved"]
        if not module.check_mode:
            approval.await_signer(api, outcomes, timeout=params["issue_timeout"])
            # What was approved must reach the report. The next reading of the requests lifts the denial too.
            with suppress(ClusterError):
                remember_denials(api, [entry["item"] for entry in approved if entry["item"]], may_write=True)
    module.exit_json(changed=bool(approved), outcomes=outcomes)


if __name__ == "__main__":
    main()
