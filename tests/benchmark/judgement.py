# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The rules and the report alone, on the evidence of 1,000 and of 10,000 hosts, and beside an earlier report."""

from __future__ import annotations

import json
import multiprocessing
import statistics
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from itertools import islice
from pathlib import Path

from ansible_collections.nodecert.enrolment.plugins.module_utils._node import x509
from ansible_collections.nodecert.enrolment.plugins.module_utils._puppet import probe
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._ansible import report_folder
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.fleet import EarlierBatches, Fleet, questions
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.host import Probe
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report import document, history, text, unlisted
from cryptography.hazmat.primitives.asymmetric import ec
from lab.processes import LabError
from lab.puppet import pki
from lab.puppet.node import Node
from lab.puppet.stand_in import StandInCa

from .ratios import Contender, Ratio, interleave

FEW, MANY = 1000, 10000


def measure(scratch: Path) -> Iterator[Ratio]:
    stored = scratch / "examinations.jsonl"
    stored.write_text("".join(json.dumps(asdict(each)) + "\n" for each in _examinations(scratch)))
    peaks: dict[tuple[int, bool], list[float]] = defaultdict(list)

    def in_a_new_process(count: int, compares: bool = False) -> float:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            seconds, peak = pool.apply(_judge_and_report, (stored, count, compares))
        peaks[count, compares].append(peak)
        return seconds

    def mean_of_several() -> float:
        """One short run would catch the machine in one mood, and the long run in many."""
        return statistics.mean(in_a_new_process(FEW) for dummy in range(5))

    # The first round runs in this order, so the last contender finds the report of the one before it.
    contenders: dict[str, Contender] = {str(FEW): mean_of_several, str(MANY): partial(in_a_new_process, MANY)}
    seconds = interleave({**contenders, "compared": partial(in_a_new_process, MANY, True)})
    yield Ratio(f"rules and report, {MANY} / {FEW} hosts", seconds[str(MANY)], seconds[str(FEW)], must=12)
    yield Ratio(f"with / without an earlier report, {MANY} hosts", seconds["compared"], seconds[str(MANY)], must=1.5)
    for compares, title in ((False, "their peak MB"), (True, "with an earlier report, their peak MB")):
        peak = peaks[MANY, compares]
        yield Ratio(f"{title} with {MANY} hosts / 400 MB", peak, [400] * len(peak), must=1)


def _examinations(scratch: Path) -> Iterator[Probe]:
    """One real probe, repeated with each host's own name, key and certificate. Every tenth host has lost its key."""
    with StandInCa(scratch / "ca") as ca:
        node = Node(scratch, "model", ca)
        node.enrol()
        options = {"puppet_settings": {}, "gather": ["authority"], "ask_agent": "if_refused", "timeout": 60}
        model = json.dumps(probe.examine({"puppet_config": str(node.config_file), **options}))
    now = time.time()
    for number in range(MANY):
        name = f"node-{number}.example.com"
        puppet = json.loads(model.replace('"model"', f'"{name}"'))
        issued = ca.chain[0].issue(name, ec.generate_private_key(ec.SECP256R1()).public_key())
        certificates = x509.certificates(pki.pem(issued))
        puppet["cert"]["certificates"] = puppet["authority"]["certificate"]["certificates"] = certificates
        certified_key = x509.certificate_summary(certificates[0])["key_sha256"]
        puppet["key"]["sha256"] = certified_key if number % 10 else f"{number:064x}"
        evidence = {"puppet": puppet, "clock": {"started": now, "ended": now, "service": None}}
        yield Probe(name, None, {}, now, now, evidence)


def _judge_and_report(stored: Path, count: int, compares: bool) -> tuple[float, float]:
    def read() -> Iterator[Probe]:
        with stored.open() as lines:
            yield from (Probe(**json.loads(line)) for line in islice(lines, count))

    started = time.perf_counter()
    questions(read())
    fleet = Fleet(read(), {}, {}, list, earlier_batches=EarlierBatches(), now=time.time())
    hosts = document.host_entries(fleet, earlier_entry=lambda host: None)
    findings = document.fleet_entries(fleet)
    del fleet
    report = document.document(hosts, findings, HostPolicy("localhost"), playbook="diagnose", now=time.time())
    folder = stored.with_name(f"report-of-{count}")
    with report_folder.locked(folder):
        earlier = report_folder.read_earlier(folder, None).report if compares else None
        context = history.Context(hosts, lambda host: (), lambda moment: ())
        report = unlisted.with_verdicts(history.compared(report, earlier, context), earlier, {}, hosts)
        del earlier
        report_folder.write(folder, report)
    text.summary(report)
    seconds = time.perf_counter() - started
    if compares and not report["previous"]:
        raise LabError("The earlier report was not read.")
    if (report["summary"]["healthy"], report["summary"]["broken"]) != (count - count // 10, count // 10):
        raise LabError(f"The evidence was misjudged: {report['summary']}")
    # Not ru_maxrss, which a new process inherits from its parent.
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return seconds, int(peak.split()[1]) / 1024
