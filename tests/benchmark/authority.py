# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Renewing a two-tier CA, its CRLs and its server's certificate, beside the time that the server takes to reload."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lab.playbooks import prepare
from lab.puppet.infrastructure import real
from lab.puppet.infrastructure.ageing import age
from lab.puppet.infrastructure.checks import inventory
from lab.puppet.server import AS_PACKAGED

from .contenders import succeed
from .ratios import Ratio, interleave, timed

ROUNDS = 3


def measure(scratch: Path) -> Iterator[Ratio]:
    with real.server7(scratch, java_flags=AS_PACKAGED) as host:
        host.systemctl("start")
        renew = partial(succeed, prepare("renew_authority", inventory(host), scratch=scratch))
        contender = timed(renew, before=partial(age, host.ca, [host], 20))
        whole = interleave({"renew_authority": contender}, rounds=ROUNDS)["renew_authority"]
        reloads = [ended - began for began, ended in host.reloads()]
    beside = [seconds - reload for seconds, reload in zip(whole, reloads, strict=True)]
    yield Ratio("seconds of renew_authority beside the reload / 15 s", beside, [15] * ROUNDS, must=1)
    yield Ratio("renew_authority / the server's reload alone", whole, reloads)
