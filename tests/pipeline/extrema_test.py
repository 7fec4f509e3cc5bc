"""Maxima and minima along the axes of narrow integers, against NumPy, on RISC-V without vectors."""

import itertools

import numpy as np
import pytest

from iree_bench.compile.narrow_extrema import DESCRIPTION
from iree_bench.formats.mlir.model import MlirModel
from tests.support.emulated import TARGETS, check, flags_for, repairs_of
from tests.support.pipeline import HOST, Pipeline

KINDS = ["maxsi", "minsi", "maxui", "minui"]
SCALAR, VECTOR = flags_for(TARGETS["riscv64_scalar"]), flags_for(TARGETS["riscv64"])


def tensor(shape, bits):
    return f"tensor<{''.join(f'{size}x' for size in shape)}i{bits}>"


def extremum(n, kind, x, axis):
    """The operations that define %y<n>, and its value. The sum overflows, as the fault needs."""
    bits = x.itemsize * 8
    seen = (x + x.dtype.type(123)).view(f"{'i' if 's' in kind else 'u'}{x.itemsize}")
    limits = np.iinfo(seen.dtype)
    start, y = (limits.min, seen.max(axis)) if "max" in kind else (limits.max, seen.min(axis))
    text = f"""%start{n} = arith.constant dense<{start}> : {tensor(y.shape, bits)}
  %y{n} = linalg.reduce ins(%x{n} : {tensor(x.shape, bits)})
      outs(%start{n} : {tensor(y.shape, bits)}) dimensions = [{axis}]
    (%in: i{bits}, %out: i{bits}) {{
      %step = arith.constant 123 : i{bits}
      %sum = arith.addi %in, %step : i{bits}
      %best = arith.{kind} %sum, %out : i{bits}
      linalg.yield %best : i{bits}
    }}"""
    return text, y.view(x.dtype)


def reducing(folder, shapes, dtypes=(np.int8, np.int16)):
    rng = np.random.default_rng(0)
    forms = [*itertools.product(shapes, dtypes, KINDS)]
    xs = [rng.integers(1 << 16, size=shape).astype(dtype) for (shape, _), dtype, _ in forms]
    texts, ys = zip(
        *(extremum(n, kind, xs[n], axis) for n, ((_, axis), _, kind) in enumerate(forms)),
        strict=True,
    )
    arguments = ", ".join(f"%x{n}: {tensor(x.shape, x.itemsize * 8)}" for n, x in enumerate(xs))
    results = ", ".join(tensor(y.shape, y.itemsize * 8) for y in ys)
    text = f"""func.func @main({arguments}) -> ({results}) {{
  {chr(10).join(texts)}
  return {", ".join(f"%y{n}" for n in range(len(ys)))} : {results} }}"""
    return Pipeline(MlirModel, folder, text, "model.mlir").refer(given=[xs], expected=[[*ys]])


def test_each_extremum_is_right(tmp_path):
    shapes = [((7, 9), 0), ((3, 5), 1), ((40,), 0), ((2, 6, 1), 1), ((3, 4, 16), 1), ((300, 67), 0)]
    model = reducing(tmp_path, shapes)
    assert check(model, SCALAR).exact
    assert repairs_of(model) == [DESCRIPTION]


def test_iree_still_needs_the_repair(tmp_path):
    assert check(reducing(tmp_path, [((7, 9), 0)]), SCALAR, repairs=False).verdict == "failed"


@pytest.mark.parametrize(
    ("flags", "dtype"),
    [(HOST, np.int8), (VECTOR, np.int8), (SCALAR, np.int32)],
    ids=["x86_64", "vectors", "wide"],
)
def test_a_sound_module_is_not_repaired(tmp_path, flags, dtype):
    model = reducing(tmp_path, [((7, 9), 0)], [dtype]).compile(flags)
    assert not repairs_of(model)
