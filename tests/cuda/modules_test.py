"""Modules that IREE compiled for CUDA, as they are and with faults planted in their PTX."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from iree_bench.base.errors import UserError
from iree_bench.contracts.running import GpuEmulator
from iree_bench.contracts.workload import AtShape
from iree_bench.cuda import ptxas
from iree_bench.devices import gpus
from iree_bench.emulator import gpu_emulation
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.runtime import gpu_code
from iree_bench.stages.pipeline import Recipe
from tests.cuda.gpu import DRIVER, PTXAS
from tests.support.pipeline import COMPILER, Pipeline

CUDA = ["--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"]
EMULATOR = GpuEmulator(DRIVER, Path("tools/iree_bench/stages/translate"))
NO_SPREADING = "--iree-codegen-llvmgpu-use-reduction-vector-distribution=false"


def product(m, k, n, of="f32", to="f32", weights=None):
    a, b, c = f"tensor<{m}x{k}x{of}>", f"tensor<{k}x{n}x{of}>", f"tensor<{m}x{n}x{to}>"
    constant = (
        f'%b = arith.constant dense<"0x{weights.tobytes().hex()}"> : {b}'
        if weights is not None
        else ""
    )
    return f"""func.func @main(%a: {a}{"" if constant else f", %b: {b}"}) -> {c} {{
  {constant}
  %zero = arith.constant dense<{"0" if to[0] == "i" else "0.0"}> : {c}
  %c = linalg.matmul ins(%a, %b : {a}, {b}) outs(%zero : {c}) -> {c}
  return %c : {c} }}"""


# Its warps add up their own parts of a row, and then meet in shared memory.
SUMS = """func.func @main(%x: tensor<4x512xf32>) -> tensor<4xf32> {
  %zero = arith.constant dense<0.0> : tensor<4xf32>
  %sums = linalg.reduce { arith.addf }
    ins(%x : tensor<4x512xf32>) outs(%zero : tensor<4xf32>) dimensions = [1]
  return %sums : tensor<4xf32> }"""

# As in ResNet's shortcuts.
STRIDED = """func.func @main(%x: tensor<1x8x8x256xf32>, %w: tensor<1x1x256x64xf32>)
    -> tensor<1x4x4x64xf32> {
  %zero = arith.constant dense<0.0> : tensor<1x4x4x64xf32>
  %a = math.absf %x : tensor<1x8x8x256xf32>
  %y = linalg.conv_2d_nhwc_hwcf
    {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
    ins(%a, %w : tensor<1x8x8x256xf32>, tensor<1x1x256x64xf32>)
    outs(%zero : tensor<1x4x4x64xf32>) -> tensor<1x4x4x64xf32>
  return %y : tensor<1x4x4x64xf32> }"""


def built(folder, mlir, flags=(), **declaration):
    return Pipeline(MlirModel, folder, mlir, "model.mlir", **declaration).compile([*CUDA, *flags])


def emulated(model, vmfb=None, **settings):
    if not model.files.reference.exists():
        model.refer()
    run = replace(model.run(driver="cuda", **settings), place=EMULATOR)
    run = run.with_vmfb(vmfb) if vmfb else run
    return gpu_emulation.emulate(run, Path(tempfile.mkdtemp(dir=model.folder)))


def ptx_of(model):
    (image,) = gpu_code.cuda_images(model.files.vmfb)
    return image.ptx


def planted(model, folder, pattern, replacement):
    """A copy of the module, with the first match in its PTX replaced."""
    text = ptx_of(model)
    changed, count = re.subn(pattern, replacement, re.sub(r"//.*| *\t", " ", text), count=1)
    assert count
    assert len(changed) <= len(text)
    module = model.files.vmfb.read_bytes().replace(text.encode(), changed.ljust(len(text)).encode())
    (path := folder / "planted.vmfb").write_bytes(module)
    return path


@pytest.fixture(scope="module")
def sums(tmp_path_factory):
    return built(tmp_path_factory.mktemp("sums"), SUMS)


def test_counts_are_exact_and_repeat(sums):
    first, second = emulated(sums), emulated(sums)
    assert first.check.verdict == "cross-checked"
    assert first.metrics == second.metrics
    (kernel,) = first.dispatch_instructions
    assert first.metrics["kernel_instructions"].median == first.dispatch_instructions[kernel] > 2048
    assert first.kernel_metrics == {"gpu_memory_traffic": {kernel: 4 * (4 * 512 + 4)}}
    assert not first.approximate_instructions


def test_repeated_dispatches_count_once(tmp_path, sums):
    model = built(tmp_path, SUMS, ["--iree-hal-benchmark-dispatch-repeat-count=3"])
    repeated = emulated(model, dispatch_repeats="3").dispatch_instructions
    assert repeated == emulated(sums).dispatch_instructions


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"(st\.global\S+ +\[%\w+)", r"\1+16", "reaches outside its buffer"),
        (r"(ld\.global.*\[%\w+)", r"\1+4", "makes a misaligned access of 16 bytes"),
        (r"@(%p\d+) bra", r"@\1 ret; @\1 bra", "has a barrier that thread 1 of a block never"),
        (r"\.maxntid \d+", ".maxntid 32", "is launched with 128 threads in a block"),
        (r"\.reg", ".shared .b8 big[170000]; .reg", "needs 170\\d+ bytes of shared memory"),
        (r"bar\.sync +0;(?![\s\S]*bar\.sync)", "", "gives a result that depends on"),
        (r"st\.shared.*", "", "gives a result that depends on .* uninitialised shared memory"),
        (r"(st\.global\S+ +\[%\w+)\]", r"mov.b64 %rd0, 0; \1]", None),
    ],
)
def test_a_planted_fault_fails_with_its_kernel(tmp_path, sums, pattern, replacement, cause):
    vmfb = planted(sums, tmp_path, pattern, replacement)
    if not cause:  # Planting alone does no harm.
        assert not emulated(sums, vmfb).failure
        return
    with pytest.raises(UserError, match=f"^main_dispatch_0_reduction_4x512_f32 {cause}"):
        emulated(sums, vmfb)


def test_blocks_that_race_fail(tmp_path, sums):
    everywhere = r"ld.param.b64 %rd0, [main_dispatch_0_reduction_4x512_f32_param_1]; \1[%rd0]"
    with pytest.raises(UserError, match="depends on the order of its threads"):
        emulated(sums, planted(sums, tmp_path, r"(st\.global\S+ +)\[%\w+\]", everywhere))


@pytest.mark.parametrize("guard", ["", "setp.eq.b32 %p0, %laneid, 0; @%p0"], ids=["lanes", "warps"])
def test_a_lost_update_fails(tmp_path, sums, guard):
    """Every order of whole threads gives the same count."""
    count = f"""ld.param.b64 %rd0, [main_dispatch_0_reduction_4x512_f32_param_1];
    ld.global.b32 %r0, [%rd0]; sub.s32 %r0, %r0, 1; {guard} st.global.b32 [%rd0], %r0; ret;"""
    with pytest.raises(UserError, match="depends on the order of its threads"):
        emulated(sums, planted(sums, tmp_path, r"ld\.param[\s\S]*ret;", count))


def test_a_wrong_number_fails_the_check(tmp_path, sums):
    assert (
        "differs"
        in emulated(sums, planted(sums, tmp_path, r"add\.rn(?![\s\S]*add\.rn)", "sub.rn")).failure
    )


def test_an_unknown_instruction_is_named(tmp_path, sums):
    with pytest.raises(UserError, match="the instruction add.rn.f33. main_dispatch_0_"):
        emulated(sums, planted(sums, tmp_path, r"add\.rn\.f32", "add.rn.f33"))


@pytest.mark.parametrize(("of", "to"), [("f16", "f32"), ("f16", "f16"), ("bf16", "f32")])
def test_tensor_cores(tmp_path, of, to):
    outcome = emulated(built(tmp_path, product(64, 64, 64, of, to)))
    assert not outcome.failure
    assert outcome.approximate_instructions == [
        f"mma.sync.aligned.m16n8k16.row.col.{to}.{of}.{of}.{to}"
    ]


def test_parameters_and_a_data_set(tmp_path):
    random = np.random.default_rng(0)
    weights, samples = (random.normal(size=x).astype("f4") for x in [(64, 10), (20, 64)])
    model = Pipeline(MlirModel, tmp_path, product(1, 64, 10, weights=weights), "model.mlir")
    model.compile(CUDA, model.externalized())
    labels = (samples @ weights).argmax(1)
    labels[:5] = (labels[:5] + 1) % 10
    settings = model.with_dataset(samples, labels)
    run = model.refer().run(driver="cuda", **settings)
    run = replace(run.with_module(parameters=[model.folder / "model.irpa"]), place=EMULATOR)
    assert gpu_emulation.emulate(run, tmp_path).metrics["accuracy"].median == 0.75


def test_dynamic_shapes(tmp_path):
    mlir = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = math.sin %x : tensor<?xf32>
      return %y : tensor<?xf32> }"""
    model = built(tmp_path, mlir, inputs=["?xf32"])
    for size in 7, 1000:
        model.files.reference = model.folder / f"reference{size}"
        outcome = emulated(model, **model.with_workload(AtShape(size)))
        assert not outcome.failure
        assert outcome.metrics["gpu_memory_traffic"].median == 8 * size


def test_graphs_are_refused(sums):
    with pytest.raises(UserError, match="such as for a graph"):
        emulated(sums, flags=["--cuda_use_streams=false"])


def test_a_miscompiled_reduction_is_repaired(tmp_path):
    model = built(tmp_path, STRIDED)
    assert NO_SPREADING in model.files.report.read_text()
    assert not emulated(model).failure
    # Once this passes, IREE needs no such repair.
    model.build_with(Recipe(COMPILER, CUDA, repairs=False))
    with pytest.raises(UserError, match="depends on an undefined value"):
        emulated(model)


def test_a_sound_module_gets_no_repair(sums):
    assert '"repairs": []' in sums.files.report.read_text()


def test_the_figures_of_ptxas(tmp_path, sums):
    report = ptxas.report(PTXAS, sums.files.vmfb)
    figures = {name: metric.median for name, metric in report.metrics.items()}
    assert 8 <= figures["gpu_registers"] <= 64
    assert (figures["gpu_spills"], figures["gpu_shared_memory"]) == (0, 24)
    assert [*report.kernel_metrics["gpu_registers"].values()] == [figures["gpu_registers"]]
    refused = ptxas.report(PTXAS, planted(sums, tmp_path, r"ld\.global", "ld.globe"))
    assert "No GPU would load it" in refused.failure
    newer = ptxas.report(PTXAS, planted(sums, tmp_path, r"\.version \S+", ".version 9.9"))
    assert (newer.failure, newer.metrics) == (None, {})
    assert "no figures" in newer.note


def test_spills_are_counted(tmp_path):
    model = built(tmp_path, product(128, 256, 256, "f16"))
    squeezed = planted(model, tmp_path, r"\.maxntid.*", ".maxnreg 32")
    assert ptxas.report(PTXAS, squeezed).metrics["gpu_spills"].median > 0


def test_the_limit_on_shared_memory_holds(tmp_path):
    def needed(*flags):
        model = built(tmp_path, product(128, 384, 1536, "f16"), flags)
        return ptxas.report(PTXAS, model.files.vmfb).metrics["gpu_shared_memory"].median

    assert needed("--iree-llvmgpu-shared-memory-limit=20000") <= 20000 < needed()


def test_a_gpu_that_the_module_does_not_fit(tmp_path, sums):
    def misfit(vmfb, architecture):
        return gpus.misfit(gpus.Gpu("", "The card", "", architecture=architecture), vmfb)

    assert [misfit(sums.files.vmfb, each) for each in ["sm_80", "sm_120", None]] == [None] * 3
    wrong = "The module doesn't fit The card, which is sm_75: it is compiled for sm_80."
    assert misfit(sums.files.vmfb, "sm_75") == wrong
    assert misfit(planted(sums, tmp_path, "sm_80", "sm_90a"), "sm_100")

    hip = ["--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"]
    for_amd = Pipeline(MlirModel, tmp_path, SUMS, "model.mlir").compile(hip).files.vmfb
    assert not misfit(for_amd, "gfx942")
    assert "which is gfx1100: it is compiled for gfx942" in misfit(for_amd, "gfx1100")


def test_a_benchmark_on_a_gpu_that_is_too_old_says_so(tmp_path, monkeypatch):
    """The stand-in answers as an sm_80 would."""
    monkeypatch.setenv("LD_LIBRARY_PATH", str(DRIVER.parent.absolute()))
    flags = ["--iree-cuda-target=sm_89"]
    model = Pipeline(MlirModel, tmp_path, SUMS, "model.mlir").compile([CUDA[0], *flags])
    reason = model.benchmark(driver="cuda").reason
    assert "doesn't fit Emulated GPU, which is sm_80: it is compiled for sm_89" in reason
    assert 'gpu = "sm_80"' in reason
