"""What the report shows."""

import re
import shlex

import pytest
from playwright.sync_api import expect

from iree_bench.results.schema import Kernel, Profile
from tests.support.results import MARKUP, peer, result, saved, times, without_numbers
from tests.support.workspace import Workspace, scratch_folder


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
    expect(cells.nth(2)).to_have_text("verified2.06 KiB")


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
    expect(page.locator(".moved tr")).to_have_text(["main_dispatch_0_conv+1,000 (+11.1%)"])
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


def test_sorting_by_change_puts_the_worst_first(open_report, tmp_path):
    def sized(model, size, compile_time=1):
        metrics = {"module_size": size, "compile_time": compile_time}
        return result(model, str(size), metrics=metrics)

    sizes = {"better": 10, "worse": 110, "worst": 150}
    new = [*(sized(*each) for each in sizes.items()), sized("noisy", 100.5, compile_time=9)]
    base = saved(tmp_path / "base.json", *(sized(x, 100) for x in [*sizes, "noisy", "broken"]))
    page = open_report(
        saved(tmp_path / "new.json", *new, without_numbers("failed", "broken")), "--base", base
    )
    page.locator("#comparison thead").get_by_text("Change").click()
    order = ["broken", "worst", "worse", "noisy", "better"]
    expect(page.locator("#comparison .link")).to_contain_text(order)


def test_a_step_opens_its_own_chart_and_has_its_command(page):
    page.locator("#steps tbody", has_text="module_size").locator("a").click()
    expect(page.get_by_label("Series")).to_have_value(re.compile("^module_size"))
    expect(page.locator("#trend")).to_contain_text("KiB")
    expect(page.locator("#trend")).to_be_in_viewport()
    good, bad = "0004" * 10, "0005" * 10
    expect(page.locator("#details .step code")).to_have_text(f"{good}..{bad}")
    expect(page.locator("#details .step pre")).to_contain_text(
        f"bisect //:kws --metric=module_size --good={good} --bad={bad}"
    )


def test_the_details_have_the_verdict(page):
    page.locator("#matrix .entry", has_text="instr.").click()
    expect(page.locator("#verdict h3")).to_contain_text("regressed")
    expect(page.locator("#verdict tr").first).to_have_text(
        "kernel_instructions10,000 → 11,000+10.0%regressed"
    )


def test_warnings_are_seen_without_a_click(page):
    for part in "#comparison", "#warnings":
        expect(page.locator(part).get_by_text("The machine was busy.")).to_be_visible()
    expect(page.locator("#matrix tbody", has_text="bert")).to_contain_text("⚠")
    page.get_by_role("button", name="1 with warnings").click()
    assert models(page) == ["bert"]


def test_hashes_are_whole_and_can_be_copied_like_commands(page):
    page.context.grant_permissions(["clipboard-read"])

    def copied(part):
        part.get_by_role("button", name="Copy").click()
        expect(part.get_by_role("button")).to_have_text("Copied")
        return page.evaluate("navigator.clipboard.readText()")

    assert copied(page.locator("#subject p", has_text="New:")) == "0008" * 10
    assert shlex.split(copied(page.locator("#problems .copyable").first))[-1] == f"//:{MARKUP}"
    page.locator("#comparison").get_by_text("kws/x86_64").click()
    assert copied(page.locator("#details tr", has_text="source SHA-256")) == "weights"


def variant(name, latency, size, platform="x86_64"):
    metrics = {"latency": times(latency), "module_size": size}
    return result(id=f"{name}/{platform}", platform=platform, variant=name, metrics=metrics)


def test_the_best_of_a_row_is_marked_and_a_count_only_within_its_platform(open_report, tmp_path):
    counts = [
        result(id=str(n), platform=platform, metrics={"kernel_instructions": n})
        for n, platform in [(16, "m4"), (32, "rv"), (64, "rv")]
    ]
    timed = [variant("default", 2e6, 9), variant("speed", 1e6, 20), variant("size", 3e6, 5, "arm")]
    page = open_report(saved(tmp_path / "results.json", *counts, *timed, result("alone")))
    expect(page.locator(".entry.best")).to_contain_text(["32 instr.", "speed"])
    expect(page.locator(".entry.best")).to_have_count(2)
    page.select_option("#metric", "module_size")
    expect(page.locator(".entry.best")).to_have_text(["verified5 B"])


def test_speed_against_size_has_the_variants_of_one_platform(open_report, tmp_path):
    variants = [variant("default", 2e6, 9), variant(MARKUP, 1e6, 20), variant("x", 3e6, 5, "z")]
    page = open_report(saved(tmp_path / "results.json", *variants))
    expect(page.locator("#variants .textpoint")).to_have_text([MARKUP, "default"])
    fast, small = (each.bounding_box() for each in page.locator("#variants .point").all())
    assert fast["x"] > small["x"]
    assert fast["y"] > small["y"]
    page.mouse.click(small["x"] + small["width"] / 2, small["y"] + small["height"] / 2)
    expect(page.locator("#details h2")).to_contain_text("default/x86_64")


def test_latency_is_plotted_against_the_size_of_the_input(open_report, tmp_path):
    def sized(name, size, latency):
        fields = {"shape": [f"1x{size}xi64"], "size": size, "run_config": f"sync-{size}"}
        metrics = {"latency": times(latency * size)}
        (made := result(id=f"{name}/{size}", variant=name, metrics=metrics, **fields)).add_rates()
        return made

    runs = [sized(*x) for size in (512, 16, 128) for x in [("a", size, 2e4), (MARKUP, size, 1e4)]]
    page = open_report(saved(tmp_path / "results.json", *runs))
    expect(page.locator("#sizes .legendtext")).to_have_text([f"{MARKUP} sync", "a sync"])
    expect(page.locator(".entry.best")).to_have_count(3)
    points = page.locator("#sizes .scatterlayer .trace").last.locator(".point")
    small, _, large = (each.bounding_box() for each in points.all())
    assert small["x"] < large["x"]
    assert small["y"] > large["y"]
    page.mouse.click(small["x"] + small["width"] / 2, small["y"] + small["height"] / 2)
    expect(page.locator("#details h2")).to_contain_text("a/16")


def test_every_layer_is_in_the_table(open_report, tmp_path):
    kernels = [Kernel(f"kernel{n}", [f"layer{n}"], 1000 * n) for n in range(1, 20)]
    kernels.append(Kernel("shared", ["first", MARKUP], 810_000))
    page = open_report(saved(tmp_path / "results.json", result(profile=Profile("ns", kernels))))
    rows = page.locator(".dispatches tr")
    expect(rows.nth(1)).to_have_text("layer19kernel1919.0 us1.9%")
    page.get_by_text("first, and others").click()
    expect(rows.first.get_by_text(MARKUP)).to_be_visible()
    page.locator("#details").get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(20)


BUILD = """
[(
    iree_model(name = name, src = "abs.mlir"),
    iree_module(name = name + "_module", src = name, flags = flags, variant = "v"),
    iree_benchmark(name = name + "_test", module = name + "_module", compile_only = True),
) for name, flags in {"always": ["--no-such-flag"], "lately": LATELY}.items()]
"""


@pytest.fixture
def workspace():
    with scratch_folder() as folder:
        yield (made := Workspace(folder / "workspace"))
        made.bazel("shutdown")


@pytest.mark.slow
def test_a_real_compile_failure_has_its_cause_and_its_age(open_report, workspace, tmp_path):
    for side, flags in {"base": [], "new": ["--iree-llvmcpu-target-triple=nonsense"]}.items():
        workspace.package("p", BUILD.replace("LATELY", repr(flags)))
        workspace.bench("run", "//p:all", "--output", tmp_path / f"{side}.json", status=1)
    page = open_report(tmp_path / "new.json", "--base", tmp_path / "base.json")
    for part in "#comparison", "#problems":
        lately, always = page.locator(f"{part} tbody").all()
        expect(lately).to_contain_text(
            re.compile("new failure.*The compile failed.*nonsense", re.S)
        )
        expect(always).to_contain_text(re.compile("old failure.*Unknown command line arg", re.S))
    expect(page.locator("#details")).to_contain_text(
        re.compile("iree-compile exited with 1.*This failure is new", re.S)
    )
