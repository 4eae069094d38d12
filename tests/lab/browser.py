# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Open reports in the machine's own Chromium."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

from .processes import LabError, require_sandbox


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    require_sandbox()
    program = shutil.which("chromium")
    if program is None:
        raise LabError("chromium is not on PATH.")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        try:
            yield browser
        finally:
            browser.close()
