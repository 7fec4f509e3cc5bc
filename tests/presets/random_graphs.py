"""The fuzzer's graphs, narrowed to the kinds that a test is about."""

from fuzz.mlir_graphs import MlirDrawer
from fuzz.onnx_graphs import OnnxDrawer


class _Floats(OnnxDrawer):
    def first_input(self):
        return self.value([2, 12, 7, 5], "float32")

    def operators(self):
        return [self.convolution, self.matmul, self.arithmetic, self.pool, self.activation]


class _Bytes(MlirDrawer):
    def first_input(self):
        return self.value([1, 5, 7, 12], "int8")

    def draw(self):
        """Its first layer has enough channels for a dot product on any CPU."""
        graph = super().draw()
        first = graph.nodes[0]
        is_wide = first.operator == "tosa.conv2d" and first.output.shape[-1] >= 16
        return graph if is_wide else _Bytes(self.random.getrandbits(32)).draw()

    def operators(self):
        return [self.convolution]


def float_onnx(seed):
    return _Floats.serialize(_Floats(seed).draw())


def quantized_tosa(seed):
    """Convolutions of int8, each with its own zero points, scales and rounding."""
    return _Bytes.serialize(_Bytes(seed).draw())
