# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_step
short_description: Take one step of a kubelet's repair on the node
version_added: 0.1.0
description:
  - Carries out what the controller has planned. Every file that it replaces is kept in the node's quarantine.
author: nodecert.enrolment maintainers (@nodecert)
requirements:
  - The C(openssl) command, to make a new key.
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.node.kubelet
  - nodecert.enrolment.steps.lease
options:
  step:
    description: The step. A repair begins with V(quarantine), and ends with V(prove) or, after a failure, V(release).
    type: str
    required: true
    choices: [quarantine, install, restart, prove, release]
  name:
    description: The node's name.
    type: str
    required: true
  expected:
    description: The fingerprints behind the C(client) and C(serving) links that the plan was made for.
    type: dict
    default: {}
  new_key:
    description: Whether V(quarantine) makes a client key and a request for it.
    type: bool
    default: false
  certificate:
    description: The certificate that was issued for the new key, as PEM.
    type: str
  relink:
    description: For C(client) and C(serving), the file of the certificate folder to which the link is to lead.
    type: dict
    default: {}
  discard_serving:
    description: Whether to move the serving link aside, so that the kubelet asks anew.
    type: bool
    default: false
  point_kubeconfig:
    description: Whether to make the kubeconfig follow the client link.
    type: bool
    default: false
  server:
    description: The API server's URL, for a node that has lost every kubeconfig.
    type: str
  bundle:
    description: The operator's CA certificates as PEM, to put in the kubeconfig.
    type: str
  replace_client_ca:
    description: Whether O(bundle) also replaces the CA file with which the kubelet checks its own clients.
    type: bool
    default: false
  serving_fingerprint:
    description: The serving certificate that V(prove) waits for the kubelet to collect.
    type: str
  will_restart:
    description: Whether V(quarantine) must make sure that there is a way to restart the kubelet.
    type: bool
    default: false
  restart_command:
    description: A shell command that restarts the kubelet. By default systemd is asked.
    type: str
  timeout:
    description: Seconds to wait for each connection and each answer.
    type: int
    default: 10
"""

EXAMPLES = r"""
- name: Repair the node, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = r"""
request:
  description: The request for the new key, as PEM.
  returned: when a key was made
  type: str
files:
  description: The paths that were written, replaced or moved aside.
  returned: when O(step=install)
  type: list
  elements: str
quarantine:
  description: The folder that holds the old files.
  returned: when files changed
  type: str
restarted_at:
  description: The API server's time just before the restart, in seconds since 1970.
  returned: when O(step=restart)
  type: int
hold:
  description: The code of the hold that stopped the repair before its first change, or null.
  returned: failure
  type: str
"""

from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._kubelet.arguments import ARGUMENT_SPEC
from ..module_utils._kubelet.layouts import find_setup
from ..module_utils._kubelet.probe import JOURNAL_NAME
from ..module_utils._kubelet.repair import Repair, current_fingerprint
from ..module_utils._node import journal
from ..module_utils._node.der import DerError
from ..module_utils._node.files import FileProblem
from ..module_utils._node.folders import RepairError
from ..module_utils._node.https import ConnectionProblem
from ..module_utils._node.quarantine import leased


def take_step(params: Mapping[str, Any]) -> dict[str, Any]:
    setup, begin = find_setup(params), params["step"] == "quarantine"
    if setup is None:
        raise RepairError("The kubelet's configuration is gone since it was examined.", hold="plan_changed")
    if begin and any(current_fingerprint(setup, kind) != seen for kind, seen in params["expected"].items()):
        raise RepairError("The kubelet's certificate changed after it was examined.", hold="plan_changed")
    lease = {"holder": params["holder"], "supersedes": params["supersedes"], "begin": begin}
    with leased(journal.root_beside(setup.cert_dir), agent="kubelet", name=JOURNAL_NAME, **lease) as store:
        return getattr(Repair(setup, store, params), params["step"])()


def main() -> None:
    steps = ["quarantine", "install", "restart", "prove", "release"]
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": steps},
            "name": {"type": "str", "required": True},
            "holder": {"type": "str", "required": True},
            "supersedes": {"type": "str"},
            "expected": {"type": "dict", "default": {}},
            "new_key": {"type": "bool", "default": False, "no_log": False},
            "certificate": {"type": "str"},
            "relink": {"type": "dict", "default": {}},
            "discard_serving": {"type": "bool", "default": False},
            "point_kubeconfig": {"type": "bool", "default": False},
            "server": {"type": "str"},
            "bundle": {"type": "str"},
            "replace_client_ca": {"type": "bool", "default": False},
            "serving_fingerprint": {"type": "str"},
            "will_restart": {"type": "bool", "default": False},
            "restart_command": {"type": "str"},
            "timeout": {"type": "int", "default": 10},
            **ARGUMENT_SPEC,
        },
    )
    try:
        module.exit_json(**take_step(module.params))
    except RepairError as error:
        module.fail_json(msg=str(error), hold=error.hold)
    except ConnectionProblem as problem:
        module.fail_json(
            msg=f"The node's connection to its API server failed at {problem.stage}: {problem}.", hold=None
        )
    except (FileProblem, DerError, OSError) as error:
        module.fail_json(msg=f"A file is unusable: {error}.", hold=None)


if __name__ == "__main__":
    main()
