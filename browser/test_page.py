import csv
from xml.etree import ElementTree

import pytest

OPEN_ALL = "document.querySelectorAll('details').forEach(fold => fold.open = true)"


def names(page):
    return page.locator("table.leaderboard td.name").all_text_contents()


def heading(page, name):
    return page.locator("table.leaderboard th", has_text=name)


def ranked(report):
    return sorted(report.shifts, key=report.shifts.get)


def of_shifts(page, report):
    return [name for name in names(page) if name in report.shifts]


@pytest.mark.parametrize("bypass_csp", [False, True])
def test_names_stay_text_and_nothing_is_fetched(visit, report, bypass_csp):
    page = visit(bypass_csp=bypass_csp)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("window.ran") is None
    assert page.seen.requests == [page.url]
    assert page.seen.complaints == []
    assert page.locator("script").count() == 1
    assert page.locator("img, i, [onload], [onerror], .warning").count() == 0
    assert page.locator("h1").inner_text() == "<i>'out'"
    assert of_shifts(page, report) == ranked(report)
    drawn = page.locator("figure[data-file$=standings] text").all_text_contents()
    assert {name for name in report.shifts if len(name) <= 32} <= set(drawn)


def test_the_verdict_is_on_the_first_screen(visit, report):
    verdict = visit().locator("#verdict dd").nth(1)
    assert verdict.inner_text().startswith(f"{ranked(report)[0]} wins")
    assert verdict.bounding_box()["y"] < 600


def test_sorting_is_by_value_with_missing_last_and_works_by_keyboard(visit, report):
    page = visit()
    heading(page, "algorithm").get_by_role("button").click()
    assert names(page).index("broken") < names(page).index("ninth")
    heading(page, "algorithm").get_by_role("button").focus()
    page.keyboard.press("Tab")
    for key, order, step in (("Enter", "ascending", 1), ("Space", "descending", -1)):
        page.keyboard.press(key)
        assert heading(page, "rmse_m").get_attribute("aria-sort") == order
        assert page.locator("[aria-sort]").count() == 1
        assert of_shifts(page, report) == ranked(report)[::step]
        assert names(page)[-1] == "broken"
    heading(page, "hota").get_by_role("button").click()
    assert names(page)[0] == ranked(report)[0]


def test_the_page_reads_without_javascript(visit, report):
    page = visit(java_script_enabled=False)
    assert of_shifts(page, report) == ranked(report)
    assert page.locator("button").count() == 0
    assert page.locator("figure svg").first.is_visible()
    page.get_by_text("Worst trials").first.click()
    assert page.locator(".command").first.is_visible()


def test_an_algorithm_has_one_colour_in_tables_and_legends(visit, report):
    page = visit()
    swatches = page.eval_on_selector_all(
        ".name .swatch",
        """all => all.map(swatch =>
            [swatch.parentNode.textContent, getComputedStyle(swatch).color, swatch.dataset.symbol]
        )""",
    )
    pens = {name: (colour, symbol) for name, colour, symbol in swatches}
    assert len({tuple(swatch) for swatch in swatches}) == len(set(pens.values())) == 12
    # In a legend, each text follows its handle.
    legends = page.evaluate(
        """[...document.querySelectorAll('[id^=legend] > [id^=text]')].flatMap(text => {
            const handle = text.previousElementSibling;
            if (!handle.id.startsWith('line2d')) return [];
            const line = handle.querySelector(':scope > path'), mark = handle.querySelector('use');
            const colour = line ? getComputedStyle(line).stroke : getComputedStyle(mark).fill;
            return [[text.textContent.trim(), colour]];
        })""",
    )
    known = [(name, colour) for name, colour in legends if name in pens]
    assert len(known) > 30
    assert known == [(name, pens[name][0]) for name, _ in known]


@pytest.mark.parametrize("width", [360, 1100])
def test_nothing_overflows_the_screen(visit, width):
    page = visit(width)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_no_text_is_cut_off_a_figure(visit):
    cut = visit().eval_on_selector_all(
        "figure text",
        """all => all.filter(text => {
            const own = text.getBoundingClientRect();
            const svg = text.closest('svg').getBoundingClientRect();
            return Math.max(svg.left - own.left, own.right - svg.right,
                            svg.top - own.top, own.bottom - svg.bottom) > 3;
        }).map(text => text.textContent)""",
    )
    assert cut == []


def test_print_fits_the_sheet_and_unfolds_the_evidence(visit):
    page = visit(680)  # A4 within its margins
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= 680
    assert page.locator("table.differences").first.evaluate("table => table.checkVisibility()")
    assert not page.get_by_role("link", name="CSV").count()


def test_downloads_hold_the_table_and_the_figure(visit, report):
    page = visit()

    def saved(control):
        with page.expect_download() as download:
            page.locator("#section-2 .files").get_by_text(control).first.click()
        assert download.value.suggested_filename.startswith("02-img-src-absent-png")
        return download.value.path().read_text(encoding="utf-8")

    listed = [row["algorithm"] for row in csv.DictReader(saved("CSV").splitlines())]
    assert listed == [f"'{name}" if name[0] == "=" else name for name in names(page)]
    assert r"100\% \& a\_b" in saved("LaTeX")
    assert "=SUM(A1:A9)" in "".join(ElementTree.fromstring(saved("SVG")).itertext())
