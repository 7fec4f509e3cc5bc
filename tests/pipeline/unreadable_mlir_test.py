"""The cause that is given for each kind of MLIR that can't be read."""

import io
import re

import pytest
from iree.compiler import ir

from iree_bench.base.errors import UserError
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.mlir import unreadable
from tests.support.pipeline import Pipeline

TEXT = """// A comment with a { and a ".
#map = affine_map<(d0) -> (d0)>
module attributes {my.note = "}"} {
  func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
    %w = arith.constant dense_resource<w> : tensor<2xf32>
    %t = "stablehlo.add"(%x, %w) : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32> loc(#loc)
    %y = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]}
        ins(%t : tensor<2xf32>) outs(%x : tensor<2xf32>) {
    ^bb0(%a: f32, %b: f32):
      %c = math.absf %a : f32
      linalg.yield %c : f32
    } -> tensor<2xf32>
    return %y : tensor<2xf32>
  }
}
#loc = loc("net.py":1:2)
{-#
  dialect_resources: {builtin: {w: "0x040000000000803F00000040"}}
#-}
"""
# tosa.mul, as iree-opt of IREE 3.1 writes it. Its shift has since become an operand.
OLD_BYTECODE = bytes.fromhex(
    "4d4cef520d4d4c495232302e302e3067697400011f070105090901030f03050713050317031d09090109070b0b0f"
    "01091317070b02291f0d03050d1107001b03110505030103010b0141044d050150010107043d0301050350010307"
    "042903050b03010007460105030105010105040103030603010501005d0f05090f0f0b0b116275696c74696e0066"
    "756e6300746f7361006d6f64756c650072657475726e006d756c006600081b070501010d0103010105010307"
)


def bytecode(text=TEXT, version=None):
    with ir.Context() as context:
        context.allow_unregistered_dialects = True
        ir.Module.parse(text).operation.write_bytecode(written := io.BytesIO(), version)
    return written.getvalue()


def function(body):
    return f"func.func @f(%x: T) -> T {{\n{body}\nreturn %y : T\n}}".replace("T", "tensor<4xf32>")


def refusal(folder, contents):
    with pytest.raises(UserError) as caught:
        Pipeline(MlirModel, folder, contents)
    assert len(str(caught.value).splitlines()) == 2
    return caught.value.cause


def causes(folder, files):
    """Those of the files that the real parser refuses, without a process for each."""
    path = folder / "model.mlir"
    with ir.Context():
        for contents in files:
            try:
                ir.Module.parse(contents)
            except ir.MLIRError as error:
                path.write_bytes(contents)
                yield contents, unreadable.explain("m", path, error, [], "").cause


@pytest.mark.parametrize(
    "whole", [TEXT.encode(), bytecode(), bytecode(version=0)], ids=["text", "bytecode", "version 0"]
)
def test_a_file_that_is_cut_anywhere_is_called_truncated(tmp_path, whole):
    assert "is truncated: " in refusal(tmp_path, whole[: len(whole) // 2])
    found = dict(causes(tmp_path, (whole[:size] for size in range(4, len(whole)))))
    assert len(found) > 0.9 * len(whole)
    assert {cut: cause for cut, cause in found.items() if "is truncated: " not in cause} == {}


def test_a_character_that_is_missing_from_a_function_is_no_truncation(tmp_path):
    body = range(TEXT.index("func.func"), TEXT.index("  }\n}"))
    found = dict(causes(tmp_path, ((TEXT[:at] + TEXT[at + 1 :]).encode() for at in body)))
    assert len(found) > 0.6 * len(body)
    assert {cause for cause in found.values() if "truncated" in cause} == set()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("%y = math.absf %x ; T", r"isn't valid MLIR: model.mlir:2:\d+"),
        ("%y = math.absf %z : T", "isn't valid MLIR: .*undeclared SSA value"),
        ("%y = mhlo.abs %x : T", "uses a dialect that its importer lacks: .*mhlo"),
        ('%y = "mhlo.abs"(%x) : (T) -> T', "uses a dialect that its importer lacks: model.mlir:2"),
        ('%y = "tosa.clamp"(%x) {min_fp = 0.0 : f32} : (T) -> T', "is stale MLIR"),
        ('%y = "tosa.mul"(%x, %x) {shift = 0} : (T, T) -> T', "is stale MLIR"),
    ],
)
def test_whole_text(tmp_path, body, cause):
    assert re.search(cause, refusal(tmp_path, function(body)))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (OLD_BYTECODE, r"from an older version \(MLIR20.0.0git\).*tosa.mul"),
        (OLD_BYTECODE.replace(b"MLIR20", b"MLIR99"), r"from a newer version \(MLIR99"),
        (OLD_BYTECODE.replace(b"\xefR\x0d", b"\xefR\x41"), "from a newer version.*version 32"),
        (bytecode().replace(b"absf", b"abs!"), "is whole, .* some of its bytes have changed"),
        (bytecode(function('%y = "mhlo.abs"(%x) : (T) -> T')), "a dialect .* lacks: .*mhlo"),
    ],
    ids=["older", "newer", "newer encoding", "changed", "unknown dialect"],
)
def test_whole_bytecode(tmp_path, contents, cause):
    assert re.search(cause, refusal(tmp_path, contents))
