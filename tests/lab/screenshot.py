# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Take the pictures in docs/ from a diagnosis of lab nodes: `python -m lab.screenshot`, inside the sandbox."""

from __future__ import annotations

import tempfile
from pathlib import Path

from playwright.sync_api import FloatRect

from .browser import chromium
from .playbooks import ROOT, Outcome, prepare
from .puppet.faults import RECIPES
from .puppet.faults.site import Site
from .puppet.stand_in import StandInCa

FAULTS = {
    "db1": "previous_certificate_cached",
    "db2": "rebuilt",
    "web3": "rebuilt",
    "cache1": "certificate_expired",
    "cache2": "certificate_expiring",
    "edge1": "two_days_slow",
    "edge2": "slow_with_fresh_crl",
    "mail1": "ssh_refused",
}
HEALTHY = [f"web{number}" for number in range(4, 20)]


def diagnose(scratch: Path) -> Outcome:
    with StandInCa(scratch / "ca") as ca, Site(scratch, ca) as site:
        nodes = [site.broken(f"{name}.example.com", RECIPES[recipe]) for name, recipe in FAULTS.items()]
        for number, name in enumerate(HEALTHY):
            nodes.append(site.enrolled(f"{name}.example.com"))
            nodes[-1].enrol(days=(-30, 110 * (number + 1)))
        run = prepare("diagnose", site.inventory(*nodes), scratch=scratch)
        # As in a clone, so that the page's command has no path of this machine.
        (run.folder / "playbooks").symlink_to(ROOT / "playbooks")
        run.argv[-1] = "playbooks/diagnose.yml"
        nodes[-1].clock.offset = 300
        run.run()
        # For the second report, one fault has cleared and one is new.
        nodes[-1].clock.offset = 0
        nodes[-2].enrol(days=(-1800, 10))
        return run.run()


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="lab-", dir="/tmp") as scratch, chromium() as browser:
        report = diagnose(Path(scratch)).folder / "nodecert-report" / "report.html"
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.goto(report.as_uri())
        dates = page.locator("#by-date-title").bounding_box()
        assert dates
        overview: FloatRect = {"x": 0, "y": 0, "width": 1280, "height": dates["y"]}
        page.screenshot(path=ROOT / "docs" / "report.png", full_page=True, clip=overview)
        page.emulate_media(color_scheme="dark")
        page.get_by_role("button", name="db1.example.com").click()
        page.locator(".detail").screenshot(path=ROOT / "docs" / "report-host.png")


if __name__ == "__main__":
    main()
