# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Reports of any size in the shape of report.json, for what only reads reports: the page, merging and artifacts."""

from __future__ import annotations

import hashlib
import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

import jsonschema

from .playbooks import ROOT

NOW = datetime(2026, 6, 1, 8, 30, tzinfo=UTC)
AUTHORITY = "4d661fe549556450"
STATUSES = ("healthy", "warning", "broken", "unknown", "unreachable", "no_agent")
Entry = dict[str, Any]


def validate(report: Entry) -> Entry:
    jsonschema.validate(report, json.loads((ROOT / "docs" / "report.schema.json").read_text()))
    return report


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def in_days(days: float) -> str:
    return (NOW + timedelta(days=days)).strftime("%Y-%m-%dT%H:%M:%SZ")


def finding(code: str, message: str, severity: str = "error", **evidence: Any) -> Entry:
    advice = "Run the repair playbook."
    return {
        "code": code,
        "severity": severity,
        "agent": "puppet",
        "message": message,
        "advice": advice,
        "evidence": evidence,
    }


def certificate(name: str, key: str, days: float) -> Entry:
    return {
        "subject": name,
        "issuer": "Puppet CA: puppet.example.com",
        "serial": int(digest(key)[:4], 16),
        "not_before": in_days(days - 1825),
        "not_after": in_days(days),
        "key_sha256": digest(key),
        "fingerprint": digest(f"certificate of {key}"),
    }


def bare(status: str, *findings: Entry) -> Entry:
    return {
        "status": status,
        "findings": [*findings],
        "plan": [],
        "done": [],
        "held": [],
        "clock": None,
        "digest": None,
        "identities": [],
    }


def healthy(name: str, *, key: str | None = None, offset: float = 0.2, days: float = 900) -> Entry:
    own = certificate(name, key or name, days)
    identity = {
        "agent": "puppet",
        "name": name,
        "authority": AUTHORITY,
        "key": {"path": f"/var/lib/puppet/ssl/private_keys/{name}.pem", "state": "ok", "sha256": own["key_sha256"]},
        "certificate": own,
        "record": {"state": "signed", "verified": True, "certificate": own, "request": None},
        "expiries": [
            {"kind": "certificate", "subject": name, "not_after": own["not_after"]},
            {"kind": "ca", "subject": own["issuer"], "not_after": in_days(4000)},
            {"kind": "crl", "subject": own["issuer"], "not_after": in_days(1400)},
            {"kind": "server", "subject": "puppet.example.com", "not_after": in_days(1100)},
        ],
    }
    clock = {"offset_seconds": offset, "uncertainty_seconds": 0.5, "reference": "authority"}
    return {**bare("healthy"), "clock": clock, "digest": digest(name)[:16], "identities": [identity]}


def rebuilt(name: str) -> Entry:
    entry = healthy(name)
    entry["identities"][0]["record"]["certificate"] = certificate(name, f"old {name}", 400)
    cause = finding("ca_holds_other_key", f"The CA holds a certificate for {name} and another key.", name=name)
    steps = ("quarantine", "revoke", "delete", "request", "sign", "fetch", "prove")
    plan = [{"step": step, "agent": "puppet", "message": f"{step.capitalize()} for {name}."} for step in steps]
    return {**entry, "status": "broken", "findings": [cause], "plan": plan}


def skewed(name: str, offset: float) -> Entry:
    cause = finding("clock_skew", f"The clock is {offset} s off.", "warning", offset_seconds=offset)
    return {**healthy(name, offset=offset), "status": "warning", "findings": [cause]}


def expired(name: str) -> Entry:
    hold = {"code": "name_not_vouched", "message": f"The inventory does not vouch for {name}."}
    cause = finding("cert_expired", "The certificate ended 3 days ago.")
    return {**healthy(name, days=-3), "status": "broken", "findings": [cause], "held": [hold]}


def unreachable() -> Entry:
    return bare("unreachable", finding("host_unreachable", "Connection refused."))


def unreadable() -> Entry:
    return bare("unknown", finding("files_unreadable", "Permission denied."))


def report_of(hosts: dict[str, Entry], **fields: Any) -> Entry:
    counts = Counter(entry["status"] for entry in hosts.values())
    summary = {status: counts[status] for status in STATUSES}
    return {
        "format": 1,
        "generated": in_days(0),
        "playbook": "diagnose",
        "summary": summary,
        "fleet": [],
        "hosts": hosts,
    } | fields


def mixed_fleet(size: int) -> Entry:
    """Of every hundred hosts, 5 are rebuilt, 2 expired, 3 ten minutes slow, 1 unreachable and 1 unreadable."""
    chance = random.Random(size)

    def entry(number: int, name: str) -> Entry:
        place = number % 100
        if place < 5:
            return rebuilt(name)
        if place < 7:
            return expired(name)
        if place < 10:
            return skewed(name, -600)
        if place < 12:
            return unreachable() if place == 10 else unreadable()
        return healthy(name, offset=round(chance.gauss(0, 2), 1), days=chance.uniform(100, 1800))

    names = [f"web{number}.example.com" for number in range(size)]
    return report_of({name: entry(number, name) for number, name in enumerate(names)})


def second_night(size: int) -> Entry:
    """mixed_fleet a night later: web0 and web5 have a new fault, web20 has lost one, and web21 was not in the run."""
    report = mixed_fleet(size)
    hosts = {name.partition(".")[0]: entry for name, entry in report["hosts"].items()}
    for name, entry in hosts.items():
        entry["goal"] = "enrol" if entry["plan"] else None
        for each in entry["findings"]:
            is_new = name in ("web0", "web5")
            each.update(new=is_new, since=in_days(0 if is_new else -3))
    hosts["web20"]["cleared"] = [finding("clock_skew", "The clock is 90 s off.", "warning")]
    hosts["web21"].update(kept=True, checked=in_days(-2), playbook="diagnose")
    hosts["web10"]["earlier"] = [{**expired("web10.example.com"), "checked": in_days(-4), "playbook": "diagnose"}]
    cleared = [finding("ca_expiring", "The CA ends in 20 days.", "warning")]
    unlisted = {"name": "old1.example.com", "authority": AUTHORITY, "state": "signed", "checked": in_days(0)}
    unlisted["server_hears"] = "most"
    dead = {**unlisted, "verdict": "dead", "reason": "Nothing was heard for 400 days.", "last_heard": in_days(-400)}
    return {**report, "previous": {"generated": in_days(-1)}, "cleared": cleared, "unlisted": [dead]}


def after_repair() -> Entry:
    """One host is repaired, one is held, and one has a fault that no repair cures."""
    steps = rebuilt("done")["plan"]
    hold = {"code": "ca_access_missing", "message": "No credential was given. Set nodecert_delegate."}
    incurable = {**finding("config_invalid", "Line 3 cannot be parsed."), "advice": "Correct the file."}
    hosts = {
        "done": {**healthy("done"), "goal": "enrol", "done": steps},
        "held": {**rebuilt("held"), "goal": "enrol", "held": [hold]},
        "incurable": {**healthy("incurable"), "status": "broken", "findings": [incurable]},
        "gone": unreachable(),
        "fine": healthy("fine"),
        "elsewhere": {**expired("elsewhere"), "kept": True, "checked": in_days(-1), "playbook": "diagnose"},
    }
    return report_of(hosts, playbook="repair")


def after_approval() -> Entry:
    """One request is approved, one waits, and one was denied."""

    def request(code: str, node: str, state: str) -> Entry:
        facts = {"name": f"csr-{node}", "kind": "serving", "state": state, "verdict": code}
        return bare("broken", finding(code, "The inventory does not list 192.0.2.7.", **facts))

    step = {"step": "approve", "agent": "kubelet", "message": "Approve it. The inventory lists its addresses."}
    hosts = {
        "worker1": {**bare("healthy"), "done": [step]},
        "worker2": request("csr_unknown_address", "worker2", "pending"),
        "worker3": request("csr_denied", "worker3", "denied"),
    }
    return report_of(hosts, playbook="approve_csrs")
