# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Record what the probe and the delegate see in each recipe: `python -m lab.puppet.recordings [RECIPE ...]`."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.fleet import questions
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.host import Probe
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.registry import AGENTS
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.settings import PREFIX, Policy

from ..playbooks import ROOT
from .faults import RECIPES
from .faults.site import Site
from .node import Node
from .server import usual_server

FOLDER = ROOT / "tests" / "unit" / "recordings"
# These faults stop Ansible before a module runs.
WITHOUT_EVIDENCE = ("ssh_refused", "python_too_old", "python_missing", "login_without_privilege")


def load(name: str) -> dict[str, Any]:
    """The `probes` of the recipe's node and its companion, and the delegate's `answer` about them."""
    return json.loads((FOLDER / f"{name}.json").read_text())


def _run_module(python: str | Path, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    start = (
        f"import sys, runpy; sys.path += {sys.path!r}; "
        f"runpy.run_module('ansible_collections.nodecert.enrolment.plugins.modules.{name}', run_name='__main__')"
    )
    given = json.dumps({"ANSIBLE_MODULE_ARGS": {key: each for key, each in arguments.items() if each is not None}})
    ended = subprocess.run([python, "-Bc", start], input=given, capture_output=True, text=True, check=False)
    return json.loads(ended.stdout)


def _probe(node: Node, inventory: Mapping[str, Any]) -> Probe:
    own = {name.removeprefix(PREFIX): value for name, value in inventory.items() if name.startswith(PREFIX)}
    variables = json.loads(json.dumps(own, default=str))
    arguments = AGENTS["puppet"].probe_arguments(Policy.parse(node.name, variables))
    before = time.time()
    result = _run_module(node.interpreter, "examine", {**arguments, "agents": ["puppet"], "ask_agent": "always"})
    return Probe(node.name, None, variables, before, time.time(), result["evidence"])


def _record(site: Site, name: str, node: Node) -> None:
    inventory = site.inventory(node)
    nodes = [node, *filter(None, [site.companions.get(node.name)])]
    probes, answer = [_probe(each, inventory[each.name]) for each in nodes], None
    for question in questions(probes[:1]):
        options = AGENTS["puppet"].question(question.access, question.parts, {"certificates": []}, repairs=True)
        asked = time.time()
        result = _run_module(sys.executable, "puppet_ca_step", options) if options else {}
        answer = {"problem": result["msg"]} if result.get("failed") else {**result, "invocation": None}
        answer.update(asked=asked, answered=time.time(), agent="puppet", for_hosts=bool(question.parts))
    fields = ("host", "variables", "before", "after", "evidence")
    recording = {"probes": [{field: getattr(each, field) for field in fields} for each in probes], "answer": answer}
    text = json.dumps(recording, sort_keys=True).replace(str(site.scratch), "/lab")
    (FOLDER / f"{name}.json").write_text(text.replace(str(site.scratch.parent), "/lab") + "\n")


def main(names: list[str]) -> None:
    FOLDER.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as scratch,
        usual_server(Path(scratch)) as ca,
        Site(Path(scratch), ca) as site,
        ThreadPoolExecutor(2) as pool,
    ):
        nodes = {name: site.broken(name, RECIPES[name]) for name in names}
        # A slow clock must not have caught up with its CRL by the time of its probe.
        in_order = sorted(nodes, key=lambda name: nodes[name].clock.offset)
        list(pool.map(lambda name: _record(site, name, nodes[name]), in_order))


if __name__ == "__main__":
    main(sys.argv[1:] or [name for name in RECIPES if name not in WITHOUT_EVIDENCE])
