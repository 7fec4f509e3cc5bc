"""The report, in a real Chromium."""

import shlex
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from iree_bench.cli import history, report
from tests.support.results import (
    MARKUP,
    at_commit,
    call,
    peer,
    result,
    saved,
    times,
    without_numbers,
)


def run(number):
    """A commit's results. From the fifth on, kws is slower."""
    late, stamp = number >= 5, at_commit(number)
    counts = {"main_dispatch_0_conv": 9000 + 1000 * late, MARKUP: 1000}
    total = {"kernel_instructions": sum(counts.values()), "module_size": 2048}
    return [
        result(
            "kws",
            str(late),
            metrics={"latency": times(2.4e6 if late else 2e6, seed=number), "module_size": 1},
            **stamp,
        ),
        result("kws", str(late), "riscv32", total, dispatch_instructions=counts, **stamp),
        result("bert", metrics={"latency": times(1e9), "module_size": 2}, **stamp),
        result(
            MARKUP,
            platform=MARKUP,
            metrics={"latency": times(5e3)},
            labels={MARKUP: MARKUP},
            **stamp,
        ),
        without_numbers("skipped", "gpt", platform="cuda", reason="No GPU.", **stamp),
        without_numbers("failed", "t5", reason=MARKUP, target=f"//:{MARKUP}", **stamp),
    ]


@pytest.fixture(scope="module")
def browser():
    chromium = subprocess.check_output(["tests/browser/install_chromium"], text=True).strip()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Also checks that the page had no error, and asked for nothing."""
    page, events = browser.new_page(viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", lambda dialog: (events.append(dialog), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and events.append(message))
    page.on("request", lambda request: events.append(request.url))

    def write_and_open(*arguments):
        call(report, *arguments, "--output", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield write_and_open
    page.close()
    assert set(events) == {(tmp_path / "report.html").as_uri()}


@pytest.fixture
def page(open_report, tmp_path):
    files = [saved(tmp_path / f"{number}.json", *run(number)) for number in range(9)]
    call(history, "add", *files, "--store", tmp_path / "store")
    base = saved(tmp_path / "base.json", *run(0), result("gone", **at_commit(0)))
    return open_report(files[-1], "--base", base, "--history", tmp_path / "store")


def models(page):
    return page.locator("#matrix tbody th").all_text_contents()


def test_the_matrix_has_each_check_and_number(page):
    assert page.locator("#matrix thead th").all_text_contents() == [
        "Model",
        MARKUP,
        "cuda",
        "riscv32",
        "x86_64",
    ]
    cells = page.locator("#matrix tbody", has_text="kws").locator("td")
    expect(cells).to_contain_text(["", "", "verified11,000 instr.", "verified2.4"])
    page.select_option("#metric", "module_size")
    expect(cells.nth(2)).to_have_text("verified2.00 KiB")


def test_the_ratio_to_a_peer(open_report, tmp_path):
    beside = result(metrics={"latency": [3e6]}, peer=peer([2e6]))
    page = open_report(saved(tmp_path / "results.json", beside))
    expect(page.locator("#matrix .entry")).to_contain_text("3.00 ms, 1.50x peer")
    expect(page.locator("#details")).to_contain_text("LiteRT takes 2.00 ms, and IREE 1.50x as long")


def test_sorting_is_by_value_and_gaps_come_last(page):
    heading = page.locator("#matrix thead").get_by_text("x86_64")
    heading.click()
    assert models(page)[:2] == ["kws", "bert"]
    heading.click()
    assert models(page)[:2] == ["bert", "kws"]
    page.locator("#comparison thead").get_by_text("Change").click()
    expect(page.locator("#comparison .link").first).to_have_text("kws/riscv32")


def test_filtering_by_text_and_by_verdict(page):
    page.fill("#search", "RISCV kws")
    expect(page.locator("#comparison .link")).to_have_text(["kws/riscv32"])
    page.fill("#search", "")
    page.get_by_role("button", name="1 skipped").click()
    assert models(page) == ["gpt"]
    page.get_by_role("button", name="2 regressed").click()
    assert models(page) == ["gpt", "kws"]


def test_a_regression_is_drawn_past_its_threshold(page):
    row = page.locator("#comparison tbody", has_text="kws/x86_64")
    expect(row).to_contain_text("% to +")
    band, interval = (row.locator(part).bounding_box() for part in (".band", ".range"))
    assert interval["x"] > band["x"] + band["width"]


def test_details_have_samples_dispatches_and_trends(page):
    page.locator("#comparison").get_by_text("kws/x86_64").click()
    expect(page.locator("#samples .point")).to_have_count(20)
    expect(page.locator("#trend .trace").first.locator(".point")).to_have_count(9)
    expect(page.locator("#trend .trace").last.locator(".point")).to_have_count(1)
    expect(page.locator("#steps tbody", has_text="latency")).to_contain_text("000500050005")

    page.locator("#matrix .entry", has_text="instr.").click()
    expect(page.locator(".dispatches tr")).to_have_text(
        ["main_dispatch_0_conv10,00090.9%", f"{MARKUP}1,0009.1%"]
    )
    expect(page.locator(".moved tr")).to_have_text(["main_dispatch_0_conv+1,000"])
    page.locator("#comparison").get_by_text("gone/x86_64").click()
    expect(page.locator("#details")).to_contain_text("Only the base has this benchmark.")


def test_failures_have_their_reason_and_command(page):
    expect(page.locator("#problems p")).to_have_text([MARKUP, "No GPU."])
    command = shlex.split(page.locator("#problems pre").first.text_content())
    assert command[-2:] == ["run", f"//:{MARKUP}"]


def test_names_stay_text(page):
    page.locator("#comparison .link", has_text="onerror").click()
    expect(page.locator("#details h2")).to_contain_text(MARKUP)
    assert MARKUP in models(page)
    expect(page.locator("img")).to_have_count(0)


def test_a_long_report_is_drawn_in_parts(open_report, tmp_path):
    page = open_report(saved(tmp_path / "many.json", *(result(f"m{n}") for n in range(150))))
    assert len(models(page)) == 100
    page.get_by_role("button", name="Show more (50 left)").click()
    assert models(page)[-1] == "m149"
    expect(page.locator("#comparison")).to_be_hidden()


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 400, "height": 800})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
