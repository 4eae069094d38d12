# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Break real nodes, diagnose them and repair them: `python -m lab.demo [SCENE ...]`, inside the sandbox."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import shutil
import signal
import sys
import tempfile
import warnings
from pathlib import Path

from ..processes import LabError, require_sandbox
from .narration import PAGES

SCENES = [
    name for name in ("puppet", "authority", "windows", "kubelet") if importlib.util.find_spec(f"{__package__}.{name}")
]


def main() -> int:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("scenes", nargs="*", metavar="SCENE", help=f"any of {', '.join(SCENES)}; by default all")
    scenes = parser.parse_args().scenes or SCENES
    if unknown := [name for name in scenes if name not in SCENES]:
        parser.error(f"there is no scene {unknown[0]}; choose from {', '.join(SCENES)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.filterwarnings("ignore", "DSA is deprecated")  # asyncssh still imports it.
    try:
        require_sandbox()
        shutil.rmtree(PAGES, ignore_errors=True)
        for name in scenes:
            with tempfile.TemporaryDirectory(prefix=f"nodecert-demo-{name}-", dir="/tmp") as scratch:
                Path(scratch).chmod(0o755)
                importlib.import_module(f"{__package__}.{name}").show(Path(scratch))
    except KeyboardInterrupt:
        print("\nInterrupted. The lab is stopped and removed.")
        return 130
    except LabError as error:
        print(f"\n{error}", file=sys.stderr)
        return 1
    print("\nThe lab is stopped and removed.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
