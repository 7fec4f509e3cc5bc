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

# No CPU since 2016 has XOP.
iree_platform(name = "old", triple = "x86_64-unknown-linux-gnu", cpu = "bdver1",
    device = P + "host", visibility = ["//fits:__pkg__"])
iree_module(name = "for_old", src = ":m", platform = ":old")
iree_benchmark(name = "other_cpu", module = ":for_old", budgets = {"latency": 1})

iree_module(name = "gpu", src = ":m", platform = P + "cuda")
iree_benchmark(name = "no_device", module = ":gpu")

iree_module(name = "mistyped", src = ":m", flags = ["--iree-opt-levl=O3"])
iree_benchmark(name = "uncompiled", module = ":mistyped")
iree_benchmark(name = "huge", module = ":mistyped", min_memory_gib = 1000000, run_config = "huge")
constraint_setting(name = "setting")
constraint_value(name = "absent", constraint_setting = ":setting",
    visibility = ["//fits:__pkg__"])
iree_module(name = "for_a_chip", src = ":m", target_compatible_with = [":absent"])
iree_benchmark(name = "incompatible", module = ":for_a_chip")
test_suite(name = "some", tests = [":passing", ":no_device", ":other_cpu", ":incompatible"])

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
    "other_cpu": ("skipped", ["xop, which this machine's CPU lacks"]),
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
    yield sorted({"passing", *rng.sample(list(KINDS), 5)})  # `bench ab` needs one that passes.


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
    named_code = int(statuses != {"ok"})  # `bench compare` can't know which targets were named.
    table = workspace.bench("run", *targets, "--output", file, status=named_code).stdout
    results = {each["target"]: each for each in json.loads(file.read_bytes())["results"]}
    assert {target: each["status"] for target, each in results.items()} == {
        f"//mix:{name}": KINDS[name][0] for name in names
    }
    for name in names:
        assert_lists_causes([name], results[f"//mix:{name}"].get("reason", ""))
    assert_lists_causes(names, table)

    assert_lists_causes(names, workspace.bench("compare", file, file, status=code).stdout)

    printed = workspace.bench("ab", *targets, *AB, "--output", tmp_path, status=named_code).stdout
    report = re.sub(r"\\u00(\w\w)", r"&#x\1;", (tmp_path / "report.html").read_text())
    for text in (printed, (tmp_path / "comparison.md").read_text(), html.unescape(report)):
        assert_lists_causes(names, text)


def test_a_skip_in_a_suite_fails_the_run_only_on_request(workspace):
    workspace.bench("run", "//mix:some")
    workspace.bench("run", "//mix:some", "--fail_on=skipped", status=1)
    said = workspace.bench("run", ":some", "other_cpu", folder="mix", status=1).stderr
    assert "asked for by name, and were skipped: //mix:other_cpu." in said


FITS = """
X86 = "x86_64-unknown-linux-gnu"
iree_device(name = "pinned", kind = "host", cores = [0])
iree_device(name = "board", kind = "ssh", architecture = "x86_64")
iree_device(name = "ruled_out", kind = "host", target_compatible_with = ["//mix:absent"])
iree_platform(name = "emulated", cpu_features = ["+xop"], cpu = "x86-64", triple = X86)
iree_platform(name = "on_board", device = ":board", cpu = "x86-64", triple = X86)
iree_platform(name = "turned_off", cpu_features = ["+xop", "-xop"], device = P + "host",
    cpu = "x86-64", triple = X86)
iree_model(name = "m", src = "abs.mlir")
[iree_module(name = x + "_module", src = ":m", platform = x)
    for x in ["emulated", "on_board", "turned_off"]]
iree_module(name = "old_module", src = ":m", platform = "//mix:old")
iree_cc_library(name = "old_library", src = ":m", platform = "//mix:old")
iree_cc_library(name = "board_library", src = ":m", platform = ":on_board")
[iree_benchmark(name = name, module = module, device = device) for name, module, device in [
    ("skipped_by_default", ":old_module", None),
    ("skipped_on_pinned", ":emulated_module", ":pinned"),
    ("skipped_by_constraint", ":turned_off_module", ":ruled_out"),
    ("on_emulator", ":old_module", P + "emulator"),
    ("library", ":old_library", None),
    ("library_without_board", ":board_library", None),
    ("host_in_place_of_board", ":on_board_module", P + "host"),
    ("without_the_feature", ":turned_off_module", None),
]]
"""


def test_bazel_itself_shows_the_skip(workspace):
    names = "passing", "crowded", "other_cpu"
    targets = [f"//mix:{name}" for name in names]
    tested = workspace.bazel("test", *targets, "--skip_incompatible_explicit_targets")
    assert {*re.findall(r"//mix:(\w+) +SKIPPED", tested.stdout)} == {*names[1:]}


def test_a_cpus_features_count_only_where_it_runs_the_module(workspace):
    workspace.package("fits", FITS)
    answer = """"" if "IncompatiblePlatformProvider" in providers(target) else target.label.name"""
    query = (
        "kind(iree_benchmark_test, //fits:all)",
        "--output=starlark",
        f"--starlark:expr={answer}",
    )
    assert {*workspace.bazel("cquery", *query).stdout.split()} == {
        "on_emulator",
        "library",
        "library_without_board",
        "host_in_place_of_board",
        "without_the_feature",
    }


def test_a_package_that_doesnt_load_is_listed(workspace):
    workspace.package("mix/broken", 'iree_modle(name = "m")')
    try:
        table = workspace.bench("run", "//mix:passing", "//mix/broken/...", status=1).stdout
    finally:
        (workspace.root / "mix/broken/BUILD.bazel").unlink()
    assert "Loading failed" in table
    assert "iree_modle" in table
