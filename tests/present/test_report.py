import base64
import html
import re
import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import rankmix as rx
from rankmix.present import evidence

ITEMS = ["tea", "milk", "cola", "juice", "water"]
HOSTILE = ["<script>alert(1)</script>", "[/bold]", "$x^{$", "=1+1", "{{ 7*7 }}", '緑茶 & "more"']
BROWSERS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"]
#: Each colour of text, with the colour behind it.
COLOURS = """() => {
  const behind = e => getComputedStyle(e).backgroundColor.startsWith("rgba")
    ? behind(e.parentElement) : getComputedStyle(e).backgroundColor;
  const pairs = [...document.querySelectorAll("body *")].map(
    e => getComputedStyle(e).color + ";" + behind(e));
  return [...new Set(pairs)].map(pair => pair.split(";"));
}"""


def words_of(fit, path, **options):
    fit.report(path, **{"bootstrap": False, "check": False, **options})
    return html.unescape(re.sub(r"<[^>]*>", " ", path.read_text(encoding="utf-8")))


@pytest.fixture(scope="module")
def hostile_page(tmp_path_factory):
    labels = [*HOSTILE, "Unbroken" * 30, "bell\x07"]
    lists = rx.ConcentricMallows(labels, [2.5, 0.1], [0.5, 0.5]).sample(150, k=6, seed=1).to_lists()
    voters = [f"<img src=x{row}>{'long' * 20}" for row in range(150)]
    data = rx.Rankings.from_lists(lists, voter=voters)
    fit, path = rx.ConcentricMallows.fit(data), tmp_path_factory.mktemp("page") / "report.html"
    comparison = rx.compare(data, {"<b>one</b>": "mallows", "worths": "plackett-luce"})
    evidence = {"bootstrap": fit.bootstrap(20), "check": fit.check(19), "comparison": comparison}
    fit.report(path, title="</title><script>", **evidence)
    return path


@pytest.fixture(scope="module")
def football_page(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "football.html"
    rx.analyze(rx.datasets.football().drop("date")).report(path)
    return path


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, BROWSERS)), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


@contextmanager
def sound_page(browser, path, width):
    """Open a page, and see at the end that it fetched nothing, and that all of it can be read."""
    page, faults, requests = browser.new_page(viewport={"width": width, "height": 800}), [], []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda fault: faults.append(fault))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    yield page
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    boxes = "[...document.querySelectorAll('.scroll, th, td')]"
    assert page.evaluate(f"{boxes}.every(box => box.scrollWidth <= box.clientWidth)")
    assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.alt.length > 40)")
    assert min(contrast(*pair) for pair in page.evaluate(COLOURS)) >= 4.5
    page.close()


def contrast(*colours):
    """Return WCAG's ratio for two colours, written as rgb(r, g, b)."""
    parts = np.array([re.findall(r"\d+", colour)[:3] for colour in colours], float) / 255
    linear = np.where(parts <= 0.04045, parts / 12.92, ((parts + 0.055) / 1.055) ** 2.4)
    dark, light = np.sort(linear @ [0.2126, 0.7152, 0.0722]) + 0.05
    return light / dark


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_is_sound_in_a_browser(browser, hostile_page, width):
    with sound_page(browser, hostile_page, width) as page:
        assert page.locator("img").count() == 4
        assert (page.title(), page.locator("script").count()) == ("</title><script>", 1)
        assert set(HOSTILE) <= set(page.locator("td").all_inner_texts())


@pytest.mark.parametrize("width", [1280, 390])
def test_the_answer_leads_and_a_long_table_sorts_and_filters(browser, football_page, width):
    with sound_page(browser, football_page, width) as page:
        parts = page.evaluate(
            "[...document.querySelector('main').children].map(e => e.id || e.tagName)"
        )
        assert (parts[:3], parts[-1]) == (["P", "FIGURE", "sure"], "method")
        assert re.fullmatch(r"Spain [^.]*\.", page.inner_text(".headline"))
        assert not page.get_by_text("Each team was rated").is_visible()
        assert "What else decides a game?" in page.locator("h2").all_inner_texts()

        def column(number):
            return page.locator(f"#order tr:visible td:nth-child({number})").all_inner_texts()

        assert len(column(2)) == 20
        page.get_by_text("Show 34 more").click()
        teams, ratings = column(2), sorted(column(3), key=float)
        for expected in (ratings, ratings[::-1]):
            page.locator("#order th button", has_text="Rating").click()
            assert column(3) == expected
        page.fill("#order input", "LAND")
        assert set(column(2)) == {team for team in teams if "land" in team}


def test_labels_are_text_in_the_pictures(hostile_page):
    first = re.search(
        r'<img src="data:image/svg\+xml;base64,([^"]*)', hostile_page.read_text("utf-8")
    )
    texts = {text[3:] for text in ElementTree.fromstring(base64.b64decode(first[1])).itertext()}
    assert set(HOSTILE) <= texts


def test_experts_are_named_with_computed_evidence(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "SECONDS", float("inf"))
    monkeypatch.setattr(evidence, "RESAMPLES", [40])
    monkeypatch.setattr(evidence, "SIMULATIONS", [19])
    rx.write(
        rx.ConcentricMallows(ITEMS, [3, 0.2], [0.5, 0.5]).sample(400, seed=1), tmp_path / "a.csv"
    )
    fit = rx.ConcentricMallows.fit(rx.read(tmp_path / "a.csv"))
    words = words_of(fit, tmp_path / "a.html", bootstrap=None, check=None)
    assert "tea comes first, then milk and cola. It stays first in 100% of resamples" in words
    assert f"About {fit.expert_share:.0%} of the voters are experts" in words
    assert "Well enough" in words
    assert fit.data.notes[0] in words


def test_no_experts_are_named_in_one_population(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "SECONDS", 0.0)
    monkeypatch.setattr(evidence, "LAST_SECONDS", 0.0)
    fit = rx.ConcentricMallows.fit(rx.Mallows(ITEMS, 0.5).sample(200, seed=1))
    words = words_of(fit, tmp_path / "a.html", bootstrap=None, check=None)
    assert "The intervals are approximate" in words
    assert "No group of voters stands out" in words
    assert "Chance of expert" not in words
    assert "left out to save time" in words
    assert "This was not checked" in words


def test_a_second_opinion_is_not_called_noise(tmp_path):
    views = [rx.Mallows(ITEMS, 1.5), rx.Mallows(ITEMS[::-1], 1.5)]
    fit = rx.ConcentricMallows.fit(rx.Mixture(views, [0.6, 0.4]).sample(500, seed=1))
    words = words_of(fit, tmp_path / "a.html", check=fit.check(39))
    assert "a group with another view" in words
    assert " > ".join(ITEMS[::-1]) in words
    assert "patterns that the model misses" in words


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: rx.ConcentricMallows.fit([["only"]]), "The data does not say"),
        (lambda: rx.ConcentricMallows.fit([[2, 1], [2, 1], []]), "2 comes first, then 1."),
        (lambda: rx.Mallows.fit([["a", {"b", "c"}], ["b"]]), "a > b = c"),
        (
            lambda: rx.PlackettLuce.fit(
                rx.Rankings.from_lists([[1, 2], [2, 3], [3, 1], [1, 3]], unlisted="unseen")
            ),
            "never shown",
        ),
        (
            lambda: rx.Mallows.fit(
                rx.scan(rx.Mallows(ITEMS, 1).sample(50, seed=1).to_polars().lazy())
            ),
            "streamed in batches",
        ),
    ],
)
def test_unusual_data_gets_a_page(make, expected, tmp_path):
    assert expected in words_of(make(), tmp_path / "a.html")


def test_first_places_allow_for_ties_and_for_how_often_an_item_was_shown(tmp_path):
    tied = rx.Mallows.fit([[{"a", "b"}, "c"], ["a", "b", "c"]])
    assert re.search(r"a\s+75%\s+100%\s+1.25\s+2\s+b\s+25%", words_of(tied, tmp_path / "a.html"))
    lists = [["rare", "x", "y"], *[["x", "y", "z"]] * 8, ["z", "y", "x"]]
    subsets = rx.PlackettLuce.fit(rx.Rankings.from_lists(lists, unlisted="unseen"))
    assert re.search(r"rare\s+100%\s+10%.*x\s+80%", words_of(subsets, tmp_path / "a.html"), re.S)


def test_groups_are_told_by_the_traits_that_go_with_them(tmp_path):
    young, old = (rx.Mallows(order, 1.5).sample(100, seed=1) for order in (ITEMS, ITEMS[::-1]))
    traits = {"age": ["young"] * 100 + ["old"] * 100, "coin": ["heads", "tails"] * 100}
    found = rx.analyze(rx.Rankings.from_lists(young.to_lists() + old.to_lists(), traits=traits))
    group = found.voters["group"][0]
    assert f"More often in group {group}: age is young (" in found.summary()
    assert "coin is" not in found.summary()


def test_a_failed_report_leaves_the_old_page(tmp_path):
    (path := tmp_path / "a.html").write_text("old")
    with pytest.raises(rx.RankmixError, match=r"give the result of fit\.bootstrap"):
        rx.Mallows.fit([ITEMS]).report(path, bootstrap=200)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_notebook_displays_escape_labels_and_stay_short():
    fit = rx.PlackettLuce.fit(rx.Mallows([*HOSTILE, *map(str, range(50))], 0.5).sample(500, seed=1))
    for shown in (fit, fit.model, fit.data):
        markup = shown._repr_html_()
        text = "".join(ElementTree.fromstring(markup).itertext())
        assert all(label in text for label in HOSTILE)
        assert len(markup) < 6000


def test_a_comparison_of_other_data_is_refused(tmp_path):
    ours, other = (rx.Mallows(list("abc"), 1.0).sample(50, seed=seed) for seed in (0, 1))
    with pytest.raises(rx.RankmixError, match="other data"):
        rx.Mallows.fit(ours).report(tmp_path / "r.html", comparison=rx.compare(other, ["mallows"]))
