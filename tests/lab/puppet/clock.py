# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A node's own clock: an offset in a file, which libfaketime applies and a stand-in for `date` rewrites."""

from __future__ import annotations

import shlex
from pathlib import Path

from ..processes import LabError

DATE = r"""#!/bin/bash
if [[ $* =~ ^-u\ -s\ @([0-9]+)$ ]]; then
    unset LD_PRELOAD
    printf '%+d\n' $((BASH_REMATCH[1] - $(/bin/date +%s))) >@FILE@
else
    exec /bin/date "$@"
fi
"""


# libfaketime breaks clock_nanosleep unless it fakes the monotonic clock too, which a step would then move.
SITECUSTOMIZE = """import select, time
time.sleep = lambda seconds: select.select([], [], [], seconds)
"""


class Clock:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.hwclock_calls = file.with_name("hwclock-calls")

    @property
    def offset(self) -> int:
        """Seconds ahead of the real clock."""
        return int(self.file.read_text()) if self.file.exists() else 0

    @offset.setter
    def offset(self, seconds: int) -> None:
        self.file.write_text(f"{seconds:+d}\n")

    def install_date(self, path: Path) -> None:
        path.write_text(DATE.replace("@FILE@", shlex.quote(str(self.file))))
        path.chmod(0o755)
        # The machine's own hwclock must never be reached.
        hwclock = path.with_name("hwclock")
        hwclock.write_text(f'#!/bin/sh\necho "$*" >>{shlex.quote(str(self.hwclock_calls))}\n')
        hwclock.chmod(0o755)
        self.file.with_name("sitecustomize.py").write_text(SITECUSTOMIZE)

    def environment(self) -> dict[str, str]:
        """For a program during whose run the clock is not set."""
        return {**_faketime(), "FAKETIME": f"{self.offset:+d}"} if self.offset else {}

    def shell_setup(self) -> str:
        """For a program that must see the clock being set. A node with a right clock is spared the cost."""
        variables = {**_faketime(), "FAKETIME_TIMESTAMP_FILE": str(self.file), "FAKETIME_NO_CACHE": "1"}
        variables.update(PYTHONPATH=str(self.file.parent), PYTHONDONTWRITEBYTECODE="1")
        assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
        return f"[ -e {shlex.quote(str(self.file))} ] && export {assignments}"


def _faketime() -> dict[str, str]:
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
    if not library:
        raise LabError("The lab needs the package libfaketime.")
    return {"LD_PRELOAD": str(library), "FAKETIME_DONT_FAKE_MONOTONIC": "1", "NO_FAKE_STAT": "1"}
