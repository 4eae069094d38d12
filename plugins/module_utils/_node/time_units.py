# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The time services that systemd knows, running or not."""

from __future__ import annotations

from typing import NamedTuple

from . import programs

# The units by preference. One without a service keeps the clock by means that we cannot read or configure.
_SERVICES = {
    "chronyd.service": "chrony",
    "chrony.service": "chrony",
    "ntpsec.service": "ntpd",
    "ntpd.service": "ntpd",
    "ntp.service": "ntpd",
    "systemd-timesyncd.service": "timesyncd",
    "openntpd.service": None,
    "ntpd-rs.service": None,
    "phc2sys.service": None,
    "timemaster.service": None,
}


class Unit(NamedTuple):
    name: str
    service: str | None
    is_active: bool
    is_enabled: bool


def unit_to_configure(answering: str | None) -> Unit | None:
    """The unit that may be given time servers. `answering` is the service that has said that it has no source."""
    units = _installed()
    active = [unit for unit in units if unit.is_active]
    if active:
        # One that runs and does not answer may well have a source.
        is_understood = answering is not None and all(unit.service == answering for unit in active)
        return active[0] if is_understood else None
    if answering in ("chrony", "ntpd"):
        return None  # Something other than systemd has started it.
    known = [unit for unit in units if unit.service]
    return max(known, key=lambda unit: unit.is_enabled, default=None)


def _installed() -> list[Unit]:
    """A masked unit is left out: somebody has turned it off on purpose."""
    output = programs.run("systemctl", "show", "--property=Id,LoadState,ActiveState,UnitFileState", *_SERVICES)
    units = []
    for block in output.text.split("\n\n"):
        values = dict(line.partition("=")[::2] for line in block.splitlines())
        if values.get("LoadState") == "loaded" and values.get("Id") in _SERVICES:
            is_active = values.get("ActiveState") not in ("inactive", "failed")
            units.append(
                Unit(values["Id"], _SERVICES[values["Id"]], is_active, values.get("UnitFileState") == "enabled")
            )
    return units
