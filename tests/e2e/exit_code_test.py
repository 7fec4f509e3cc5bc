"""Exit code 0 means that nothing failed and something ran. The rest is listed, with its cause."""

import html
import json
import random
import re

import pytest

BUILD = """
iree_model(name = "m", src = "abs.mlir")
iree_module(name = "host", src = ":m")
iree_benchmark(name = "passing", module = ":host", flags = QUICK, min_memory_gib = 1)
iree_benchmark(name = "compiled", module = ":host", compile_only = True)
iree_benchmark(name = "failing", module = ":host", flags = QUICK, budgets = {"module_size": 10})
iree_benchmark(name = "crowded", module = ":host", threads = 4096)
iree_benchmark(name = "unanalysable", module = ":host", budgets = {"latncy": 1})

iree_module(name = "gpu", src = ":m", platform = P + "cuda")
iree_benchmark(name = "no_device", module = ":gpu")

iree_module(name = "mistyped", src = ":m", flags = ["--iree-opt-levl=O3"])
iree_benchmark(name = "uncompiled", module = ":mistyped")
iree_benchmark(name = "huge", module = ":mistyped", min_memory_gib = 1000000)

iree_model(name = "page", src = "page.mlir")
iree_module(name = "page_module", src = ":page")
iree_benchmark(name = "unimported", module = ":page_module")
"""
# Each benchmark's status, and what its reason holds.
KINDS = {
    "passing": ("ok", []),
    "compiled": ("ok", []),
    "failing": ("failed", ["over its budget"]),
    "crowded": ("skipped", ["It needs 4096 cores"]),
    "huge": ("skipped", ["It needs 1000000 GiB of memory"]),
    "no_device": ("skipped", ["No cuda device is declared"]),
    "unanalysable": ("failed", ["Analysis failed", "latncy"]),
    "uncompiled": ("failed", ["The compile failed", "Did you mean"]),
    "unimported": ("failed", ["The import failed", "is a web page"]),
}
# Both sides are one build, and one round can't call it slower.
AB = "--time_identical", "--budget=0"


def mixes(seed):
    """Mixes of every status alone and with a pass, so that no failure hides behind another."""
    rng = random.Random(seed)
    by_status = {status: [] for status, _ in KINDS.values()}
    for name, (status, _) in KINDS.items():
        by_status[status].append(name)
    yield by_status["skipped"]
    yield ["passing", *by_status["skipped"]]
    for name in by_status["failed"]:
        others = [each for each in by_status["ok"] + by_status["skipped"] if rng.random() < 0.5]
        yield sorted({rng.choice(by_status["ok"]), name, *others})
    yield rng.sample(list(KINDS), 5)


def plain(text):
    return " ".join(text.replace("\\", "").split())


def assert_lists_causes(names, text):
    for name in names:
        for words in KINDS[name][1]:
            assert words in plain(text), name


@pytest.fixture(autouse=True)
def _package(workspace):
    workspace.package("mix", BUILD, {"page.mlir": "<html>Sign in</html>"})


@pytest.mark.parametrize("names", [*mixes(seed=0)], ids="+".join)
def test_run_compare_and_ab(workspace, tmp_path, names):
    targets = [f"//mix:{name}" for name in names]
    statuses = {KINDS[name][0] for name in names}
    code = int("failed" in statuses or "ok" not in statuses)

    file = tmp_path / "run.json"
    table = workspace.bench("run", *targets, "--output", file, status=code).stdout
    results = {each["target"]: each for each in json.loads(file.read_bytes())["results"]}
    assert {target: each["status"] for target, each in results.items()} == {
        f"//mix:{name}": KINDS[name][0] for name in names
    }
    for name in names:
        assert_lists_causes([name], results[f"//mix:{name}"].get("reason", ""))
    assert_lists_causes(names, table)

    assert_lists_causes(names, workspace.bench("compare", file, file, status=code).stdout)

    printed = workspace.bench("ab", *targets, *AB, "--output", tmp_path, status=code).stdout
    report = re.sub(r"\\u00(\w\w)", r"&#x\1;", (tmp_path / "report.html").read_text())
    for text in (printed, (tmp_path / "comparison.md").read_text(), html.unescape(report)):
        assert_lists_causes(names, text)


def test_a_skip_fails_the_run_on_request(workspace):
    workspace.bench("run", "//mix:passing", "--fail_on=skipped")
    workspace.bench("run", "//mix:passing", "//mix:no_device", "--fail_on=skipped", status=1)


def test_bazel_itself_shows_the_skip(workspace):
    tested = workspace.bazel(
        "test", "//mix:passing", "//mix:crowded", "--skip_incompatible_explicit_targets"
    )
    assert re.search(r"//mix:crowded +SKIPPED", tested.stdout)


def test_a_package_that_doesnt_load_is_listed(workspace):
    workspace.package("mix/broken", 'iree_modle(name = "m")')
    try:
        table = workspace.bench("run", "//mix:passing", "//mix/broken/...", status=1).stdout
    finally:
        (workspace.root / "mix/broken/BUILD.bazel").unlink()
    assert "Loading failed" in table
    assert "iree_modle" in table
