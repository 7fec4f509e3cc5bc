"""Presets in a suite and in the commands, and profiles."""

import json
import re

import pytest

from tests.support import tflite_models

BUILD = """
iree_model(name = "conv", src = "conv.tflite")
iree_benchmark_suite(name = "all", models = [":conv"], platforms = [P + "riscv64"], input_count = 1,
    variants = {"default": [], "speed": {"preset": "speed"}, "size": {"preset": "size"}})

iree_module(name = "native", src = ":conv")
iree_benchmark(name = "timed", module = ":native", flags = QUICK)

iree_module(name = "rv", src = ":conv", platform = P + "riscv64")
iree_benchmark(name = "budgeted", module = ":rv", input_count = 1, budgets = {"code_size": LIMIT})
"""


def write_package(workspace, limit=1):
    files = {"conv.tflite": tflite_models.convolution("float16")}
    workspace.package("presets", BUILD.replace("LIMIT", str(limit)), files)


@pytest.fixture
def results(workspace):
    write_package(workspace)
    return {each["variant"]: each for each in workspace.results("//presets:all").values()}


def value(result, metric):
    return result["metrics"][metric]["samples"][0]


def test_each_is_verified_and_better_at_its_job(results, workspace):
    default, speed, size = (results[name] for name in ("default", "speed", "size"))
    assert {each["check"]["verdict"] for each in results.values()} == {"verified"}
    assert value(speed, "kernel_instructions") < value(default, "kernel_instructions")
    assert value(size, "code_size") < value(default, "code_size")
    assert "preset" not in default
    assert "The flag --iree-llvmcpu-debug-symbols=false" in size["preset"]["applied"]

    script = workspace.bench("explain", "//presets:all_conv_riscv64_speed").stdout
    assert f"Preset speed. {speed['preset']['applied'][0]}" in script
    assert ".preset.mlirbc" in script


def test_a_profile_names_the_layers_and_changes_no_module(results, workspace, tmp_path):
    targets = "//presets:timed", "//presets:all_conv_riscv64_speed"
    printed = workspace.bench("run", "--profile", f"--output={tmp_path}/r.json", *targets).stdout
    found = {x["variant"]: x for x in json.loads((tmp_path / "r.json").read_text())["results"]}
    assert [found[name]["profile"]["unit"] for name in ("default", "speed")] == ["ns", "count"]
    assert found["speed"]["digests"] == results["speed"]["digests"]
    for result in found.values():
        costliest = result["profile"]["kernels"][0]
        assert re.search(rf"% +{costliest['layers'][0]} +{costliest['name']}", printed)


@pytest.mark.slow
def test_as_a_side_of_ab(workspace):
    write_package(workspace)
    arguments = "//presets:all_conv_riscv64_speed", "--base_preset=none"
    printed = workspace.bench("ab", *arguments, status=1).stdout  # So small a module grows.
    assert "preset: none -> speed" in printed
    assert re.search("kernel_instructions .* improved", printed)


@pytest.mark.slow
def test_a_search_keeps_to_the_budgets(results, workspace):
    write_package(workspace, limit=value(results["size"], "code_size"))
    printed = workspace.bench("tune", "//presets:budgeted", "--only=preset").stdout
    assert "breaks a budget: preset=speed" in printed
    assert "Best within the budgets: preset=size" in printed
    assert 'preset = "size",' in printed
