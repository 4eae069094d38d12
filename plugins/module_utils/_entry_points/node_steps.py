# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take a node's next steps in a repair. win_node_steps documents the options and the result."""

from __future__ import annotations

from typing import Any, Mapping

from .._node.steps import Repair, take_steps


def main(params: Mapping[str, Any]) -> dict[str, Any]:
    # Imported here, since the code is compiled anew in each run.
    def repair_of(arguments: Mapping[str, Any]) -> Repair:
        if params["agent"] == "kubelet":
            from .._kubelet.repair import Repair as KubeletRepair

            return KubeletRepair(arguments)
        from .._puppet.repair import Repair as PuppetRepair

        return PuppetRepair(arguments, params["script"])

    return take_steps(params["agent"], params["steps"], repair_of)
