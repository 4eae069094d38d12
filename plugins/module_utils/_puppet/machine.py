# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a POSIX host adds to the evidence, whoever has gathered the rest. probe.psm1 does so on Windows."""

from __future__ import annotations

import os
import re
import time
from typing import TYPE_CHECKING, Sequence

from .._node import material, programs
from .._node.files import CONFIG_LIMIT, FileProblem, read_file
from . import daemon, writing

if TYPE_CHECKING:
    from .evidence import PuppetEvidence, Settings

_PUPPETDB_CERTIFICATES = ("/etc/puppetlabs/puppetdb/ssl/public.pem", "/etc/puppetdb/ssl/public.pem")


def complete(evidence: PuppetEvidence, pid_files: Sequence[str]) -> None:
    config = evidence["config"]
    evidence["unwritable"] = [*evidence.get("unwritable", ()), *writing.obstacles(config)]
    evidence["infrastructure"] = _infrastructure_files(config["settings"])
    evidence["uptime"] = _uptime()
    evidence["old_daemon"] = daemon.find_old(config, pid_files)


def _uptime() -> int | None:
    try:
        return round(float(read_file("/proc/uptime", CONFIG_LIMIT).split()[0]))
    except FileProblem:
        pass
    # macOS and FreeBSD print `{ sec = 1700000000, usec = 0 }` and a date, and OpenBSD the seconds alone.
    booted = re.match(r"(?:\{ sec = )?([0-9]+)", programs.run("sysctl", "-n", "kern.boottime").text)
    return round(time.time()) - int(booted.group(1)) if booted else None


def _infrastructure_files(settings: Settings) -> list[str]:
    ca_keys = {os.path.join(folder, "ca_key.pem") for folder in (settings["cadir"], settings["ssldir"] + "/ca")}
    found = sorted(filter(os.path.exists, ca_keys))
    for path in _PUPPETDB_CERTIFICATES:
        certificates = material.summaries(material.certificate_file(path))
        if any(each["name"] == settings["certname"] for each in certificates):
            found.append(path)
    return found
