# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""One rebuilt node behind a Windows-like SSH server, on which the stock connection fails."""

from __future__ import annotations

import contextlib
from pathlib import Path

from ..playbooks import run_playbook
from ..processes import LabError
from ..puppet.faults import RECIPES
from ..puppet.faults.site import Site
from ..puppet.stand_in import StandInCa
from ..windows.node import WindowsNode
from ..windows.ssh import DROPS_COMPRESSION
from .narration import heading, play, progress, table


def show(scratch: Path) -> None:
    heading("Windows: a rebuilt node, and an inventory that does not say it is Windows")
    print("Stand-ins play the CA and the host: PowerShell 7 and no Python, behind an SSH server with an old fault.")
    with contextlib.ExitStack() as stack:
        site = stack.enter_context(Site(scratch, stack.enter_context(StandInCa(scratch / "ca"))))
        node = site.broken("win1", RECIPES["rebuilt"])
        host = WindowsNode(node, in_domain=True, time_source="dc1.example.test", language="de")
        inventory = {node.name: host.variables(stack.enter_context(host.over_ssh(DROPS_COMPRESSION)))}

        for title, playbook, *flags in (
            ("Diagnose through Ansible's stock ssh connection", "diagnose", "-e", "ansible_connection=ssh"),
            ("Diagnose with no settings", "diagnose"),
            ("Repair", "repair"),
        ):
            heading(title)
            with progress(" ".join([f"$ ansible-playbook -i inventory playbooks/{playbook}.yml", *flags])):
                outcome = run_playbook(playbook, inventory, *flags, scratch=scratch)
            play(outcome)

        heading("Ask the real agent")
        with progress("$ puppet agent -t"):
            run = node.run_agent()
        if not run.works:
            raise LabError(f"The agent of {node.name} should work by now:\n{run.output}")
        table([(node.name, f"exit {run.returncode}", run.output.splitlines()[-1])])
