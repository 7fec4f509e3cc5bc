"""MLIR that names its parameters, and safetensors files."""

import json

import numpy as np

SCALED = """util.global private @w = #flow.parameter.named<SCOPE"w"> : tensor<LENGTHxf32>
func.func @main(%x: tensor<LENGTHxf32>) -> tensor<LENGTHxf32> {
  %w = util.global.load @w : tensor<LENGTHxf32>
  %y = arith.mulf %x, %w : tensor<LENGTHxf32>
  return %y : tensor<LENGTHxf32>
}"""


def scaled(length=512, scope="model"):
    return SCALED.replace("LENGTH", str(length)).replace("SCOPE", f'"{scope}"::' * bool(scope))


def safetensors(path, values):
    """One tensor, named w."""
    data = np.asarray(values, np.float32).tobytes()
    entry = {"dtype": "F32", "shape": [len(values)], "data_offsets": [0, len(data)]}
    header = json.dumps({"w": entry}).encode().ljust(120)
    path.write_bytes(len(header).to_bytes(8, "little") + header + data)
    return path
