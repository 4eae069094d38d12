# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Ask whichever time service runs on the node how the clock is doing."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING

from . import programs
from .files import CONFIG_LIMIT, FileProblem, read_file
from .time_units import unit_to_configure

if TYPE_CHECKING:
    from .evidence import TimeService

_NUMBER = r"[-+]?[0-9]{1,15}(?:\.[0-9]{1,15})?"
_UNITS = {
    "us": 1e-6,
    "ms": 1e-3,
    "s": 1,
    "min": 60,
    "h": 3600,
    "d": 86400,
    "w": 604800,
    "month": 2629800,
    "y": 31557600,
}
_NO_REFERENCE = ("00000000", "7F7F0101")
# By default, chrony never selects a source whose root distance is greater.
_CHRONY_MAX_DISTANCE = 3
# The classic ntpq cuts an offset in milliseconds to so many characters, even before the decimal point.
_NTPQ_WIDTH = 7
# A new sample can arrive between two questions to ntpd. It moves so large an offset by less than this share.
_SAME_PEER = 0.01


def read_time_service() -> TimeService:
    silent = []
    readers = (("chronyc", _chrony), ("ntpq", _ntpd), ("timedatectl", _timesyncd), ("systemsetup", _macos))
    for tool, reader in readers:
        if programs.find(tool):
            service = reader()
            if service["name"] or service["synced"]:
                break
            silent.append(f"{tool}: {service['detail']}")
    else:
        service = _service(None, detail="; ".join(silent) or "no time service is installed")
    if service["rtc_in_local_time"] is None:
        service["rtc_in_local_time"] = _rtc_in_local_time()
    service["configurable"] = _configurable(service)
    return service


def _configurable(service: TimeService) -> str | None:
    if service["has_source"] or service["synced"]:
        return None
    if service["name"] == "macos":
        return "macos" if service["synced"] is False else None
    unit = unit_to_configure(service["name"])
    return unit.service if unit else None


def _service(
    name: str | None,
    *,
    has_source: bool = False,
    synced: bool | None = None,
    source: str | None = None,
    offset_seconds: float | None = None,
    rtc_in_local_time: bool | None = None,
    detail: str | None = None,
) -> TimeService:
    return {
        "name": name,
        "has_source": has_source,
        "synced": synced,
        "source": source,
        "offset_seconds": offset_seconds,
        "rtc_in_local_time": rtc_in_local_time,
        "detail": detail,
        "configurable": None,
    }


def _number(text: str, scale: float = 1) -> float | None:
    return round(float(text) * scale, 6) + 0.0 if re.fullmatch(_NUMBER, text) else None


def _labelled(text: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in text.splitlines())
    return {label.strip(): value.strip()[:200] for label, dummy, value in pairs}


def _rtc_in_local_time() -> bool | None:
    try:
        return b"LOCAL" in read_file("/etc/adjtime", CONFIG_LIMIT).split()
    except FileProblem:
        return None


def _chrony() -> TimeService:
    output = programs.run("chronyc", "-n", "-c", "tracking")
    rows = [row for row in _rows(output.text) if len(row) >= 14]
    if not rows:
        return _service(None, detail=output.summary)
    tracking = rows[0]
    if tracking[13] != "Not synchronised" and tracking[0] not in _NO_REFERENCE:
        # chrony gives the correction that is still due, so a slow clock is positive.
        offset = _number(tracking[4], -1)
        return _service("chrony", synced=True, source=tracking[1], has_source=True, offset_seconds=offset)
    # An unsynchronised chrony reports an offset of zero. Its sources know better.
    detail = "no source answers"
    for row in _rows(programs.run("chronyc", "-n", "-c", "sources").text):
        has_answered = len(row) >= 10 and row[5] != "0" and row[6].isdigit() and row[6] != "4294967295"
        if not has_answered:
            continue
        error = _number(row[9]) or 0
        if error <= _CHRONY_MAX_DISTANCE:
            # With `local`, chrony names itself as the reference for minutes after it has begun to follow a source.
            synced = row[1] == "*" and tracking[13] != "Not synchronised"
            return _service("chrony", synced=synced, source=row[2], has_source=True, offset_seconds=_number(row[7]))
        detail = (
            f"it distrusts its source {row[2]}, which gives its own error as {error:.0f} s. Raise maxdistance in "
            "chrony.conf, or correct the source (LocalClockDispersion on a domain controller)."
        )
    return _service("chrony", synced=False, detail=detail)


def _rows(text: str) -> list[list[str]]:
    return [[field[:200] for field in line.split(",")] for line in text.splitlines()]


def _ntpd() -> TimeService:
    output = programs.run("ntpq", "-pn")
    if "=====" not in output.text and "No association" not in output.text:
        return _service(None, detail=output.summary)
    answering = []
    for line in output.text.splitlines():
        # A name may hold blanks, so the columns count from the right.
        columns = line[1:].split()
        if len(columns) < 10 or columns[-9] in (".POOL.", ".INIT.", ".LOCL.") or columns[-4] == "0":
            continue
        # A cut may also leave the decimal point last.
        columns[-2] = columns[-2].rstrip(".")
        if _number(columns[-2]) is not None and line[0] != "x":
            answering.append((line[0] in "*o", columns[0][:200], columns[-2]))
    if not answering:
        return _service("ntpd", synced=False, detail="no source answers")
    synced, source, offset = max(answering, key=lambda peer: peer[0])
    if len(offset) == _NTPQ_WIDTH and "." not in offset:
        offset = _uncut_offset(offset)
    return _service("ntpd", synced=synced, source=source, has_source=True, offset_seconds=_number(offset, -0.001))


def _uncut_offset(start: str) -> str:
    """Find it among the peers' own variables. The table's names are cut too, so they cannot tell which peer it is."""
    table = programs.run("ntpq", "-n", "-c", "associations").text
    commands = []
    for association in re.findall(r"^ *[0-9]+ +([0-9]{1,5}) +[0-9a-f]{4} ", table, re.MULTILINE):
        commands += ["-c", f"rv {association} offset"]
    if not commands:
        return ""
    offsets = re.findall(rf"\boffset=({_NUMBER})", programs.run("ntpq", "-n", *commands).text)
    shown = start.lstrip("+")
    for offset in offsets:
        cut = offset.lstrip("+")[: len(shown)]
        if math.isclose(float(cut), float(shown), rel_tol=_SAME_PEER):
            return offset
    return ""


def _timesyncd() -> TimeService:
    output = programs.run("timedatectl", "status")
    status = _labelled(output.text)
    flag = status.get("System clock synchronized") or status.get("NTP synchronized")
    if not flag:
        return _service(None, detail=output.summary)
    synced = flag == "yes"
    is_local = {"yes": True, "no": False}.get(status.get("RTC in local TZ", ""))
    labels = ("NTP service", "systemd-timesyncd.service active", "Network time on", "NTP enabled")
    if not any(status.get(label) in ("active", "yes") for label in labels):
        return _service(None, detail="network time is off", synced=synced, rtc_in_local_time=is_local)
    peer = _labelled(programs.run("timedatectl", "timesync-status").text)
    answered = peer.get("Packet count", "0") != "0"
    source = peer.get("Server", "n/a").partition(" ")[0]
    return _service(
        "timesyncd",
        source=source if source not in ("n/a", "(null)", "") else None,
        has_source=synced or answered,
        offset_seconds=_negated_span(peer.get("Offset", "")),
        synced=synced,
        rtc_in_local_time=is_local,
    )


def _negated_span(text: str) -> float | None:
    """Read a span as systemd prints it, such as -1min 2.5s."""
    parts = re.findall(r"([0-9]{1,15}(?:\.[0-9]+)?)(us|ms|s|min|month|h|d|w|y)", text)
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in parts)
    return round(seconds if text.startswith("-") else -seconds, 6) if parts else None


def macos_settings() -> tuple[str | None, str]:
    """Whether network time is On or Off, and the server. Only an administrator is told."""
    switch = _labelled(programs.run("systemsetup", "-getusingnetworktime").text).get("Network Time")
    return switch, _labelled(programs.run("systemsetup", "-getnetworktimeserver").text).get("Network Time Server", "")


def _macos() -> TimeService:
    switch, source = macos_settings()
    if not switch:
        return _service("macos", detail="only an administrator may ask")
    if switch != "On":
        return _service("macos", synced=False, detail="network time is off")
    if not re.fullmatch(r"\w[\w.:-]*", source):
        return _service("macos", synced=False, detail="no time server is set")
    answer = programs.run("sntp", "-t", "2", source, timeout=12)
    measured = re.search(rf"({_NUMBER}) \+/- ", answer.text)
    # sntp prints an offset even when the exchange timed out.
    failed = re.search("timeout|failed", answer.text, re.I) and "Success" not in answer.text
    if not answer.succeeded or not measured or failed:
        return _service("macos", synced=False, source=source, detail="no source answers")
    return _service("macos", synced=True, source=source, has_source=True, offset_seconds=_number(measured.group(1), -1))
