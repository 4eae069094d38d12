# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Real Chromium, and nodes at a stand-in CA."""

from __future__ import annotations

import itertools
from pathlib import Path

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._report.html import render
from lab.browser import chromium
from lab.puppet.faults.site import Site
from lab.puppet.stand_in import StandInCa


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with StandInCa(tmp_path_factory.mktemp("ca")) as ca, Site(tmp_path_factory.mktemp("site"), ca) as place:
        yield place


@pytest.fixture(scope="session")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Open a report, or a page that a run wrote. Any error, dialog, or request beyond the page fails the test."""
    surprises = []
    numbers = itertools.count()
    pages = []

    def note(surprise):
        surprises.append(surprise)

    def open_report(report, **options):
        path = report
        if not isinstance(report, Path):
            path = tmp_path / f"report-{next(numbers)}.html"
            path.write_text(render(report), encoding="utf-8")
        page = browser.new_page(**options)
        page.set_default_timeout(120_000)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, note)
        page.on("request", lambda request: request.url == path.as_uri() or surprises.append(request.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert surprises == []
