"""The fused layers that ONNX Runtime's optimizer writes, taken apart again."""

import functools
import math
from collections.abc import Callable

import numpy as np

from iree_bench.formats.onnx.operators import MICROSOFT
from iree_bench.formats.onnx.repairs.builder import Node, Value
from iree_bench.formats.onnx.repairs.quantized import dequantized
from iree_bench.formats.repairing import Repair

# The attributes that an activation's parameters are, in order.
_ACTIVATION_PARAMETERS = {"Clip": ("min", "max")}


def _plus(x: Value, other: Value | None) -> Value:
    return x + other if other else x


def _gelu(node: Node) -> Value:
    x = _plus(node[0], node.optional(1))
    return x * 0.5 * (node.op.Erf(x * math.sqrt(0.5)) + 1)


def _fast_gelu(node: Node) -> Value:
    x = _plus(node[0], node.optional(1))
    return x * 0.5 * (node.op.Tanh((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)) + 1)


def _quick_gelu(node: Node) -> Value:
    return node[0] * node.op.Sigmoid(node[0] * node.get("alpha", 1.702))


def _normalized(node: Node, x: Value, scale: Value, epsilon: float, *, centred: bool) -> Value:
    op, wide = node.op, x.cast(np.result_type(x.dtype, np.float32))
    axes = list(range(node.get("axis", -1) % x.rank, x.rank))
    wide = wide - op.ReduceMean(wide, axes=axes) if centred else wide
    variance = op.ReduceMean(wide * wide, axes=axes) + node.get("epsilon", epsilon)
    return (wide / op.Sqrt(variance)).cast(scale.dtype) * scale


def _layer_norm(*, centred: bool) -> Callable[[Node], Value]:
    return lambda node: _plus(
        _normalized(node, node[0], node[1], 1e-5, centred=centred), node.optional(2)
    )


def _skip_layer_norm(*, centred: bool) -> Callable[[Node], list[Value | None]]:
    def build(node: Node) -> list[Value | None]:
        total = _plus(node[0] + node[1], node.optional(4 if centred else 3))
        y = _normalized(node, total, node[2], 1e-12, centred=centred)
        return [_plus(y, node.optional(3) if centred else None), None, None, total]

    return build


def _embed_layer_norm(node: Node, *, is_quantized: bool = False) -> list[Value]:
    """After the mask, the quantized form has its five weights' scales, and then their zeros."""
    op, (batch, length), mask = node.op, node[0].shape, node.optional(7)

    def real(position: int, values: Value) -> Value:
        return (
            dequantized(values, node[position + 6], node[position + 11]) if is_quantized else values
        )

    positions = np.arange(length) if is_quantized else node.optional(8) or np.arange(length)
    total = real(2, node[2].take(node[0], 0)) + real(3, node[3].take(positions, 0))
    total = _plus(total, node.optional(1) and real(4, node[4].take(node[1], 0)))
    lengths = op.ReduceSum(mask, axes=[1], keepdims=0) if mask else op.constant([0] * batch, "i4")
    y = _normalized(node, total, real(5, node[5]), 1e-12, centred=True) + real(6, node[6])
    return [y, lengths, total]


def _matmul(node: Node) -> Value:
    def operand(x: Value, side: str) -> Value:
        x = x.move_axis(0, -2) if node.get(f"transBatch{side}") else x
        return x.move_axis(-1, -2) if node.get(f"trans{side}") and x.rank > 1 else x

    return operand(node[0], "A") @ operand(node[1], "B") * float(node.get("alpha", 1))


def _without_activation(node: Node) -> dict[str, object]:
    return {key: x for key, x in node.attributes.items() if not key.startswith("activation")}


def _convolution(node: Node) -> Value:
    y = node.op.Conv(node[0], node[1], node.optional(2), **_without_activation(node))
    y, activation = _plus(y, node.optional(3)), node.get("activation")
    names = _ACTIVATION_PARAMETERS.get(activation, ("alpha", "beta"))
    parameters = dict(zip(names, node.get("activation_params", []), strict=False))
    return node.op.emit(activation, [y], **parameters)[0] if activation else y


def _gemm(node: Node) -> Value:
    y = node.op.Gemm(*node.inputs, **_without_activation(node))
    parameters = {name: node.get(f"activation_{name}") for name in ("alpha", "beta", "gamma")}
    return node.op.emit(node.get("activation"), [y], **parameters)[0]


_CONTRIBUTED: dict[str, Callable[[Node], Value | list[Value] | list[Value | None]]] = {
    "BiasGelu": _gelu,
    "EmbedLayerNormalization": _embed_layer_norm,
    "FastGelu": _fast_gelu,
    "FusedConv": _convolution,
    "FusedGemm": _gemm,
    "FusedMatMul": _matmul,
    "Gelu": _gelu,
    "LayerNormalization": _layer_norm(centred=True),
    "QEmbedLayerNormalization": functools.partial(_embed_layer_norm, is_quantized=True),
    "QuickGelu": _quick_gelu,
    "SimplifiedLayerNormalization": _layer_norm(centred=False),
    "SkipLayerNormalization": _skip_layer_norm(centred=True),
    "SkipSimplifiedLayerNormalization": _skip_layer_norm(centred=False),
}

REPAIRS = {f"{MICROSOFT}.{name}": Repair(build) for name, build in _CONTRIBUTED.items()}
