"""The URL, the keyboard and the window's width."""

import pytest
from playwright.sync_api import expect

from tests.support.results import result, saved


def change_everything(page):
    page.fill("#search", "kws")
    page.select_option("#metric", "module_size")
    page.get_by_role("button", name="2 regressed").click()
    page.locator("#comparison thead").get_by_text("Change").click()
    page.locator("#matrix thead").get_by_text("riscv32").click()
    page.locator("#comparison").get_by_text("kws/riscv32").click()


def assert_everything_changed(page):
    expect(page.locator("#search")).to_have_value("kws")
    expect(page.locator("#metric")).to_have_value("module_size")
    expect(page.get_by_role("button", pressed=True)).to_have_text("2 regressed")
    expect(page.locator("[aria-sort]")).to_have_text(["Change", "riscv32"])
    expect(page.locator("#comparison .link")).to_have_text(["kws/x86_64", "kws/riscv32"])
    expect(page.locator("#matrix .entry").first).to_contain_text("KiB")
    expect(page.locator("#details h2")).to_contain_text("kws/riscv32")


def test_the_url_has_all_that_was_chosen(page):
    change_everything(page)
    other = page.context.browser.new_page()
    other.goto(page.url)
    assert_everything_changed(other)
    other.close()


def test_a_comments_link_opens_the_benchmark_at_its_metric(page):
    page.goto(f"{page.url}#id=kws/riscv32&metric=module_size")
    expect(page.locator("#details h2")).to_contain_text("kws/riscv32")
    expect(page.get_by_label("Series")).to_have_value("module_size, any")


def test_a_link_that_fits_nothing_says_so(page):
    page.goto(f"{page.url}#id=%3Cimg%20src=x%3E&metric=constructor&sort=sideways&sort_models=asc:%")
    expect(page.locator("#details")).to_contain_text("<img src=x>")
    expect(page.locator("#details")).to_contain_text("no such benchmark")
    expect(page.locator("#matrix .entry")).to_have_count(6)


def test_the_controls_match_the_page_after_back(page, tmp_path):
    change_everything(page)
    (tmp_path / "other.html").write_text("Elsewhere.")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    assert_everything_changed(page)
    for _ in range(6):
        page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect(page.locator("#metric")).to_have_value("")
    expect(page.locator('[aria-sort], [aria-pressed="true"]')).to_have_count(0)
    expect(page.locator("#matrix .entry")).to_have_count(6)


@pytest.mark.parametrize("width", [400, 800, 1150, 1200, 1920])
def test_the_verdicts_and_the_details_are_on_screen(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    expect(page.locator("#comparison th.verdict")).to_be_in_viewport(ratio=1)
    if width >= 800:
        assert page.locator("#comparison .body").evaluate("x => x.scrollWidth <= x.clientWidth")
    (row := page.locator("#matrix .entry", has_text="instr.")).click()
    expect(page.locator("#details h2")).to_be_in_viewport(ratio=1)
    row.click(trial=True)  # It fails if the details cover the row.


def test_the_matrix_keeps_its_headings_as_it_scrolls(open_report, tmp_path):
    results = [result(f"m{m}", platform=f"p{p}") for m in range(60) for p in range(20)]
    page = open_report(saved(tmp_path / "results.json", *results))
    page.locator("#matrix .entry").last.scroll_into_view_if_needed()
    expect(page.locator("#matrix .entry").first).not_to_be_in_viewport()
    for heading in "p19", "m59":
        expect(page.locator("#matrix th", has_text=heading)).to_be_in_viewport()


@pytest.mark.parametrize("width", [800, 1400])
def test_the_focus_stays_with_the_keyboards_user(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    heading = page.locator("#comparison thead").get_by_text("Change")
    for control in heading, (row := page.locator("#comparison").get_by_text("kws/riscv32")):
        control.press("Enter")
        expect(control).to_be_focused()
    expect(page.locator("#details h2")).to_contain_text("kws/riscv32")
    page.keyboard.press("Enter")
    expect(page.locator("#details")).to_be_focused()
    page.keyboard.press("Escape")
    expect(row).to_be_focused()
    expect(page.locator("#details")).to_be_visible(visible=width > 1150)
