# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Retiring 200 names: the decommission playbook against a loop of `puppetserver ca clean`."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric import ec
from lab.playbooks import prepare
from lab.processes import LabError

from .contenders import succeed
from .ratios import Ratio, interleave, timed
from .server import shared_server

NAMES = [f"gone-{number}" for number in range(200)]


def measure(scratch: Path) -> Iterator[Ratio]:
    with shared_server() as ca:
        serials: set[int] = set()

        def issue() -> None:
            serials.update(ca.issue(name, ec.generate_private_key(ec.SECP256R1())).serial_number for name in NAMES)

        def loop() -> None:
            for name in NAMES:
                clean = ["puppetserver", "ca", "clean", "--config", str(ca.config_file), "--certname", name]
                subprocess.run(clean, check=True, capture_output=True)

        variables = {**ca.variables, "nodecert_decommission": NAMES, "nodecert_max_reenrol": len(NAMES)}
        playbook = partial(succeed, prepare("decommission", {}, scratch=scratch, variables=variables))
        contenders = {"decommission": timed(playbook, before=issue), "loop": timed(loop, before=issue)}
        seconds = interleave(contenders, rounds=1)
        if not serials <= ca.revoked_serials():
            raise LabError("Not every certificate is on the CRL.")
    title = f"loop of puppetserver ca clean / decommission, {len(NAMES)} names"
    yield Ratio(title, seconds["loop"], seconds["decommission"], must=5, higher_is_better=True)
