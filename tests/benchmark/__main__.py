# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Run the benchmarks: every module of this package that has measure(scratch), or the named ones."""

from __future__ import annotations

import argparse
import importlib
import os
import pkgutil
import platform
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from .ratios import Ratio


def find_benchmarks() -> dict[str, Callable[[Path], Iterable[Ratio]]]:
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name != "__main__")
    modules = {name: importlib.import_module(f"{__package__}.{name}") for name in names}
    return {name: module.measure for name, module in modules.items() if hasattr(module, "measure")}


def main() -> int:
    benchmarks = find_benchmarks()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(benchmarks)}; all by default")
    names = parser.parse_args().names or list(benchmarks)
    if unknown := [name for name in names if name not in benchmarks]:
        parser.error(f"no such benchmark: {', '.join(unknown)}")

    os.environ["NODECERT_LAB_UNCACHED"] = "1"
    ratios: list[Ratio] = []
    for name in names:
        print(f"Measuring {name}", flush=True)
        with tempfile.TemporaryDirectory(prefix=f"nodecert-{name}-") as scratch:
            Path(scratch).chmod(0o755)  # The lab's servers and logins are not root.
            for ratio in benchmarks[name](Path(scratch)):
                # Shown at once, so that a later benchmark that fails does not lose it.
                print(f"  {ratio}", flush=True)
                ratios.append(ratio)

    print(f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(*ratios, sep="\n")
    return 0 if all(ratio.meets(ratio.must) for ratio in ratios) else 1


if __name__ == "__main__":
    sys.exit(main())
