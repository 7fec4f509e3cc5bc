"""When there is an estimate of cycles, and when its error is quoted."""

import json
import os
from pathlib import Path

import pytest

from iree_bench.formats.mlir.model import MlirModel
from tests.support.libraries import Library

# It takes and returns int8, so only its code tells what it computes in.
PRODUCT = """
func.func @f(%a: tensor<16x64xi8>, %b: tensor<64x16xi8>) -> tensor<16x16xi8> {{
  %x = stablehlo.convert %a : (tensor<16x64xi8>) -> tensor<16x64x{0}>
  %y = stablehlo.convert %b : (tensor<64x16xi8>) -> tensor<64x16x{0}>
  %z = stablehlo.dot %x, %y : (tensor<16x64x{0}>, tensor<64x16x{0}>) -> tensor<16x16x{1}>
  %scale = stablehlo.constant dense<{2}> : tensor<16x16x{1}>
  %small = stablehlo.divide %z, %scale : tensor<16x16x{1}>
  %c = stablehlo.convert %small : (tensor<16x16x{1}>) -> tensor<16x16xi8>
  return %c : tensor<16x16xi8>
}}"""


@pytest.mark.parametrize(
    ("types", "is_quoted"), [(("i8", "i32", "8192"), True), (("f32", "f32", "8192.0"), False)]
)
def test_the_error_is_quoted_only_for_int8_code(tmp_path, types, is_quoted):
    outcome = Library(MlirModel, tmp_path, PRODUCT.format(*types)).build("cortex_m4").emulate()
    assert ("Against a real board" in outcome.estimate.caveat) == is_quoted


def test_a_platforms_default_device_with_a_clock_rate_gives_a_module_an_estimate():
    outcome = json.loads(Path(os.environ["CLOCKED"]).read_text())
    assert outcome["estimate"]["cpu"] == "cortex-a76"
    assert outcome["metrics"]["estimated_cycles"]["samples"][0] > 0
