# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""The manual says what the code does."""

from __future__ import annotations

import re

import pytest
import yaml
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.settings import VARIABLES, HostPolicy
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._model.settings import PREFIX
from manual.pages import ROOT, SPEC, generate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONS = yaml.safe_load((ROOT / SPEC).read_text())["argument_specs"]["main"]["options"]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.mark.parametrize("path", generate())
def test_generated_file_is_current(path):
    assert (ROOT / path).read_text() == generate()[path], "Run `make docs`."


def test_argument_spec_has_every_variable_and_no_other():
    assert set(OPTIONS) == {PREFIX + name for name in VARIABLES}


def test_documented_defaults_are_the_real_ones():
    stated = {name: re.search(r"Default: C\((.*)\)", option["description"]) for name, option in OPTIONS.items()}
    variables = {name.removeprefix(PREFIX): match[1] for name, match in stated.items() if match}
    assert len(variables) > 10
    assert HostPolicy.parse("host", variables) == HostPolicy("host")


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_to_sections_find_their_heading(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
    assert [(file, name) for file, name in links if name not in anchors_in(page.parent / (file or page.name))] == []


@every_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_readme_is_short_and_lists_every_page():
    readme = PAGES[0].read_text()
    assert len(readme.splitlines()) < 150
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
