"""Gathers from random slices, against NumPy, on each kind of target that IREE treats apart."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pytest

from iree_bench.base.errors import UserError
from iree_bench.compile.sliced_gathers import DESCRIPTION
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.kernels import dump
from iree_bench.stages import pipeline
from tests.support.emulated import CUDA, TARGETS, check, flags_for, repairs_of
from tests.support.libraries import Library
from tests.support.pipeline import COMPILER, HOST, Pipeline

WHOLE, READS = (5, 6, 24), 16
X = "tensor<5x6x24xf32>"
RISCV = flags_for(TARGETS["riscv64"])
ROWS = np.s_[0:5:1, 0:6:1, 3:20:1]
STEPS = np.s_[0:5:1, 0:6:1, 1:23:2]
NO_GAPS = np.s_[1:4:1, 0:6:1, 0:24:1]


def random_slice(rng):
    """An integer drops its axis."""
    axes = [slice(int(rng.integers(2)), size, int(rng.integers(1, 3))) for size in WHOLE]
    if rng.random() < 0.4:
        axes[rng.integers(3)] = int(rng.integers(5))
    return tuple(axes)


def gather(n, key, places, is_dynamic):
    """The operations that define %y<n>. A dynamic slice has its first offset and size in values."""
    ranges = [
        range(x, x + 1) if isinstance(x, int) else range(x.start, x.stop, x.step) for x in key
    ]
    offsets, sizes = [str(x.start) for x in ranges], [str(len(x)) for x in ranges]
    kept = [size for size, x in zip(sizes, key, strict=True) if isinstance(x, slice)]
    lines = []
    if is_dynamic and isinstance(key[0], slice):
        for name, numbers in {"offset": offsets, "size": sizes}.items():
            lines += [
                f"%fixed_{name}{n} = arith.constant {numbers[0]} : index",
                f"%{name}{n} = util.optimization_barrier %fixed_{name}{n} : index",
            ]
            numbers[0] = f"%{name}{n}"
        kept[0] = "?"
    part, axes = f"tensor<{'x'.join(kept)}xf32>", range(len(kept))
    each = ["affine_map<(i) -> (i)>"] * (len(kept) + 1)
    indices, result = f"tensor<{READS}xi32>", f"tensor<{READS}xf32>"
    lines += [f"%p{n}_{a} = arith.constant dense<{places[a].tolist()}> : {indices}" for a in axes]
    return f"""{chr(10).join(lines)}
  %s{n} = tensor.extract_slice %x[{", ".join(offsets)}] [{", ".join(sizes)}]
    {[x.step for x in ranges]} : {X} to {part}
  %e{n} = tensor.empty() : {result}
  %y{n} = linalg.generic {{indexing_maps = [{", ".join(each)}], iterator_types = ["parallel"]}}
      ins({", ".join(f"%p{n}_{a}" for a in axes)} : {", ".join([indices] * len(kept))})
      outs(%e{n} : {result}) {{
    ^bb0({"".join(f"%in{a}: i32, " for a in axes)}%out: f32):
      {" ".join(f"%i{a} = arith.index_cast %in{a} : i32 to index" for a in axes)}
      %v = tensor.extract %s{n}[{", ".join(f"%i{a}" for a in axes)}] : {part}
      linalg.yield %v : f32
  }} -> {result}"""


def gathering(folder, keys, kind=Pipeline, has_dynamic=False):
    rng = np.random.default_rng(len(keys))
    places = [[rng.integers(size, size=READS) for size in np.zeros(WHOLE)[x].shape] for x in keys]
    body = [gather(n, key, places[n], has_dynamic and n % 2) for n, key in enumerate(keys)]
    results = ", ".join([f"tensor<{READS}xf32>"] * len(keys))
    text = f"""func.func @"my-model"(%x: {X}) -> ({results}) {{
  {chr(10).join(body)}
  return {", ".join(f"%y{n}" for n in range(len(keys)))} : {results} }}"""
    inputs = [rng.standard_normal(WHOLE, np.float32) for _ in range(3)]
    expected = [[x[key][*at] for key, at in zip(keys, places, strict=True)] for x in inputs]
    model = kind(MlirModel, folder, text, "model.mlir")
    return model.refer(given=[[x] for x in inputs], expected=expected)


def random_slices(seed):
    rng = np.random.default_rng(seed)
    return [ROWS, STEPS, NO_GAPS, *(random_slice(rng) for _ in range(12))]


@pytest.mark.parametrize("flags", [HOST, RISCV, CUDA], ids=["x86_64", "riscv64", "cuda"])
def test_a_module_gathers_the_right_values(tmp_path, flags):
    model = gathering(tmp_path, random_slices(len(flags)), has_dynamic=True)
    assert check(model, flags).exact
    assert repairs_of(model) == [DESCRIPTION]


def test_a_library_gathers_the_right_values(tmp_path):
    library = gathering(tmp_path, random_slices(0), Library).build()
    run = library.emulated_run()
    assert pipeline.check(run, Path(tempfile.mkdtemp(dir=tmp_path))).exact
    assert repairs_of(library) == [DESCRIPTION]


def test_iree_still_needs_the_repair(tmp_path):
    for flags in RISCV, CUDA:
        assert check(gathering(tmp_path, [ROWS]), flags, repairs=False).verdict == "failed"
    with pytest.raises(UserError, match="LLVM Translation failed"):
        check(gathering(tmp_path, [STEPS]), HOST, repairs=False)


@pytest.mark.parametrize(("flags", "key"), [(HOST, ROWS), (RISCV, NO_GAPS)])
def test_a_sound_module_is_what_iree_alone_makes(tmp_path, flags, key):
    model = gathering(tmp_path, [key])
    stock = model.build_with(
        pipeline.Recipe(COMPILER, flags, repairs=False)
    ).files.vmfb.read_bytes()
    assert model.compile(flags).files.vmfb.read_bytes() == stock
    assert not repairs_of(model)


def test_a_repaired_module_is_the_same_every_time(tmp_path, capfd):
    model = gathering(tmp_path, [ROWS, STEPS])
    first, second = (model.compile(RISCV).files.vmfb.read_bytes() for _ in range(2))
    assert first == second
    assert "substitut" not in capfd.readouterr().err


def test_the_dump_of_kernels_is_of_the_repaired_module(tmp_path):
    dump.write(COMPILER, gathering(tmp_path, [STEPS]).imported(), HOST, tmp_path / "kernels")
    (kernel,) = (tmp_path / "kernels").glob("*.mlir")
    assert re.search(f"tensor.extract .* : {X}", kernel.read_text())
