"""Reductions whose term reads no tensor, against NumPy."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pytest

from iree_bench.compile.unread_terms import DESCRIPTION
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.stages import pipeline
from tests.support.emulated import CUDA, TARGETS, check, flags_for, repairs_of
from tests.support.libraries import Library
from tests.support.pipeline import HOST, Pipeline

SHAPE = (6, 20)
X = "tensor<6x20xi32>"
INPUT = np.random.default_rng(0).integers(-99, 99, SHAPE, np.int32)
STEPS = {"addi": np.add, "muli": np.multiply, "xori": np.bitwise_xor}
# The operations that define %term, and its value at each place.
TERMS = {
    "constant": ("%term = arith.constant 3 : i32", np.full(SHAPE, 3)),
    "folded": ("%term = arith.subi %in, %in : i32", np.zeros(SHAPE)),
    "row": ("%term = arith.index_cast %row : index to i32", np.indices(SHAPE)[0]),
    "column": ("%term = arith.index_cast %column : index to i32", np.indices(SHAPE)[1]),
    "read": ("%term = arith.muli %in, %in : i32", INPUT * INPUT),
}


def reduction(n, source, term, step, axis):
    """The operations that define %y<n>, and its type and value."""
    operations, terms = TERMS[term]
    y = STEPS[step].reduce(terms.astype(np.int32), axis, np.int32, initial=5)
    type_ = f"tensor<{y.size}xi32>"
    text = f"""%start{n} = arith.constant dense<5> : {type_}
  %total{n} = linalg.reduce ins({source} : {X}) outs(%start{n} : {type_}) dimensions = [{axis}]
    (%in: i32, %out: i32) {{
      %row = linalg.index 0 : index
      %column = linalg.index 1 : index
      {operations}
      %next = arith.{step} %term, %out : i32
      linalg.yield %next : i32
    }}
  %edge{n} = tensor.extract_slice %x[0, 0] [{"6, 1" if axis else "1, 20"}] [1, 1] : {X} to {type_}
  %y{n} = arith.addi %total{n}, %edge{n} : {type_}"""
    return text, type_, y + INPUT.take(0, axis)


def reducing(folder, forms, source="%x", kind=Pipeline):
    sources = itertools.cycle(source.split())
    parts = (reduction(n, next(sources), *form) for n, form in enumerate(forms))
    texts, types, ys = zip(*parts, strict=True)
    text = f"""func.func @main(%x: {X}) -> ({", ".join(types)}) {{
  %weights = arith.constant dense<{INPUT.tolist()}> : {X}
  {chr(10).join(texts)}
  return {", ".join(f"%y{n}" for n in range(len(ys)))} : {", ".join(types)} }}"""
    return kind(MlirModel, folder, text, "model.mlir").refer(given=[[INPUT]], expected=[[*ys]])


EVERY_FORM = [*itertools.product(TERMS, STEPS, [0, 1])]
SOURCES = pytest.mark.parametrize("source", ["%x", "%weights"], ids=["input", "constant"])


@SOURCES
@pytest.mark.parametrize(
    "flags", [HOST, flags_for(TARGETS["riscv64"]), CUDA], ids=["x86_64", "riscv64", "cuda"]
)
def test_a_module_takes_in_every_term(tmp_path, flags, source):
    model = reducing(tmp_path, EVERY_FORM, source)
    assert check(model, flags).exact
    assert DESCRIPTION in repairs_of(model)


@SOURCES
def test_a_library_takes_in_every_term(tmp_path, source):
    library = reducing(tmp_path, EVERY_FORM, source, Library).build()
    assert pipeline.check(library.emulated_run(), Path(tempfile.mkdtemp(dir=tmp_path))).exact


def test_a_constant_and_a_kernel_of_one_model_are_both_repaired(tmp_path):
    model = reducing(tmp_path, [("row", "addi", 1), ("column", "addi", 0)], "%x %weights")
    assert check(model, HOST).exact


@SOURCES
def test_iree_still_needs_the_repair(tmp_path, source):
    model = reducing(tmp_path, [("row", "addi", 1)], source)
    assert check(model, HOST, repairs=False).verdict == "failed"


@SOURCES
def test_a_term_that_reads_a_tensor_is_not_repaired(tmp_path, source):
    assert not repairs_of(reducing(tmp_path, [("read", "addi", 1)], source).compile(HOST))


@pytest.mark.parametrize("flags", [HOST, CUDA], ids=["x86_64", "cuda"])
@pytest.mark.parametrize(("type_", "dtype"), [("f32", np.float32), ("f16", np.float16)])
def test_a_sum_of_floats_takes_in_every_term(tmp_path, flags, type_, dtype):
    x, y = f"tensor<6x20x{type_}>", f"tensor<6x{type_}>"
    text = f"""func.func @main(%x: {x}, %start: {y}) -> {y} {{
      %y = linalg.reduce ins(%x : {x}) outs(%start : {y}) dimensions = [1]
        (%in: {type_}, %out: {type_}) {{
          %term = arith.constant -0.5 : {type_}
          %next = arith.addf %out, %term : {type_}
          linalg.yield %next : {type_}
        }}
      return %y : {y} }}"""
    start = np.arange(0, 24, 4, dtype)
    model = Pipeline(MlirModel, tmp_path, text, "model.mlir")
    model.refer(given=[[INPUT.astype(dtype), start]], expected=[[start - 10]])
    assert check(model, flags).exact


def test_a_constant_that_is_computed_on_loading_takes_in_every_term(tmp_path):
    model = reducing(tmp_path, EVERY_FORM, "%weights")
    assert check(model, [*HOST, "--iree-opt-const-eval=false"]).exact
