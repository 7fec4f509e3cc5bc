"""The guests' counts and outputs are those of the untouched kernels, as QEMU steps through them."""

import random

import pytest

from iree_bench.check import manifest
from tests.support.emulated import TARGETS, Emulated

UKERNELS = ["--iree-opt-data-tiling=true", "--iree-llvmcpu-enable-ukernels=all"]
ZCMP = ("riscv32", "generic-rv32", "+m,+f,+zca,+zcb,+zcmp")
STEPS = {
    "f32": ["exponential", "tanh", "logistic", "sine", "floor", "abs", "round_nearest_even"],
    "i32": ["abs", "not", "popcnt", "count_leading_zeros", "sign"],
}
# The kernel calls fmodf for each element.
REMAINDER = """
func.func @f(%x: tensor<40xf32>, %y: tensor<40xf32>) -> tensor<40xf32> {
  %z = stablehlo.remainder %x, %y : tensor<40xf32>
  return %z : tensor<40xf32>
}"""
SWITCH = """
func.func @f(%x: tensor<40xf32>, %k: tensor<40xi32>) -> tensor<40xf32> {
  %y = linalg.map ins(%x, %k : tensor<40xf32>, tensor<40xi32>) outs(%x : tensor<40xf32>)
      (%a: f32, %n: i32, %_: f32) {
    %seven = arith.constant 7 : i32
    %low = arith.andi %n, %seven : i32
    %i = arith.index_cast %low : i32 to index
    %b = scf.index_switch %i -> f32
      CASES
      default { scf.yield %a : f32 }
    linalg.yield %b : f32
  }
  return %y : tensor<40xf32>
}""".replace(
    "CASES",
    "".join(
        f"case {number} {{ %r = {operation} : f32\n scf.yield %r : f32 }}\n"
        for number, operation in enumerate(
            [f"math.{name} %a" for name in ("floor", "ceil", "absf", "round", "tanh")]
            + ["arith.mulf %a, %a"]
        )
    ),
)


def seeded_model(seed):
    """A product of odd sizes, and a few steps after it."""
    chance = random.Random(seed)
    rows, depth, columns = (chance.randint(1, 24) for _ in range(3))
    given, made = chance.choice([("f32", "f32"), ("i8", "i32"), ("i16", "i32")])
    left, right = f"tensor<{rows}x{depth}x{given}>", f"tensor<{depth}x{columns}x{given}>"
    result = f"tensor<{rows}x{columns}x{made}>"
    steps = "".join(
        f"%y{index + 1} = stablehlo.{name} %y{index} : {result}\n"
        for index, name in enumerate(chance.sample(STEPS[made], 2))
    )
    return f"""func.func @f(%a: {left}, %b: {right}) -> {result} {{
      %y0 = stablehlo.dot %a, %b : ({left}, {right}) -> {result}
      {steps} return %y2 : {result}
    }}"""


def stepped(model):
    """QEMU's log has a line for each instruction that runs in the kernels' address range."""
    runner, log, steps = model.runner(), model.folder / "log", []
    stepping = "-singlestep" if runner.qemu.complaint("-one-insn-per-tb") else "-one-insn-per-tb"
    options = [stepping, "-d", "exec,nochain", "-dfilter", "0x10000000+0x10000000", "-D", str(log)]
    launch = runner.run

    def launch_and_count(*arguments, **kwargs):
        finished = launch(*arguments, **kwargs)
        steps.append(log.read_bytes().count(b"Trace "))
        return finished

    runner.run = launch_and_count
    with runner.untouched(options):
        assert not model.emulate(runner).failure
    whole_run, loading_alone = steps
    return whole_run - loading_alone, manifest.output_file(runner.scratch, 0, 0).read_bytes()


def assert_counted_as_stepped(model):
    runner = model.runner()
    count = model.counts(runner)["kernel_instructions"]
    assert count > 0
    assert (count, manifest.output_file(runner.scratch, 0, 0).read_bytes()) == stepped(model)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(3))
def test_a_seeded_model(tmp_path, target, seed):
    assert_counted_as_stepped(Emulated(tmp_path, seeded_model(f"{target}{seed}"), target))


@pytest.mark.parametrize("target", ["arm64", "riscv64", "x86_64"])
def test_microkernels(tmp_path, target):
    assert_counted_as_stepped(Emulated(tmp_path, seeded_model(1), target, UKERNELS))


@pytest.mark.parametrize("target", ["arm64", "riscv32", "riscv64", "x86_64"])
def test_a_switch(tmp_path, target):
    assert_counted_as_stepped(Emulated(tmp_path, SWITCH, target))


@pytest.mark.parametrize("target", ["arm64", "riscv32", "riscv64", "x86_64", ZCMP], ids=str)
def test_calls(tmp_path, target):
    model = Emulated(tmp_path, REMAINDER, target)
    if target == ZCMP and model.runner().qemu.complaint("-cpu", "rv32,zcmp=false"):
        pytest.skip("This QEMU has no Zcmp.")
    assert_counted_as_stepped(model)
