# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a node's disk shows of its past: the agent's last run, earlier names, earlier repairs, and stray keys."""

from __future__ import annotations

import os
import re
import time
from typing import Any, Iterable, Mapping

from .._node import journal, material
from .._node.files import CONFIG_LIMIT, FileProblem, list_folder, read_file
from .settings import AgentConfig

_MAX_OTHER_PAIRS = 20
_PUPPETDB_CERTIFICATES = ("/etc/puppetlabs/puppetdb/ssl/public.pem", "/etc/puppetdb/ssl/public.pem")
# What decides which keys the agent's OpenSSL takes, and what Facter makes the default certname of.
_OPENSSL_POLICIES = ("/etc/ssl/openssl.cnf", "/etc/crypto-policies/config")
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
    }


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
    inputs = [*config.inputs, *_OPENSSL_POLICIES]
    inputs += [settings[name] for name in ("hostprivkey", "hostcert", "localcacert", "hostcrl", "passfile")]
    if "certname" not in settings["explicit"]:
        inputs += _NAME_SOURCES
    return {
        "is_good": bool(has_catalog and _total(b"resources", summary)),
        "is_current": _changed(inputs) < ended - duration,
        "age": round(time.time() - ended),
    }


def _total(section: bytes, summary: bytes) -> float:
    found = re.search(
        rb"^ *%s:\n(?: .*\n){0,200}? +total: *([0-9]{1,12}(?:\.[0-9]+)?)" % section, summary, re.MULTILINE
    )
    return float(found.group(1)) if found else 0


def _changed(paths: Iterable[str]) -> float:
    """By ctime, which a restored backup cannot bring along."""
    return max((os.stat(path).st_ctime for path in paths if os.path.exists(path)), default=0)


def _uptime() -> int | None:
    try:
        return round(float(read_file("/proc/uptime", CONFIG_LIMIT).split()[0]))
    except FileProblem:
        return None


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
