import time
import types

import pytest

from iree_bench.formats.mlir.model import MlirModel
from iree_bench.harness import checking
from tests.support.pipeline import HOST, Pipeline, script

# The product of x with itself is needed whole by the next, so it takes a transient buffer.
CUBE = """
func.func @f(%x: tensor<128x128xf32>) -> tensor<128x128xf32> {
  %a = stablehlo.dot %x, %x : (tensor<128x128xf32>, tensor<128x128xf32>) -> tensor<128x128xf32>
  %b = stablehlo.dot %a, %a : (tensor<128x128xf32>, tensor<128x128xf32>) -> tensor<128x128xf32>
  return %b : tensor<128x128xf32>
}"""
ACCUMULATION = """
func.func @f(%x: tensor<8xf32>) -> tensor<8xf32> {
  %i = arith.constant dense<[7, 6, 5, 4, 3, 2, 1, 0]> : tensor<8xi32>
  %y = math.exp %x : tensor<8xf32>
  %z = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
    ins(%x, %i : tensor<8xf32>, tensor<8xi32>) outs(%y : tensor<8xf32>) {
    ^bb0(%a: f32, %b: f32):
      %sum = arith.addf %a, %b : f32
      iree_linalg_ext.yield %sum : f32
  } -> tensor<8xf32>
  return %z : tensor<8xf32>
}"""
MATRIX_BYTES = 128 * 128 * 4


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return Pipeline(MlirModel, tmp_path_factory.mktemp("cube"), CUBE).compile()


@pytest.mark.parametrize("plan", [{}, {"driver": "local-task", "threads": 2}])
def test_metrics(model, plan):
    metrics = model.benchmark(**plan).metrics
    assert len(metrics["latency"].samples) == 10
    assert min(metrics["latency"].samples) > 0
    assert metrics["peak_memory"].median >= 3 * MATRIX_BYTES
    assert metrics["dispatch_count"].samples == [2]
    assert metrics["module_size"].samples == [model.files.vmfb.stat().st_size]
    assert 0 < metrics["code_size"].median < metrics["module_size"].median


def test_each_sample_is_a_process_on_the_checked_input(model, tmp_path):
    spy = script(
        tmp_path, f'echo "$*" >>{tmp_path}/calls; exec {model.files.benchmark_module} "$@"'
    )
    assert model.benchmark(tools={"benchmark_module": spy}).status == "ok"
    assert (tmp_path / "calls").read_text().count("reference/case0_input0.bin") == 10


def test_a_deadline_costs_samples_and_not_the_result(model):
    result = model.benchmark(deadline=time.monotonic())
    assert (result.status, len(result.metrics["latency"].samples)) == ("ok", 1)
    assert "peak_memory" in result.metrics
    assert "Only 1 of 10 samples fitted" in result.warnings[0]
    assert "samples" not in "".join(model.benchmark(deadline=time.monotonic() + 3600).warnings)


def test_a_killed_run_points_to_the_memory(model, tmp_path):
    result = model.benchmark(tools={"run_module": script(tmp_path, "kill -KILL $$")})
    assert "died of SIGKILL.\nLinux does that when the memory runs out" in result.reason


def test_repeated_dispatches_divide_the_time(tmp_path):
    model = Pipeline(MlirModel, tmp_path, CUBE)
    model.compile([*HOST, "--iree-hal-benchmark-dispatch-repeat-count=4"])
    spy = script(tmp_path, f'echo "$*" >{tmp_path}/call; exec {model.files.benchmark_module} "$@"')
    assert model.benchmark(dispatch_repeats="4", tools={"benchmark_module": spy}).status == "ok"
    assert "--batch_size=4" in (tmp_path / "call").read_text()


def test_a_repeated_kernel_that_adds_to_its_input_fails_the_check(tmp_path):
    model = Pipeline(MlirModel, tmp_path, ACCUMULATION)
    assert model.verdict() == "cross-checked"
    model.compile([*HOST, "--iree-hal-benchmark-dispatch-repeat-count=4"])
    assert model.benchmark(dispatch_repeats="4").check.verdict == "failed"


def test_budgets(model):
    assert model.benchmark(budgets={"dispatch_count": 2}).status == "ok"
    over = model.benchmark(budgets={"dispatch_count": 1, "latency": 1})
    assert over.status == "failed"
    assert "dispatch_count is 2 (count), over its budget of 1" in over.reason
    assert "latency is" in over.reason
    assert over.metrics["dispatch_count"].samples == [2]


def test_a_budget_that_nothing_measures_fails(model):
    assert "doesn't measure" in model.benchmark(budgets={"kernel_instructions": 1e9}).reason


def test_a_known_failure_must_fail(model):
    failing = model.benchmark(known_failure="too big", budgets={"module_size": 1})
    assert (failing.status, failing.is_unexpected_failure) == ("failed", False)
    passing = model.benchmark(known_failure="too big")
    assert passing.is_unexpected_failure
    assert "It passed" in passing.reason


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--task_worker_spin=1", "flag 'task_worker_spin' not recognized"),
        ("--benchmark_min_tim=1s", "Did you mean --benchmark_min_time?"),
        ("--benchmark_list_tests=true", "gave no time"),
    ],
)
def test_a_mistyped_flag_fails(model, flag, message):
    result = model.benchmark(flags=[flag])
    assert (result.status, result.metrics) == ("failed", {})
    assert message in result.reason


@pytest.mark.parametrize(
    ("tool", "behaviour", "message"),
    [
        ("run_module", "kill -SEGV $$", "died of SIGSEGV"),
        ("run_module", "exit 0", "gave no outputs. It printed: nothing"),
        ("benchmark_module", "kill -ILL $$", "died of SIGILL"),
        ("benchmark_module", "exit 0", "gave no time. It printed: nothing"),
        ("benchmark_module", """echo '{"benchmarks": [{"name": "BM_f/'""", "gave no time"),
    ],
)
def test_a_tool_that_dies_or_prints_nothing_fails(model, tmp_path, tool, behaviour, message):
    faulty = script(
        tmp_path, f'[ "$1" != --help ] || exec {model.files.benchmark_module} "$1"\n{behaviour}'
    )
    result = model.benchmark(tools={tool: faulty})
    assert (result.status, result.metrics) == ("failed", {})
    assert message in result.reason


def test_half_an_output_fails_the_check(model, tmp_path):
    truncating = script(tmp_path, 'for a; do case $a in --output=@*) echo >"${a#*@}";; esac; done')
    result = model.benchmark(tools={"run_module": truncating})
    assert f"it has 1 bytes, not {MATRIX_BYTES}" in result.reason


def test_a_gpus_memory_is_kept_apart_from_the_hosts():
    printed = (
        "  HOST_LOCAL:  100B peak / 100B allocated\nDEVICE_LOCAL:  2000B peak / 3000B allocated"
    )
    finished = types.SimpleNamespace(stderr=printed)
    on_gpu = checking.memory_metrics(finished, on_gpu=True)
    assert (on_gpu["peak_memory"].median, on_gpu["peak_host_memory"].median) == (2000, 100)
    assert [each.median for each in checking.memory_metrics(finished).values()] == [2100]
