# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_agent_step
short_description: Take one step of a Puppet repair on the node
version_added: 0.1.0
description:
  - Carries out what the controller has planned. Every file that it replaces is kept in the node's quarantine.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.node.puppet
options:
  step:
    description: The step. A repair begins with V(quarantine), and ends with V(prove) or, after a failure, V(release).
    type: str
    required: true
    choices: [quarantine, request, fetch, install_trust, prove, release]
  name:
    description: The certname that the plan was made for.
    type: str
    required: true
  holder:
    description: The run that holds the node's lease.
    type: str
    required: true
  supersedes:
    description: A run that is known to be dead, and whose lease may be taken.
    type: str
  expected:
    description: The C(key_sha256) and the certificate's C(fingerprint) that the plan was made for.
    type: dict
  lock_timeout:
    description: Seconds to wait for a running agent.
    type: int
    default: 60
  identity:
    description: The C(extensions) and C(alt_names) of a new request. Without it, the key is kept.
    type: dict
  ca:
    description: The C(host) and C(port) at which the agent reaches its CA.
    type: dict
  server:
    description: The C(host) and C(port) at which the agent reaches its server.
    type: dict
  bundle:
    description: The operator's CA certificates, as PEM.
    type: str
  certificate:
    description: As PEM, the old certificate to keep a copy of, or for V(fetch) the one to install.
    type: str
  install:
    description: What V(install_trust) replaces.
    type: list
    elements: str
    choices: [bundle, crl]
    default: []
  max_lag:
    description: The most seconds to wait for the node's clock to reach a new CRL.
    type: int
    default: 65
"""

EXAMPLES = r"""
- name: Repair the node, with this module among others
  ansible.builtin.import_role:
    name: nodecert.enrolment.reenrol
"""

RETURN = r"""
files:
  description: The paths that were replaced or moved aside.
  returned: when the step handles files
  type: list
  elements: str
quarantine:
  description: The folder that holds the old files.
  returned: when files changed
  type: str
key_sha256:
  description: The SHA-256 of the new public key.
  returned: when a key was made
  type: str
hold:
  description: The code of the hold that stopped the repair before its first change, or null.
  returned: failure
  type: str
"""

import gc
from typing import Any, Mapping

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._node import journal
from ..module_utils._node.der import DerError
from ..module_utils._node.files import FileProblem
from ..module_utils._node.folders import RepairError
from ..module_utils._node.https import ConnectionProblem
from ..module_utils._node.quarantine import leased
from ..module_utils._puppet.arguments import ARGUMENT_SPEC, agent_config
from ..module_utils._puppet.repair import Repair, require_unchanged


def take_step(params: Mapping[str, Any]) -> dict[str, Any]:
    config, begin = agent_config(params), params["step"] == "quarantine"
    settings = config.evidence.get("settings") or {}
    if settings.get("certname") != params["name"]:
        raise RepairError("The agent's configuration changed after it was examined.", hold="plan_changed")
    if begin:
        require_unchanged(config, params)
    lease = {"holder": params["holder"], "supersedes": params["supersedes"], "begin": begin}
    with leased(journal.root_beside(settings["ssldir"]), agent="puppet", name=params["name"], **lease) as store:
        return getattr(Repair(config, store, params), params["step"])()


def main() -> None:
    gc.freeze()  # Collecting what was imported would take a tenth of the run.
    steps = ["quarantine", "request", "fetch", "install_trust", "prove", "release"]
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": steps},
            "name": {"type": "str", "required": True},
            "holder": {"type": "str", "required": True},
            "supersedes": {"type": "str"},
            "expected": {"type": "dict"},
            "lock_timeout": {"type": "int", "default": 60},
            "identity": {"type": "dict"},
            "ca": {"type": "dict"},
            "server": {"type": "dict"},
            "bundle": {"type": "str"},
            "certificate": {"type": "str"},
            "install": {"type": "list", "elements": "str", "choices": ["bundle", "crl"], "default": []},
            "max_lag": {"type": "int", "default": 65},
            **ARGUMENT_SPEC,
        },
    )
    try:
        module.exit_json(**take_step(module.params))
    except RepairError as error:
        module.fail_json(msg=str(error), hold=error.hold)
    except ConnectionProblem as problem:
        module.fail_json(msg=f"The node's connection to its server failed at {problem.stage}: {problem}.", hold=None)
    except (FileProblem, DerError, OSError) as error:
        module.fail_json(msg=f"A file or answer is unusable: {error}.", hold=None)


if __name__ == "__main__":
    main()
