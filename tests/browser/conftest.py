"""A real Chromium, and a report that has a little of everything."""

import subprocess

import pytest
from playwright.sync_api import sync_playwright

from iree_bench.cli import history, report
from tests.support.results import (
    MARKUP,
    at_commit,
    call,
    result,
    saved,
    times,
    without_numbers,
)


def run(number):
    """A commit's results. From the fifth on, kws is slower."""
    late, stamp = number >= 5, at_commit(number)
    counts = {"main_dispatch_0_conv": 9000 + 1000 * late, MARKUP: 1000}
    total = {"kernel_instructions": sum(counts.values()), "module_size": 2048 + 64 * late}
    return [
        result(
            "kws",
            str(late),
            metrics={"latency": times(2.4e6 if late else 2e6, seed=number), "module_size": 1},
            **stamp,
        ),
        result("kws", str(late), "riscv32", total, dispatch_instructions=counts, **stamp),
        result(
            "bert",
            metrics={"latency": times(1e9), "module_size": 2},
            warnings=["The machine was busy."],
            **stamp,
        ),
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
    page.on("request", lambda request: events.append(request.url.partition("#")[0]))

    def write_and_open(*arguments):
        call(report, *arguments, "--output", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield write_and_open
    page.close()
    assert set(events) - {(tmp_path / "other.html").as_uri()} == {
        (tmp_path / "report.html").as_uri()
    }


@pytest.fixture
def page(open_report, tmp_path):
    files = [saved(tmp_path / f"{number}.json", *run(number)) for number in range(9)]
    call(history, "add", *files, "--store", tmp_path / "store")
    base = saved(tmp_path / "base.json", *run(0), result("gone", **at_commit(0)))
    return open_report(files[-1], "--base", base, "--history", tmp_path / "store")
