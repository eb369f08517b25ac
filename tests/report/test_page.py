"""The report as a browser shows it: on a phone, in print, and without a network."""

import re
import shutil

import pytest
from helpers import small_scenario
from matplotlib.colors import to_hex
from playwright.sync_api import sync_playwright

import simrec

TITLES = ["<script>document.title = 'run'</script>", "=1+1", "$5 & $10", "<img src=//x>", "A" * 200, "日本語"]


@pytest.fixture(scope="module")
def results(small_log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    rows = [f"{item:03},{TITLES[item % 6]}{item}" for item in range(60)]
    (folder / "items.csv").write_text("\n".join(["item,title", *rows]), encoding="utf-8")
    return simrec.run(small_scenario(small_log), items=folder / "items.csv", out=folder / "run", jobs=1, progress=False)


@pytest.fixture(scope="module")
def page(results):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("install Chromium to run this test")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.requested = []
        page.on("request", lambda request: page.requested.append(request.url))
        page.goto((results.folder / "report.html").as_uri())
        yield page


def test_the_page_asks_for_nothing_and_shows_every_figure(page, results):
    assert [url for url in page.requested if not url.startswith("data:")] == [page.url]
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(widths) == len(list((results.folder / "figures").glob("*.svg")))
    assert min(widths) > 0


def test_titles_stay_text(page, results):
    page.click("nav a[href='#data-body']")  # which unfolds that section
    shown = page.inner_text("#data")
    assert [title for title in TITLES if title not in shown] == []
    assert page.locator("script").count() == 0
    assert "\n001,'=1+11," in (results.folder / "catalogue.csv").read_text(encoding="utf-8")
    assert simrec.load(results.folder).catalogue.equals(results.catalogue)


def test_nothing_runs_off_a_phone(page):
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = !each.open)")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = !each.open)")
    scales = page.eval_on_selector_all("img", "images => images.map(image => image.width / image.naturalWidth)")
    assert min(scales) > 0.6


def test_print_shows_closed_tables_and_cuts_none_off(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4 between the usual margins
    assert page.evaluate("document.documentElement.scrollWidth") == 718
    closed = page.eval_on_selector_all("details:not([open]) table", "all => all.map(each => each.checkVisibility())")
    assert set(closed) == {True}


def test_the_first_page_is_short_fits_a_sheet_and_has_no_code_name(page, results):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 718, "height": 1000})
    assert page.locator("#first-page").bounding_box()["height"] < 1040
    text = page.inner_text("#first-page")
    assert len(text.split()) <= 350
    assert [name for name in results.glossary if "_" in name and name in text] == []
    assert page.locator("#first-page img").count() == page.locator("#first-page table").count() == 1


def test_the_items_that_gain_most_are_named(page, results):
    rows = results.exposure.merge(results.catalogue).query("arm == 'to-fm'")
    first = page.locator("#items details").first.locator("tbody th").first
    assert first.text_content() == rows.loc[rows["difference"].idxmax(), "title"]


def test_exposures_add_up_to_the_lists_and_agree_with_the_coverage(results):
    by_arm = results.exposure.groupby("arm")
    assert by_arm["exposure"].sum().tolist() == pytest.approx([5] * 3)
    exposure = results.exposure.pivot(index="item", columns="arm")
    expected = exposure["exposure", "to-fm"] - exposure["exposure", "stay"]
    assert exposure["difference", "to-fm"].tolist() == pytest.approx(expected.tolist())
    coverage = results.rounds.query("users == 'all' and metric == 'agg_div' and round == 4").groupby("arm")["value"]
    listed = (exposure["exposure"] > 0).mean()
    assert ((coverage.max() <= listed) & (listed <= coverage.sum())).all()


def test_a_policy_has_one_colour_throughout(results):
    colours = {}
    for figure in simrec.figures(results, "radar", "frontier", "eoe").values():
        for line in figure.axes[0].lines:
            policy = re.sub("^to-", "", line.get_label()).replace("stay", "mostpop")
            colours.setdefault(policy, set()).add(to_hex(line.get_color()))
    assert [len(colours[policy]) for policy in results.scenario.policies] == [1, 1, 1]
    assert len(set.union(*(colours[policy] for policy in results.scenario.policies))) == 3
