# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Eight Puppet nodes at a real Puppet Server, with the real agent as the judge."""

from __future__ import annotations

import contextlib
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..playbooks import run_playbook
from ..processes import LabError
from ..puppet.faults import RECIPES
from ..puppet.faults.recipe import End, Recipe
from ..puppet.faults.site import Site
from ..puppet.faults.state import run_agents
from ..puppet.node import AgentRun, Node
from ..puppet.server import usual_server
from .narration import heading, play, progress, table

CAST = {
    "healthy": "healthy",
    "rebuilt": "rebuilt",
    "cached": "previous_certificate_cached",
    "slow": "slow_with_fresh_crl",
    "cut-off": "server_hangs_up",
    "pending": "own_request_pending",
    "stale-request": "other_request_pending",
    "new": "never_enrolled",
}


def show(scratch: Path) -> None:
    heading("Puppet: eight nodes, seven of them broken")
    with contextlib.ExitStack() as stack:
        with progress("Starting Puppet Server, which takes about half a minute"):
            ca = stack.enter_context(usual_server(scratch))
        site = stack.enter_context(Site(scratch, ca))
        cast = {site.broken(name, RECIPES[recipe]): RECIPES[recipe] for name, recipe in CAST.items()}
        table([(node.name, recipe.story) for node, recipe in cast.items()])

        heading("Diagnose, with no credential for the CA")
        _play(site, list(cast), "diagnose")

        heading("Repair")
        _play(site, list(cast), "repair")

        heading("Allow the slow node's clock to be set")
        [slow] = [node for node, recipe in cast.items() if recipe.end == End.CLOCK_SET]
        _play(site, list(cast), "repair", "--limit", slow.name, "-e", "nodecert_fix_clock=true")

        heading("Ask the real agent")
        _judge(cast)

        heading("Renew a certificate, while its agent runs again and again")
        _renew(site, site.broken("expiring", RECIPES["certificate_expiring"]))


def _renew(site: Site, node: Node) -> None:
    before, runs = node.certificate, []
    with ThreadPoolExecutor() as pool:
        renewal = pool.submit(_play, site, [node], "repair", "-e", "nodecert_renew_within=30")
        while not renewal.done():
            runs.append(node.run_agent("--waitforlock=1", "--maxwaitforlock=120"))
            time.sleep(1)
        renewal.result()
    runs.append(node.run_agent())
    if failed := [run for run in runs if not run.works]:
        raise LabError(f"The agent failed during its renewal:\n{failed[0].output}")
    if node.certificate == before:
        raise LabError("The certificate was not renewed.")
    ends = [f"{each.not_valid_after_utc:%Y-%m-%d}" for each in (before, node.certificate)]
    print(f"All {len(runs)} runs of the agent worked. Its certificate ended on {ends[0]}, and now ends on {ends[1]}.")


def _play(site: Site, nodes: list[Node], playbook: str, *flags: str) -> None:
    hosts = site.inventory(*nodes, credential=playbook != "diagnose")
    with progress(" ".join([f"$ ansible-playbook -i inventory playbooks/{playbook}.yml", *flags])):
        outcome = run_playbook(playbook, hosts, *flags, scratch=site.scratch)
    play(outcome)


def _judge(cast: dict[Node, Recipe]) -> None:
    with progress("$ puppet agent -t, on every node"):
        runs = run_agents(cast)
    table([(name, f"exit {run.returncode}", _verdict(run)) for name, run in runs.items()])
    for node, recipe in cast.items():
        # A server that hangs up is the network's fault, and no repair of a node cures it.
        if not runs[node.name].works and (recipe.end != End.UNTOUCHED or not recipe.findings):
            raise LabError(f"The agent of {node.name} should work by now:\n{runs[node.name].output}")


def _verdict(run: AgentRun) -> str:
    if run.works:
        return run.output.splitlines()[-1]
    error = next(line for line in run.output.splitlines() if line.startswith("Error"))
    return f"Error: ...{error[-80:]}"
