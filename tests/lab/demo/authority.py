# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A real Puppet Server whose CA ended yesterday comes back with two commands."""

from __future__ import annotations

from pathlib import Path

from ..playbooks import run_playbook
from ..processes import LabError
from ..puppet.infrastructure import real
from ..puppet.infrastructure.ageing import age
from ..puppet.infrastructure.checks import inventory
from ..puppet.node import Node
from .narration import heading, play, progress


def show(scratch: Path) -> None:
    heading("Puppet: the CA, its CRLs and the server's certificate ended yesterday, and the server is down")
    with real.server7(scratch, "puppet") as server:
        age(server.ca, [server], -1)
        node = Node(scratch, "web", server.ca)
        node.enrol()
        _ask_agent(node, should_work=False)
        for title, playbook, *flags in (
            ("Renew the authority, which also starts the server", "renew_authority"),
            ("Hand the new bundle and CRL to the agents", "repair", "-e", "nodecert_delegate=puppet"),
        ):
            heading(title)
            with progress(" ".join([f"$ ansible-playbook -i inventory playbooks/{playbook}.yml", *flags])):
                outcome = run_playbook(playbook, inventory(server, node), *flags, scratch=scratch)
            play(outcome)
        heading("Ask the real agent")
        _ask_agent(node, should_work=True)


def _ask_agent(node: Node, *, should_work: bool) -> None:
    with progress("$ puppet agent -t"):
        run = node.run_agent()
    if run.works != should_work:
        raise LabError(f"The agent should {'work' if should_work else 'fail'} now:\n{run.output}")
    print(f"  {run.output.splitlines()[-1]}")
