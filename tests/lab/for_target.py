# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A stand-in CA and a few nodes for the role setup_lab: `python -m lab.for_target FOLDER`. It ends with the folder."""

from __future__ import annotations

import json
import sys
import time
from pathlib import Path

from .puppet.faults import RECIPES
from .puppet.faults.site import Site
from .puppet.stand_in import StandInCa

NODES = ("healthy", "never_enrolled", "own_request_pending", "other_request_pending", "rebuilt")


def main(folder: Path) -> None:
    with StandInCa(folder / "ca") as ca, Site(folder, ca) as site:
        variables = {
            "lab_ca": {name.removeprefix("nodecert_puppet_"): value for name, value in ca.variables.items()},
            "lab_configs": {name: site.broken(name, RECIPES[name]).config_file for name in NODES},
        }
        (folder / "draft").write_text(json.dumps(variables, default=str))
        (folder / "draft").rename(folder / "variables.json")
        while folder.exists():
            time.sleep(0.5)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
