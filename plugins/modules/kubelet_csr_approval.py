# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_csr_approval
short_description: Approve the kubelet certificate requests that pass, and no others
version_added: 0.1.0
description:
  - Approves each request that M(nodecert.enrolment.kubelet_csr_info) calls C(approvable), and waits until it is issued.
  - A request is approved by its uid and resourceVersion. One that changed meanwhile is judged again.
  - Nothing is ever denied, since a kubelet answers a denial with a new request.
  - A request that does not pass is only reported in RV(requests). The task fails if one that passes cannot be approved,
    or is not issued.
  - Each approval goes into the record C(changes.jsonl), in the folder that the variable C(nodecert_report_dir) names on
    the controller, and on C(nodecert_report_host). If the record cannot be written, nothing is approved.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes
  - nodecert.enrolment.cluster
  - nodecert.enrolment.cluster.vouching
attributes:
  check_mode:
    support: full
    details: It uses the API's dry run, so a missing permission shows.
  diff_mode:
    support: full
options:
  machine_wait:
    description:
      - How many seconds to wait for a Machine to list an address that a request names and that nothing vouches for yet.
      - With V(0), such a request is left pending at once.
    type: int
    default: 0
  issue_timeout:
    description:
      - How many seconds to wait for the signer. The time starts anew whenever it has issued more of the certificates.
      - With V(0), the task approves the requests and does not wait for their certificates.
    type: int
    default: 60
seealso:
  - module: nodecert.enrolment.kubelet_csr_info
"""

EXAMPLES = r"""
- name: Approve what the Machines vouch for, giving them two minutes to catch up
  nodecert.enrolment.kubelet_csr_approval:
    machine_wait: 120

- name: Vouch for a node's second interface
  nodecert.enrolment.kubelet_csr_approval:
    nodes: [worker-1]
    addresses:
      worker-1: [10.0.134.214, 10.0.128.107]
"""

RETURN = r"""
approved:
  description: The names of the requests that were approved, or would be.
  returned: when the cluster could be read
  type: list
  elements: str
  sample: [csr-7xk2p]
requests:
  description: The requests as the task left them, in the form of M(nodecert.enrolment.kubelet_csr_info).
  returned: when the cluster could be read
  type: list
  elements: dict
verified:
  description: Whether the API server's certificate verifies.
  returned: when the cluster could be read
  type: bool
"""
