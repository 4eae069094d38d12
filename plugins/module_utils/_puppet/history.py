# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node's disk shows of its past: the agent's last run, earlier names, earlier repairs, and stray keys."""

from __future__ import annotations

import os
import re
import time
from pathlib import PurePath
from typing import Any, Iterable, Mapping

from .._node import journal, material, programs
from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file
from . import daemon, writing
from .settings import AgentConfig
from .strict import OPENSSL_POLICIES

_MAX_OTHER_PAIRS = 20
_PUPPETDB_CERTIFICATES = ("/etc/puppetlabs/puppetdb/ssl/public.pem", "/etc/puppetdb/ssl/public.pem")
# What Facter makes the default certname of.
_NAME_SOURCES = ("/etc/hostname", "/etc/hosts", "/etc/resolv.conf")


def gather(config: AgentConfig, password: bytes | None) -> dict[str, Any]:
    settings = config.evidence["settings"]
    name = settings["certname"]
    elsewhere = [f"{folder}/private_keys/{name}.pem" for folder in config.evidence["stray_ssldirs"]]
    return {
        "disabled": _disabled_reason(settings["agent_disabled_lockfile"]),
        "infrastructure": _infrastructure_files(settings),
        "quarantine": journal.examine(journal.root_beside(settings["ssldir"]), name, password=password),
        "other_pairs": _other_pairs(settings, password),
        "keys_elsewhere": material.keys_in(elsewhere, password),
        "last_run": _last_run(config),
        "uptime": _uptime(),
        "unwritable": unwritable(config),
        "old_daemon": daemon.find_old(config.evidence, config.pid_files),
    }


def unwritable(config: AgentConfig) -> list[writing.Obstacle]:
    return writing.obstacles(config.evidence["written_paths"], key_file=config.evidence["settings"]["hostprivkey"])


def _last_run(config: AgentConfig) -> dict[str, Any] | None:
    """A run `is_good` if it got a catalog, and `is_current` if nothing that it rests on has changed since it began."""
    path = max(config.summary_files, key=lambda each: _changed([each]), default="")
    try:
        summary = read_file(path, CONFIG_LIMIT)
        ended = os.stat(path).st_mtime
    except (FileProblem, OSError):
        return None
    has_catalog = re.search(rb"^ +config: *[^\s~]", summary, re.MULTILINE)
    duration = _total(b"time", summary)
    settings = config.evidence["settings"]
    inputs = [*config.inputs, *OPENSSL_POLICIES]
    inputs += [settings[name] for name in ("hostprivkey", "hostcert", "localcacert", "hostcrl", "passfile")]
    if "certname" not in settings["explicit"]:
        inputs += _NAME_SOURCES
    # A run fetches a missing CRL first, and may fail at that.
    lacks_crl = settings["certificate_revocation"] != "false" and not os.path.exists(settings["hostcrl"])
    return {
        "is_good": bool(has_catalog and _total(b"resources", summary)),
        "is_current": not lacks_crl and _changed(inputs) < ended - duration,
        "age": round(time.time() - ended),
    }


def _total(section: bytes, summary: bytes) -> float:
    found = re.search(
        rb"^ *%s:\n(?: .*\n){0,200}? +total: *([0-9]{1,12}(?:\.[0-9]+)?)" % section, summary, re.MULTILINE
    )
    return float(found.group(1)) if found else 0


def _changed(paths: Iterable[str]) -> float:
    """By ctime, which a restored backup cannot bring along. A link may since have been pointed at older files."""
    times = [0.0]
    for path in filter(os.path.exists, paths):
        links = filter(os.path.islink, (path, *map(str, PurePath(path).parents)))
        times += [os.stat(path).st_ctime, *(os.lstat(link).st_ctime for link in links)]
    return max(times)


def _uptime() -> int | None:
    try:
        return round(float(read_file("/proc/uptime", CONFIG_LIMIT).split()[0]))
    except FileProblem:
        pass
    # macOS and FreeBSD print `{ sec = 1700000000, usec = 0 }` and a date, and OpenBSD the seconds alone.
    booted = re.match(r"(?:\{ sec = )?([0-9]+)", programs.run("sysctl", "-n", "kern.boottime").text)
    return round(time.time()) - int(booted.group(1)) if booted else None


def _disabled_reason(path: str) -> str | None:
    if not os.path.exists(path):
        return None
    return str(journal.read_json(path).get("disabled_message") or "no reason given")[:200]


def _other_pairs(settings: Mapping[str, Any], password: bytes | None) -> list[dict[str, Any]]:
    """The certificates and keys that the agent's folder holds under other names."""
    key_folder, own = os.path.split(settings["hostprivkey"])
    names = [name for name in list_folder(key_folder) if name.endswith(".pem") and name != own]
    pairs = []
    for name in names[:_MAX_OTHER_PAIRS]:
        path = os.path.join(os.path.dirname(settings["hostcert"]), name)
        found = material.certificate_file(path)["certificates"]
        if found:
            key = material.key_file(os.path.join(key_folder, name), password=password)
            pairs.append({"certificate": found[0], "key_sha256": key["sha256"]})
    return pairs


def _infrastructure_files(settings: Mapping[str, Any]) -> list[str]:
    """Files that show a CA or a PuppetDB living on this identity."""
    ca_keys = {os.path.join(folder, "ca_key.pem") for folder in (settings["cadir"], settings["ssldir"] + "/ca")}
    found = sorted(filter(os.path.exists, ca_keys))
    for path in _PUPPETDB_CERTIFICATES:
        certificates = material.summaries(material.certificate_file(path))
        if any(each["name"] == settings["certname"] for each in certificates):
            found.append(path)
    return found
