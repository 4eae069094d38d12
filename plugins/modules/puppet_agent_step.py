# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: puppet_agent_step
short_description: Take steps of a Puppet repair on the node
version_added: 0.1.0
description:
  - Carries out what the controller has planned. Every file that it replaces is kept in the node's quarantine.
author: nodecert.enrolment maintainers (@nodecert)
extends_documentation_fragment:
  - nodecert.enrolment.attributes.internal
  - nodecert.enrolment.node.puppet
  - nodecert.enrolment.steps.lease
  - nodecert.enrolment.steps.puppet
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
earlier:
  description: The results of the steps before the last, or before the one that failed.
  returned: always
  type: list
  elements: dict
request:
  description: The new request, as PEM.
  returned: when O(hand_over=true)
  type: str
hold:
  description: The code of the hold that stopped the repair before its first change, or null.
  returned: failure
  type: str
"""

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


def take_step(step: str, params: Mapping[str, Any]) -> dict[str, Any]:
    config, begin = agent_config(params), step == "quarantine"
    settings = config.evidence.get("settings") or {}
    if settings.get("certname") != params["name"]:
        raise RepairError("The agent's configuration changed after it was examined.", hold="plan_changed")
    if begin:
        require_unchanged(config, params)
    lease = {"holder": params["holder"], "supersedes": params["supersedes"], "begin": begin}
    with leased(journal.root_beside(settings["ssldir"]), agent="puppet", name=params["name"], **lease) as store:
        return getattr(Repair(config, store, params), step)()


def main() -> None:
    steps = ["quarantine", "request", "fetch", "install_trust", "prove", "release"]
    module = AnsibleModule(
        argument_spec={
            "step": {"type": "str", "required": True, "choices": steps},
            "then": {"type": "list", "elements": "str", "choices": ["install_trust", "prove"], "default": []},
            "name": {"type": "str", "required": True},
            "holder": {"type": "str", "required": True},
            "supersedes": {"type": "str"},
            "expected": {"type": "dict"},
            "lock_timeout": {"type": "int", "default": 60},
            "identity": {"type": "dict"},
            "hand_over": {"type": "bool", "default": False},
            "ca": {"type": "dict"},
            "server": {"type": "dict"},
            "bundle": {"type": "str"},
            "certificate": {"type": "str"},
            "install": {"type": "list", "elements": "str", "choices": ["bundle", "crl"], "default": []},
            "max_lag": {"type": "int", "default": 65},
            **ARGUMENT_SPEC,
        },
    )
    results = []
    try:
        for step in (module.params["step"], *module.params["then"]):
            results.append(take_step(step, module.params))
    except RepairError as error:
        module.fail_json(msg=str(error), hold=error.hold, earlier=results)
    except ConnectionProblem as problem:
        message = f"The node's connection to its server failed at {problem.stage}: {problem}."
        module.fail_json(msg=message, hold=None, earlier=results)
    except (FileProblem, DerError, OSError) as error:
        module.fail_json(msg=f"A file or answer is unusable: {error}.", hold=None, earlier=results)
    module.exit_json(**results[-1], earlier=results[:-1])


if __name__ == "__main__":
    main()
