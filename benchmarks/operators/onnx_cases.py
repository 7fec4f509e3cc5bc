"""The windowed pools. Unlike TFLite, ONNX has ceil mode, dilation, and padding that counts."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import helper

from operators import writer

_OPSET = 19  # The first in which every pool has dilation.


@dataclasses.dataclass(frozen=True)
class _Window:
    image: tuple[int, int]  # Its side, and its channels.
    size: int
    stride: int = 2
    pad: tuple[int, int] = (0, 0)  # Rows and columns, on each side.
    ceil: bool = False
    dilation: tuple[int, int] = (1, 1)
    counts_padding: bool = False

    @property
    def name(self) -> str:
        side, channels = self.image
        options = {
            "_pad{}x{}".format(*self.pad): any(self.pad),
            "_ceil": self.ceil,
            "_dilation{}x{}".format(*self.dilation): self.dilation != (1, 1),
            "_counted": self.counts_padding,
        }
        chosen = "".join(text for text, is_on in options.items() if is_on)
        return f"{side}x{side}x{channels}_window{self.size}_stride{self.stride}{chosen}"

    def attributes(self) -> dict[str, Any]:
        return {
            "kernel_shape": [self.size] * 2,
            "strides": [self.stride] * 2,
            "pads": [*self.pad] * 2,
            # Left out where they are the default, as exporters do.
            **({"ceil_mode": 1} if self.ceil else {}),
            **({"dilations": list(self.dilation)} if self.dilation != (1, 1) else {}),
            **({"count_include_pad": 1} if self.counts_padding else {}),
        }


_ODD, _EVEN, _DEEP = (15, 16), (16, 16), (27, 512)
_DILATED = _Window(_ODD, 2, pad=(1, 1), dilation=(3, 2))
_WINDOWS = [
    _Window(_DEEP, 2),
    _Window(_EVEN, 2),
    _Window(_EVEN, 2, pad=(1, 1)),
    _Window(_EVEN, 3, pad=(0, 1)),
    _Window(_ODD, 3, stride=1, pad=(1, 1)),
    _Window(_EVEN, 3, ceil=True),
    _Window(_EVEN, 3, pad=(1, 1), ceil=True),
    _DILATED,
]
_COUNTED = [dataclasses.replace(each, counts_padding=True) for each in _WINDOWS if any(each.pad)]

# Cases that meet a fault of the compiler's are in groups of their own, so that it hides no other.
_OPERATORS = {
    "average_pool": ("AveragePool", _WINDOWS + [each for each in _COUNTED if not each.ceil]),
    "ceil_counted_pool": ("AveragePool", [each for each in _COUNTED if each.ceil]),
    "dilated_l2_pool": ("LpPool", [_DILATED]),
    "integer_max_pool": ("MaxPool", _WINDOWS),
    "l2_pool": ("LpPool", [each for each in _WINDOWS if each != _DILATED]),
    "max_pool": ("MaxPool", _WINDOWS),
}


def _input_name(image: tuple[int, int]) -> str:
    return "input_{0}x{0}x{1}".format(*image)


def _nodes(op_type: str, window: _Window, is_direct: bool) -> Iterator[onnx.NodeProto]:
    x, y = _input_name(window.image), window.name
    if is_direct:
        yield helper.make_node(op_type, [x], [y], **window.attributes())
        return
    # How ONNX writes a quantized operator, as its quantizer does.
    yield helper.make_node("DequantizeLinear", [x, "scale", "zero"], [f"{y}/input"])
    yield helper.make_node(op_type, [f"{y}/input"], [f"{y}/output"], **window.attributes())
    yield helper.make_node("QuantizeLinear", [f"{y}/output", "scale", "zero"], [y])


def build(operator: str, dtype: str) -> bytes:
    op_type, windows = _OPERATORS[operator]
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    is_direct = dtype == "float32" or operator.startswith("integer")
    images = dict.fromkeys(window.image for window in windows)
    constants: dict[str, Any] = {
        "scale": np.array(0.5, np.float32),
        "zero": np.array(100, np.uint8),
    }
    graph = helper.make_graph(
        [node for window in windows for node in _nodes(op_type, window, is_direct)],
        "main",
        [
            helper.make_tensor_value_info(
                _input_name((side, depth)), element, [1, depth, side, side]
            )
            for side, depth in images
        ],
        [helper.make_tensor_value_info(window.name, element, None) for window in windows],
        [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=9)
    return bytes(onnx.shape_inference.infer_shapes(model, strict_mode=True).SerializeToString())


if __name__ == "__main__":
    writer.run(build)
