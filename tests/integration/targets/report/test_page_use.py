# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What an operator does with report.html in real Chromium: read the news, follow links, copy the command, print."""

from __future__ import annotations

import io
import re

import pypdf
import pytest
from lab import reports

IS_IN_VIEW = (
    "(row) => { const box = row.getBoundingClientRect(); return box.top >= -1 && box.bottom <= innerHeight + 1; }"
)


@pytest.fixture(scope="module")
def night():
    return reports.validate(reports.second_night(200))


def open_host_in_view(page):
    """The name of the host that is open, provided that its row can be seen."""
    row = page.locator("#hosts tr.open")
    return row.locator(".name").text_content() if row.evaluate(IS_IN_VIEW) else None


def columns(page, section):
    return [" ".join(column.inner_text().split()) for column in page.locator(f"#{section} .pair > div").all()]


def test_page_begins_with_what_is_new_and_what_has_cleared(show, night):
    page = show(night)
    assert page.locator("section:visible h2").first.text_content() == "Since the report of 2026-05-31 08:30 UTC"
    new, cleared = columns(page, "news")
    assert re.findall(r"web\d+", new) == ["web0", "web5"]
    assert "The clock is wrong web20.example.com" in cleared
    assert "The CA ends in 20 days." in cleared
    page.locator("#news").get_by_role("link", name="web20.example.com").click()
    assert open_host_in_view(page) == "web20.example.com"


def test_first_report_has_no_news_but_names_a_damaged_earlier_one(show, night):
    page = show({**night, "previous": None, "previous_problem": "report.json is damaged."})
    assert page.locator("#news").inner_text() == "report.json is damaged."
    assert "(new)" not in page.locator("#hosts").inner_text()


def test_host_shows_its_goal_and_how_old_its_facts_are(show, night):
    page = show(night)
    for number, words in [
        (1, "since 2026-05-29"),
        (1, "Goal: Enrol the node"),
        (21, "Not in this run: this is what was found on 2026-05-30"),
        (10, "Last known, from the diagnosis of 2026-05-28 08:30 UTC: broken"),
    ]:
        page.evaluate("(hash) => { location.hash = hash; }", f"open=web{number}.example.com")
        assert words in page.locator(f"tr.open:has-text('web{number}.') + .detail").inner_text()


@pytest.mark.parametrize("view", ["", "&page=1", "&show=broken", "&q=nothing"])
def test_link_brings_its_host_into_view_wherever_this_report_has_it(show, night, view):
    page = show(night)
    address = f"{page.url}#open=web180.example.com{view}"
    page.goto(address)
    assert open_host_in_view(page) == "web180.example.com"
    page.reload()
    assert open_host_in_view(page) == "web180.example.com"


def test_back_returns_to_the_host_that_was_open(show, night):
    page = show(night)
    page.get_by_role("button", name="Next", exact=True).click()
    page.get_by_role("button", name="web80.example.com").click()
    for leave in (
        lambda: page.get_by_role("searchbox").press_sequentially("web19"),
        page.get_by_role("link", name="2 unknown").click,
        page.locator("#news").get_by_role("link", name="web0.example.com").click,
        lambda: page.goto(page.url.partition("#")[0] + "#open=web180.example.com"),
    ):
        leave()
        page.go_back()
        assert open_host_in_view(page) == "web80.example.com"


@pytest.mark.parametrize("given", [None, "ansible-playbook -i 'my hosts' playbooks/repair.yml --become"])
def test_copied_command_is_the_runs_own_or_else_the_readmes(show, given):
    report = reports.report_of({"a": reports.rebuilt("a")}, **{"repair_command": given} if given else {})
    page = show(report, permissions=["clipboard-read"])
    page.locator(".command").get_by_role("button", name="Copy").click()
    start = given or "ansible-playbook -i INVENTORY playbooks/repair.yml --become"
    assert page.evaluate("navigator.clipboard.readText()") == f"{start} --limit 'a'"


def test_repair_that_would_be_held_is_not_offered(show):
    page = show(reports.report_of({"held": reports.after_repair()["hosts"]["held"]}))
    assert page.locator(".command").count() == 0
    assert "A repair is held for 1 host" in page.locator(".cause").first.inner_text()
    assert "Set nodecert_delegate." in page.locator(".cause").first.inner_text()


def test_repair_says_what_it_changed_and_why_it_left_a_host_alone(show):
    page = show(reports.validate(reports.after_repair()))
    assert page.locator("h1").text_content() == "2 of 5 hosts are broken, and 1 could not be judged"
    changed, left = columns(page, "outcome")
    assert changed.startswith("Changed 1 host Enrol the node done quarantine")
    assert "Held: Access to the authority is missing held No credential was given." in left
    assert "This run has no step for it: The agent rejects its configuration incurable Correct the file." in left
    assert "Could not be judged: Ansible cannot reach the host gone" in left
    assert not re.search("fine|elsewhere", left)


def test_only_a_name_that_is_retired_is_called_so(show):
    names = {
        "old": {**reports.bare("healthy"), "goal": "retire", "retired": True},
        "alive": {**reports.bare("healthy"), "goal": "retire", "held": [{"code": "name_still_alive", "message": "."}]},
    }
    page = show(reports.report_of(names, playbook="decommission"))
    assert page.locator("h1").text_content() == "1 of 2 names retired"
    assert columns(page, "outcome")[0] == "Changed 1 name Retired old"


def test_approval_begins_with_what_was_approved_and_what_waits(show):
    page = show(reports.after_approval())
    assert page.locator("h1").text_content() == "1 request approved, and 1 still waits"
    approved, waiting = columns(page, "outcome")
    assert approved.endswith("worker1: The inventory lists its addresses.")
    assert waiting.endswith("worker2: serving request csr-worker2. The inventory does not list 192.0.2.7.")


def test_serving_certificate_is_not_held_against_the_client_key(show):
    entry = reports.healthy("worker")
    serving = {**reports.certificate("worker", "serving key", 300), "alt_names": ["192.0.2.7"]}
    entry["identities"][0].update(agent="kubelet")
    entry["identities"][0]["record"]["certificate"] = serving
    page = show(reports.report_of({"worker": entry}))
    page.get_by_role("button", name="worker").click()
    assert "another key" not in page.locator(".identity").inner_text()
    assert page.locator(".identity .error").count() == 0


def test_one_list_has_every_expiry_by_date_and_a_shared_one_once(show):
    page = show(reports.mixed_fleet(40))
    page.get_by_role("button", name="Show 33 more").click()
    dates = page.locator("#dates td:first-child").all_text_contents()
    assert (len(dates), dates) == (38 + 3, sorted(dates))
    assert page.locator("#dates tr").last.inner_text().split()[-2:] == ["38", "hosts"]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("rejects its configuration", ["incurable"]),
        ("authority is missing", ["held"]),
        ("ca_access_missing", ["held"]),
        ("revoke", ["done", "held"]),
        ("enrol the node", ["done", "held"]),
    ],
)
def test_search_finds_titles_holds_steps_and_goals(show, query, found):
    page = show(reports.after_repair())
    page.get_by_role("searchbox").fill(query)
    assert sorted(page.locator("#hosts .name").all_text_contents()) == found


def test_paper_has_the_evidence_the_command_whole_charts_and_headings_on_each_page(show, night):
    page = show(night)
    page.get_by_role("button", name="web7.example.com").click()
    page.locator(".detail summary").click()
    sheets = [" ".join(sheet.extract_text().split()) for sheet in pypdf.PdfReader(io.BytesIO(page.pdf())).pages]
    assert any("offset_seconds" in sheet for sheet in sheets)
    assert "web103.example.com,web104.example.com'" in "".join(sheets).replace(" ", "")
    [chart] = [sheet for sheet in sheets if "Clock o" in sheet and "from the authority" in sheet]
    assert "Heights are logarithmic" in chart
    with_rows = [sheet for sheet in sheets if "healthy +" in sheet]
    assert len(set(re.findall(r"(web\d+)\.example\.com (?:broken|un|warning|healthy)", " ".join(sheets)))) == 200
    assert len(with_rows) > 2
    assert all("Findings Clock First expiry" in sheet for sheet in with_rows)


@pytest.mark.parametrize("report", [reports.second_night(40), reports.after_repair(), reports.after_approval()])
def test_every_section_fits_a_phone(show, report):
    page = show(report, viewport={"width": 400, "height": 800})
    page.locator(".name").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert not re.search("null|undefined|NaN|false|object", page.locator("main").inner_text())
