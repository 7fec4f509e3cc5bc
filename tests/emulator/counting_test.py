import numpy as np
import pytest

from iree_bench.check import manifest
from tests.support.emulated import ADD_1365, MATMUL, TARGETS, Emulated

ADD_WEIGHTS = """
func.func @f(%x: tensor<256xi32>) -> tensor<256xi32> {
  %w = arith.constant dense<WEIGHTS> : tensor<256xi32>
  %y = arith.addi %x, %w : tensor<256xi32>
  return %y : tensor<256xi32>
}""".replace("WEIGHTS", str(list(range(256))))
SQUARE_AT_LOAD = """
util.global private @squares : tensor<256xi32>
util.initializer {
  %w = arith.constant dense<WEIGHTS> : tensor<256xi32>
  %unfolded = util.optimization_barrier %w : tensor<256xi32>
  %squares = arith.muli %unfolded, %unfolded : tensor<256xi32>
  util.global.store %squares, @squares : tensor<256xi32>
  util.return
}
func.func @f(%x: tensor<256xi32>) -> tensor<256xi32> {
  %w = util.global.load @squares : tensor<256xi32>
  %y = arith.addi %x, %w : tensor<256xi32>
  return %y : tensor<256xi32>
}""".replace("WEIGHTS", str(list(range(256))))


@pytest.fixture(scope="module")
def matmul(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matmul")
    return {target: Emulated(folder, MATMUL, target) for target in TARGETS}


@pytest.mark.parametrize("target", TARGETS)
def test_three_runs_on_any_number_of_cores_agree(matmul, target):
    outcomes = []
    for workers in (1, 2, 5):
        runner = matmul[target].runner()
        runner.workers = workers
        outcomes.append(matmul[target].emulate(runner))
    first = outcomes[0]
    assert outcomes == [first] * 3
    assert first.check.verdict == "cross-checked"
    assert (
        first.metrics["kernel_instructions"].median == sum(first.dispatch_instructions.values()) > 0
    )
    assert "latency" not in first.metrics
    assert " version " in first.versions["emulator"]


def test_vectors_move_the_count(matmul):
    on, off = (
        matmul[each].counts()["kernel_instructions"] for each in ("riscv64", "riscv64_scalar")
    )
    assert off >= 64 * 32 * 128  # One instruction for each product, at least.
    assert on < off / 4


ADD_TO_MANY = ADD_1365.replace("<1x", "<65536x")


def test_a_workgroup_sees_no_register_that_another_left(tmp_path):
    """Kernels branch on undefined lanes, so a count would depend on what ran before."""
    model = Emulated(tmp_path, ADD_TO_MANY, "riscv64")
    module = bytearray(model.files.vmfb.read_bytes())
    for at in range(0, len(module) - 4, 2):
        if int.from_bytes(module[at : at + 4], "little") & 0xFFF0707F == 0x02006007:  # vle32.v
            module[at : at + 4] = 0x13.to_bytes(4, "little")  # nop
    model.files.vmfb.write_bytes(module)

    outputs = set()
    for workers in (1, 3):
        runner = model.runner()
        runner.workers = workers
        assert model.emulate(runner).check.verdict == "failed"
        outputs.add(manifest.output_file(runner.scratch, 0, 0).read_bytes())
    assert len(outputs) == 1


POWER_OF_3 = """
func.func @f(%n: tensor<1xi32>) -> tensor<1xi32> {
  %y = linalg.map ins(%n : tensor<1xi32>) outs(%n : tensor<1xi32>) (%times: i32, %_: i32) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %three = arith.constant 3 : i32
    %power = scf.for %i = %zero to %times step %one iter_args(%x = %one) -> i32 : i32 {
      %tripled = arith.muli %x, %three : i32
      scf.yield %tripled : i32
    }
    linalg.yield %power : i32
  }
  return %y : tensor<1xi32>
}"""


def test_a_workgroup_may_outgrow_32_bits(tmp_path):
    model = Emulated(tmp_path, POWER_OF_3, ("riscv32", "generic-rv32", "+m"), given=[[[1]]])

    def count(thousands):
        power = np.uint32([pow(3, thousands << 10, 1 << 32)]).view(np.int32)
        model.refer(given=[[[thousands << 10]]], expected=[[power]])
        return model.counts()["kernel_instructions"]

    first, second = count(1), count(2)
    many = int((1 << 32) // (second - first)) + 2
    assert count(many) == first + (many - 1) * (second - first) > 1 << 32


def test_what_runs_is_the_elf_in_the_module(tmp_path):
    model = Emulated(tmp_path, ADD_1365, "riscv64_scalar", given=[[[5]]])
    assert model.emulate().check.verdict == "cross-checked"

    model.replace_addition(lambda addi: addi + (2 << 20))
    runner = model.runner()
    outcome = model.emulate(runner)
    assert np.fromfile(manifest.output_file(runner.scratch, 0, 0), np.int32) == [5 + 1367]
    assert (outcome.check.verdict, outcome.metrics) == ("failed", {})


@pytest.mark.parametrize("target", ["riscv64", "arm64"])
def test_threads_share_the_same_instructions(matmul, target):
    total = matmul[target].counts()["kernel_instructions"]
    one, two, again = (matmul[target].counts(threads=threads) for threads in (1, 2, 2))
    assert two == again
    assert one["kernel_instructions"] == two["kernel_instructions"] == total
    assert total / 2 <= two["modelled_critical_path"] < one["modelled_critical_path"] == total


def test_initializers_are_counted_apart(tmp_path):
    at_load = Emulated(tmp_path, SQUARE_AT_LOAD, "riscv64_scalar", ["--iree-opt-const-eval=false"])
    at_compile = Emulated(tmp_path, ADD_WEIGHTS, "riscv64_scalar")
    late, early = at_load.counts(), at_compile.counts()
    assert early["init_instructions"] == 0
    assert late["init_instructions"] > 256
    assert late["kernel_instructions"] == early["kernel_instructions"]


def test_repeated_dispatches_count_once(tmp_path):
    flag = "--iree-hal-benchmark-dispatch-repeat-count=4"
    once, repeated = (Emulated(tmp_path, ADD_1365, "riscv64", flags) for flags in ([], [flag]))
    assert (
        repeated.counts(repeats="4")["kernel_instructions"] == once.counts()["kernel_instructions"]
    )


def test_peak_memory_is_what_the_host_measures(tmp_path):
    model = Emulated(tmp_path, ADD_WEIGHTS, "x86_64")
    input_and_output = 2 * 256 * 4
    assert model.counts()["peak_memory"] == model.benchmark().metrics["peak_memory"].median
    assert model.counts()["peak_memory"] >= input_and_output


def test_a_module_without_kernels(tmp_path):
    identity = "func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> { return %x : tensor<4xf32> }"
    assert Emulated(tmp_path, identity, "arm64").counts()["kernel_instructions"] == 0


def test_a_module_whose_only_kernel_is_folded_away(tmp_path):
    remainder = """
    func.func @f(%x: tensor<4x2xi64>, %y: tensor<2xi64>) -> tensor<4x2xi64> {
      %empty = tensor.empty() : tensor<4x2xi64>
      %zeros = linalg.generic {
          indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>,
                           affine_map<(i, j) -> (i, j)>],
          iterator_types = ["parallel", "parallel"]}
          ins(%x, %y : tensor<4x2xi64>, tensor<2xi64>) outs(%empty : tensor<4x2xi64>) {
      ^bb0(%a: i64, %b: i64, %out: i64):
        %one = arith.constant 1 : i64
        %sum = arith.addi %a, %b : i64
        %zero = arith.remui %sum, %one : i64
        linalg.yield %zero : i64
      } -> tensor<4x2xi64>
      return %zeros : tensor<4x2xi64>
    }"""
    assert Emulated(tmp_path, remainder, "arm64").counts()["kernel_instructions"] == 0


def test_kernels_that_the_emulator_cant_see_have_no_count(tmp_path):
    interpreted = [
        "--iree-execution-model=inline-static",
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=vmvx-inline",
    ]
    outcome = Emulated(tmp_path, ADD_1365, "arm64").compile(interpreted).emulate()
    assert outcome.check.verdict == "cross-checked"
    assert not {"kernel_instructions", "init_instructions"} & outcome.metrics.keys()
    assert "counts only kernels that are embedded" in outcome.note


TO_INTEGERS = """
func.func @f(%x: tensor<64xf32>) -> tensor<64xi32> {
  %y = arith.fptosi %x : tensor<64xf32> to tensor<64xi32>
  return %y : tensor<64xi32>
}"""


@pytest.mark.parametrize("target", ["riscv64", "riscv32"])
def test_a_conversion_that_crashes_qemu_7_runs_and_counts_as_any_other(tmp_path, target):
    model = Emulated(tmp_path, TO_INTEGERS, target, input_ranges=[(0, (-100, 100))])
    truncating = model.emulate()
    assert truncating.check.verdict == "cross-checked"

    # Those that round need no workaround, and give the same on whole numbers.
    data = bytearray(model.files.vmfb.read_bytes())
    for at in range(0, len(data) - 4, 2):
        if int.from_bytes(data[at : at + 4], "little") & 0xFC0FF07F == 0x48039057:
            data[at + 2] &= ~0b11
    assert data != model.files.vmfb.read_bytes()
    model.files.vmfb.write_bytes(data)
    rounding = model.refer(given=[[np.arange(64)]]).emulate()
    assert rounding.metrics["kernel_instructions"] == truncating.metrics["kernel_instructions"]
