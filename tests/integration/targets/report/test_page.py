# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)
"""report.html in real Chromium."""

from __future__ import annotations

import re

import pytest
from ansible_collections.nodecert.enrolment.plugins.plugin_utils._fleet.catalogue import FINDINGS
from lab import reports

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "</script><script>alert(1)</script>",
    "<!--<script>",
    "{{ 7 * 7 }} {% raw %} $script ${data}",
    "\"'><b>&amp;",
    "__proto__",
    "constructor",
    "\u05e9\u05dc\u05d5\u05dd \U0001f512",
    "x" * 500,
]

# The lowest contrast ratio (WCAG) between any text and what lies behind it.
LOWEST_CONTRAST = """() => {
  const luminance = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((value) => value / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4))
    .reduce((sum, value, index) => sum + value * [0.2126, 0.7152, 0.0722][index], 0);
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  return Math.min(...[...document.querySelectorAll("main *")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
    .map((element) => [getComputedStyle(element).color, behind(element)].map(luminance))
    .map((pair) => (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05)));
}"""


@pytest.fixture
def page(show):
    return show(reports.mixed_fleet(200))


def names(page):
    return page.locator("#hosts .name").all_text_contents()


def shown(page):
    return page.locator("#shown").text_content()


def test_headline_counts_the_broken_and_those_that_could_not_be_judged(page):
    assert page.locator("h1").text_content() == "14 of 200 hosts are broken, and 4 could not be judged"


@pytest.mark.parametrize(
    ("hosts", "headline"),
    [
        ({}, "No host was judged"),
        ({"a": reports.bare("no_agent")}, "No host was judged"),
        ({"a": reports.healthy("a")}, "1 of 1 host is healthy"),
        ({"a": reports.healthy("a"), "b": reports.skewed("b", 90)}, "1 of 2 hosts is at risk"),
        ({"a": reports.healthy("a"), "b": reports.unreachable()}, "1 of 2 hosts could not be judged"),
    ],
)
def test_headline_claims_no_more_health_than_was_seen(show, hosts, headline):
    assert show(reports.report_of(hosts)).locator("h1").text_content() == headline


def test_causes_come_worst_first_with_explanation_and_next_step(page):
    codes = [text.split()[0] for text in page.locator(".cause h3 code").all_text_contents()]
    assert codes == [
        "ca_holds_other_key",
        "cert_expired",
        "host_unreachable",
        "files_unreadable",
        "clock_skew",
        "name_not_vouched",
    ]
    first, entry = page.locator(".cause").first.text_content(), FINDINGS["ca_holds_other_key"]
    assert first.startswith("10 hosts")
    assert entry.explanation in first
    assert "Next: Run the repair playbook." in first
    assert entry.advice not in first


def test_fleet_finding_comes_before_the_hosts_own(show):
    fleet = [{**reports.finding("ca_expired", "The CA ended yesterday."), "hosts": 40}]
    first = show(reports.report_of({"a": reports.rebuilt("a")}, fleet=fleet)).locator(".cause").first.text_content()
    assert first.startswith("40 hosts")
    assert "The CA ended yesterday." in first


def test_notes_come_after_faults_for_the_fleet_and_for_a_host(show):
    entry = reports.rebuilt("a")
    entry["findings"].insert(0, reports.finding("clock_not_synced", "No time service.", "info", service={"name": "x"}))
    fleet = [{**reports.finding("foreign_certificates", "Strangers.", "info"), "hosts": 0}]
    page = show(reports.report_of({"a": entry}, fleet=fleet))
    assert [each.text_content().split()[0] for each in page.locator(".cause:visible h3 code").all()] == [
        "ca_holds_other_key"
    ]
    page.get_by_role("button", name="a", exact=True).click()
    assert page.locator(".finding > p").first.text_content().startswith("The CA holds")
    assert page.locator(".finding dt").all_text_contents() == ["name", "service.name"]


@pytest.mark.parametrize(
    ("button", "numbers"),
    [
        ("2 unreachable", [10, 110]),
        ("2 unknown", [11, 111]),
        (f"{FINDINGS['cert_expired'].title}: 4 hosts", [5, 6, 105, 106]),
        ("Clock 5 min to 1 h behind: 6 hosts", [7, 8, 9, 107, 108, 109]),
        ("Certificates that have expired: 4", [5, 6, 105, 106]),
    ],
)
def test_every_count_leads_to_its_hosts(page, button, numbers):
    page.get_by_role("link", name=button, exact=True).click()
    assert names(page) == [f"web{number}.example.com" for number in numbers]
    page.get_by_role("button", name="Remove the filter").click()
    assert shown(page) == "1 to 50 of 200 hosts"


def test_timeline_counts_a_shared_ca_and_crl_once(page):
    assert page.get_by_role("link", name="CAs that expire in more than 5 y").text_content() == "1"
    assert page.get_by_role("link", name="CRLs that expire in 1 y to 5 y").text_content() == "1"


def test_clock_picture_says_how_many_hosts_it_lacks(page):
    assert "4 hosts could not be measured" in page.locator("#clocks").text_content()


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("WEB199.", [199]),
        ("cert_expired web10", [105, 106]),
        ("connection refused", [10, 110]),
        (reports.digest("old web3.example.com")[:20], [3]),
        ("(.*", []),
    ],
)
def test_search_finds_names_codes_messages_and_keys(page, query, numbers):
    page.get_by_role("searchbox").fill(query)
    assert names(page) == [f"web{number}.example.com" for number in numbers]


def test_columns_sort_both_ways_with_missing_values_last(show):
    offsets = {"h2": 9, "h10": -700, "h1": 80}
    hosts = {name: reports.healthy(name, offset=offset) for name, offset in offsets.items()}
    page = show(reports.report_of({**hosts, "h3": reports.unreachable()}))
    assert names(page) == ["h3", "h1", "h2", "h10"]
    heading = page.locator("#hosts").get_by_role("button", name="Clock")
    heading.click()
    assert names(page) == ["h10", "h2", "h1", "h3"]
    heading.click()
    assert names(page) == ["h1", "h2", "h10", "h3"]
    assert page.locator("[aria-sort=descending]").text_content() == "Clock"


def test_host_opens_to_key_certificate_and_record_side_by_side(show):
    entry = reports.rebuilt("db1")
    entry["identities"][0]["certificate"]["serial"] = 2**127 + 1
    entry["held"] = [{"code": "agent_busy", "message": "An agent run holds the lock."}]
    entry["done"] = entry["plan"][:1]
    page = show(reports.report_of({"db1": entry}))
    page.get_by_role("button", name="db1").click()

    key, certificate, record = page.locator(".identity tr", has_text="Public key").locator("td").all()
    assert key.text_content() == reports.digest("db1")
    assert certificate.text_content().endswith("is for the node's key")
    assert record.text_content() == f"{reports.digest('old db1')}The certificate is for another key"
    assert len({cell.bounding_box()["y"] for cell in (key, certificate, record)}) == 1
    assert str(2**127 + 1) in page.locator(".identity").text_content()
    plan, holds, done = (part.locator("li code").all_text_contents() for part in page.locator(".steps > div").all())
    assert (len(plan), holds, done) == (7, ["agent_busy"], ["quarantine"])


def test_host_of_which_little_is_known_opens_without_placeholders(show):
    entry = reports.healthy("new")
    entry["identities"][0].update(name=None, authority=None, key=None, certificate=None, record=None, expiries=[])
    minimal = {"status": "unknown", "findings": [], "plan": [], "done": [], "held": []}
    page = show(reports.report_of({"new": entry, "minimal": minimal, "gone": reports.unreachable()}))
    for opener in page.locator(".name").all():
        opener.click()
    assert page.locator(".detail").count() == 3
    assert not re.search("null|undefined|NaN|false|object", page.locator("main").inner_text())


def test_keyboard_alone_reaches_a_cause_a_host_and_its_evidence(page):
    press = page.keyboard.press
    for dummy in range(9):  # The skip link, five statuses with hosts, the planned and the held, the first cause.
        press("Tab")
    press("Enter")
    assert shown(page) == "1 to 10 of 10 hosts"
    press("/")
    page.keyboard.type("web104")
    for dummy in range(12):  # The filter, four buttons, six headings, the host.
        press("Tab")
    press("Space")
    assert "for web104.example.com and another key" in page.locator(".detail").text_content()
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    press("Enter")
    assert page.locator(".detail").count() == 0


@pytest.mark.parametrize(("scheme", "background"), [("light", "rgb(245, 246, 248)"), ("dark", "rgb(18, 21, 27)")])
def test_all_text_is_legible_in_light_and_dark(show, scheme, background):
    page = show(reports.mixed_fleet(40), color_scheme=scheme)
    page.locator(".name").first.click()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == background
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


@pytest.mark.parametrize("width", [400, 1280])
def test_markup_and_templates_stay_text(show, width):
    hosts = {text: reports.rebuilt(text) for text in HOSTILE}
    for text, entry in hosts.items():
        entry["findings"].append(reports.finding(text, text, **{text: text}))
        entry["held"].append({"code": text, "message": text})
    fleet = [{**reports.finding(text, text), "hosts": 1} for text in HOSTILE]
    page = show(reports.report_of(hosts, fleet=fleet), viewport={"width": width, "height": 900})
    assert sorted(names(page)) == sorted(HOSTILE)
    page.locator(".name").evaluate_all("(openers) => openers.forEach((opener) => opener.click())")
    assert set(HOSTILE) <= set(page.locator(".finding > p").all_text_contents())
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_ten_thousand_hosts_are_all_there_though_one_page_is_drawn(show):
    page = show(reports.mixed_fleet(10_000))
    assert page.locator("h1").text_content().startswith("700 of 10,000 hosts are broken")
    assert page.locator("main *").count() < 1500
    page.get_by_role("button", name="Next", exact=True).click()
    assert shown(page) == "51 to 100 of 10,000 hosts"
    page.get_by_role("searchbox").fill("web9999.")
    assert names(page) == ["web9999.example.com"]


def test_view_survives_back_a_reload_and_a_link(page):
    page.get_by_role("link", name=f"{FINDINGS['cert_expired'].title}: 4 hosts").click()
    page.get_by_role("searchbox").fill("web10")
    page.get_by_role("button", name="web105.example.com").click()
    link = page.url
    page.go_back()
    assert (names(page), page.locator(".detail").count()) == (["web105.example.com", "web106.example.com"], 0)
    page.go_back()
    assert shown(page) == "1 to 4 of 4 hosts"
    page.go_back()
    assert shown(page) == "1 to 50 of 200 hosts"
    page.goto(link)
    page.reload()
    assert (len(names(page)), page.locator(".detail").count()) == (2, 1)


def test_filtered_hosts_are_copied_and_saved_for_a_limit(show):
    page = show(reports.mixed_fleet(200), permissions=["clipboard-read"])
    page.get_by_role("link", name="2 unknown").click()
    page.get_by_role("button", name="Copy for --limit").click()
    assert page.evaluate("navigator.clipboard.readText()") == "web11.example.com,web111.example.com"
    with page.expect_download() as download:
        page.get_by_role("button", name="Save for --limit").click()
    assert download.value.path().read_text() == "web11.example.com\nweb111.example.com\n"


@pytest.mark.parametrize("query", ["db1", "0x01F4AB", "01:F4:AB", "128171", "(SHA256) " + ":".join(["AB"] * 32)])
def test_exact_name_comes_first_and_identifiers_are_found_as_tools_print_them(show, query):
    entry = reports.healthy("db1")
    entry["identities"][0]["certificate"]["fingerprint"] = "ab" * 32
    entry["done"] = [{"step": "revoke", "agent": "puppet", "message": "Revoke serial 0x1f4ab of db1"}]
    page = show(reports.report_of({"db1": entry, "db10": reports.rebuilt("db10")}))
    page.get_by_role("searchbox").fill(query)
    assert names(page)[0] == "db1"


def test_fault_of_the_ca_alone_is_the_headline_and_the_title(show):
    fleet = [{**reports.finding("ca_expiring", "Run `this` soon.", "warning"), "hosts": 1}]
    page = show(reports.report_of({"a": reports.healthy("a")}, fleet=fleet))
    assert page.title() == "Diagnosis: The CA ends soon. 1 of 1 host is healthy \u00b7 2026-06-01 08:30 UTC"
    assert page.locator(".cause p code").all_text_contents() == ["this"]
    assert "Certificate in\u00a02.5\u00a0y" in page.locator("#hosts > tbody").inner_text()


def test_top_of_a_repairs_report_has_the_work_the_holds_and_the_dry_run(show):
    done, held = reports.rebuilt("a"), reports.rebuilt("b")
    done["done"], held["held"] = done["plan"][:2], [{"code": "agent_busy", "message": "Busy."}]
    top = show({**reports.report_of({"a": done, "b": held}), "playbook": "repair", "dry_run": True}).locator("header")
    for words in ("dry run", "Steps done: quarantine 1, revoke 1", "1 changed", "1 held"):
        assert words in top.inner_text()


def test_print_has_every_column(show):
    page = show(reports.mixed_fleet(200), viewport={"width": 700, "height": 900})
    page.emulate_media(media="print")
    assert page.locator("#hosts").bounding_box()["width"] <= 700


def test_phone_needs_no_scrolling_sideways(show):
    page = show(reports.mixed_fleet(40), viewport={"width": 400, "height": 800})
    page.locator(".name").first.click()
    edges = page.locator("main *").evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().right)")
    assert max(edges) <= 400
