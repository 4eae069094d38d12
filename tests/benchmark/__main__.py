# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run the benchmarks: all parts, or the named ones. A part is a module of this package with measure(scratch)."""

from __future__ import annotations

import argparse
import importlib
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from .ratios import Ratio

# A retirement lengthens the shared server's CRL, so it comes after the other parts that use that server.
PARTS = (
    *("diagnosis", "repair", "rekeying", "approval", "connection", "growth", "decommission"),
    *("authority", "control_plane", "judgement", "record"),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(PARTS)}; all by default")
    names = parser.parse_args().names or PARTS
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    os.environ["NODECERT_LAB_UNCACHED"] = "1"
    ratios: list[Ratio] = []
    for name in names:
        print(f"Measuring {name}", flush=True)
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix=f"nodecert-{name}-") as scratch:
            Path(scratch).chmod(0o755)  # The lab's servers and logins are not root.
            for ratio in importlib.import_module(f"{__package__}.{name}").measure(Path(scratch)):
                # Shown at once, so that a later benchmark that fails does not lose it.
                print(f"  {ratio}", flush=True)
                ratios.append(ratio)
        print(f"  It took {(time.monotonic() - started) / 60:.1f} minutes.", flush=True)

    print(f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(*ratios, sep="\n")
    return 0 if all(ratio.meets(ratio.must) for ratio in ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
