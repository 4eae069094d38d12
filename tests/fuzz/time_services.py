# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The output of time services: whatever a tool prints, the answer keeps its shape."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from unittest import mock

from ansible_collections.nodecert.enrolment.plugins.module_utils._node import programs
from ansible_collections.nodecert.enrolment.plugins.module_utils._node.time_services import read_time_service

TOOLS = ("chronyc", "ntpq", "timedatectl", "systemsetup")
CHRONY_TRACKING = "C0000201,192.0.2.1,3,1798183380.1,0.250000000,-0.1,0.1,1.5,0.0,0.1,0.01,0.001,64.2,Normal\n"
CHRONY_SOURCES = "^,?,192.0.2.1,2,6,1,12,-600.000000000,-600.000000000,0.001\n"
NTPQ_HEAD = "     remote           refid      st t when poll reach   delay   offset  jitter\n" + "=" * 78 + "\n"
NTPQ_PEERS = """\
 pool.example.te .POOL.          16 p    -   64    0    0.000    0.000   0.000
+192.0.2.2       192.0.2.9        2 u   20   64  377   10.100   -3.000   1.000
*192.0.2.1 (time .GPS.            1 u   21   64  377   11.200  250.000   1.100
"""
TIMEDATECTL = "System clock synchronized: yes\n              NTP service: active\n          RTC in local TZ: no\n"
TIMESYNC_STATUS = "       Server: 192.0.2.1 (time.example.test)\n       Offset: -1min 2.500s\n Packet count: 3\n"
MACOS = "Network Time: On\nNetwork Time Server: time.example.test\n"
SNTP = "+0.250000 +/- 0.010000 time.example.test 192.0.2.1\n"


@contextmanager
def tools_that_print(outputs: Mapping[str, str]) -> Iterator[None]:
    """Only these tools exist. A key is a tool's name, or its name and last argument."""

    def run(name: str, *arguments: str, timeout: float = 0) -> programs.Output:
        text = outputs.get(f"{name} {arguments[-1]}", outputs.get(name))
        return programs.Output(text is not None, text or "")

    installed = {key.split()[0] for key in outputs}
    with mock.patch.multiple(programs, run=run, find=lambda name: name if name in installed else None):
        yield


def samples() -> list[bytes]:
    unsynced = CHRONY_TRACKING.replace("Normal", "Not synchronised") + CHRONY_SOURCES
    texts = (CHRONY_TRACKING, unsynced, NTPQ_HEAD + NTPQ_PEERS, TIMEDATECTL + TIMESYNC_STATUS, MACOS + SNTP)
    return [text.encode() for text in texts]


def check(data: bytes) -> None:
    for tool in TOOLS:
        with tools_that_print(dict.fromkeys((tool, "sntp"), data.decode("utf-8", "replace"))):
            service = read_time_service()
        assert len(json.dumps(service, allow_nan=False, ensure_ascii=False)) < 4000
        assert isinstance(service["offset_seconds"], (float, type(None)))
        assert service["name"] or not service["has_source"]
