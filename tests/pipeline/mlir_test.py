import functools
import gzip

import numpy as np
import pytest

from iree_bench.base.errors import UserError
from iree_bench.formats.mlir.model import MlirModel
from tests.support.pipeline import HOST, Pipeline

DIALECTS = {
    "stablehlo": "stablehlo.tanh %x : T",
    "tosa": "tosa.tanh %x : (T) -> T",
    "linalg": "linalg.map { arith.addf } ins(%x, %x : T, T) outs(%x : T)",
}


def function(body=DIALECTS["stablehlo"], type_="2x8xf32", name="f"):
    text = f"func.func @{name}(%x: T) -> T {{\n  %y = {body}\n  return %y : T\n}}\n"
    return text.replace("T", f"tensor<{type_}>")


@pytest.fixture
def load(tmp_path):
    return functools.partial(Pipeline, MlirModel, tmp_path)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_each_dialect_is_cross_checked(load, dialect):
    assert load(function(DIALECTS[dialect])).verdict() == "cross-checked"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_dynamic_dimension_must_be_fixed(load, dialect):
    text = function(DIALECTS[dialect], "?x8xf32")
    with pytest.raises(UserError, match="dynamic dimension"):
        load(text)
    assert load(text, inputs=["3x8xf32"]).verdict() == "cross-checked"


@pytest.mark.parametrize(
    "type_", ["f32", "9xf16", "9xbf16", "9xi8", "9xui8", "9xi16", "9xi64", "9xi1"]
)
def test_each_element_type_is_fed_and_read(load, type_):
    assert load(function("stablehlo.multiply %x, %x : T", type_)).verdict() == "cross-checked"


@pytest.mark.parametrize("flags", [[], ["--iree-input-demote-f64-to-f32=false"]])
def test_f64_is_kept_whether_or_not_a_flag_asks(load, flags):
    model = load(function("stablehlo.multiply %x, %x : T", "9xf64"))
    assert model.compile([*HOST, *flags]).verdict() == "cross-checked"


def test_bytecode(load):
    bytecode = load(function()).imported().read_bytes()
    assert bytecode.startswith(b"ML\xefR")
    assert load(bytecode).verdict() == "cross-checked"


def test_however_the_text_was_saved_the_import_is_the_same(load):
    windows = function().replace("\n", "\r\n")
    clean = load(function())
    for name, contents in {
        "bom.mlir": windows.encode("utf-8-sig"),
        "UTF 16.MLIR": windows.encode("utf-16"),
        "model.mlir.gz": gzip.compress(function().encode()),
    }.items():
        saved = load(contents, name)
        assert saved.imported().read_bytes() == clean.imported().read_bytes()
        assert saved.model.metadata() == clean.model.metadata()


def test_a_syntax_error_gives_its_line(load):
    with pytest.raises(UserError, match=r"model.mlir:2:\d+: error: .*stablehlo.tahn"):
        load(function("stablehlo.tahn %x : T"))


def test_the_entry_function_is_a_public_one(load):
    private = function(name="helper").replace("func.func", "func.func private")
    assert load(function() + private).model.signature.function == "f"
    with pytest.raises(UserError, match=r"one of: f, g\."):
        load(function() + function(name="g") + private)
    with pytest.raises(UserError, match="exports no function. All that it has is: helper"):
        load(private)


def test_a_scalar_argument_is_refused(load):
    with pytest.raises(UserError, match="input0 is i32, and only tensors"):
        load("func.func @f(%x: i32) -> i32 { return %x : i32 }")


def test_import_flags_are_passes(load):
    model = load(function())
    assert b"model.mlir" in model.imported().read_bytes()
    assert b"model.mlir" not in model.imported(["--strip-debuginfo"]).read_bytes()


def test_the_reference_sums_a_term_that_folds_to_a_constant(load):
    text = """func.func @f(%x: tensor<13xi32>, %start: tensor<i32>) -> tensor<i32> {
      %sum = linalg.reduce ins(%x : tensor<13xi32>) outs(%start : tensor<i32>) dimensions = [0]
        (%each: i32, %total: i32) {
          %two = arith.constant 2 : i32
          %next = arith.addi %total, %two : i32
          linalg.yield %next : i32
        }
      return %sum : tensor<i32>
    }"""
    model = load(text).model
    model.prepare_to_run()
    assert model.run([[np.ones(13, np.int32), np.array(5, np.int32)]]) == [[5 + 13 * 2]]
