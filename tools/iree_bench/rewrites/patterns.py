"""The rewrites. Each returns what replaces an operator's result, or None if it doesn't apply."""

import math
from collections.abc import Callable

import numpy as np

from iree_bench.mlir.walking import Operation, Value, producer
from iree_bench.rewrites import tosa

# Input and result. With others, a convolution and a matmul may not accumulate alike.
_MATMUL_TYPES = (("f32", "f32"), ("i8", "i32"))


def _float32_weights(cast: Operation) -> Value | None:
    """IREE fuses the widening into each kernel, and so repeats it in the innermost loop."""
    (narrow,) = cast.operands
    if (tosa.element(narrow), tosa.element(cast.result)) != ("f16", "f32"):
        return None
    weights = tosa.constant_in(narrow)
    return None if weights is None else tosa.constant(weights.astype(np.float32))


def _is_pointwise(convolution: Operation) -> bool:
    image, weights = convolution.operands[:2]
    return (
        all(map(tosa.is_static, [*convolution.operands, convolution.result]))
        and (tosa.element(image), tosa.element(convolution.result)) in _MATMUL_TYPES
        and weights.type.shape[1:3] == [1, 1]
        and list(convolution.attributes["stride"]) == [1, 1]
        and not any(convolution.attributes["pad"])
    )


def _transposed(weights: Value) -> Value | None:
    """Transposes the weights now, since IREE would fold a transpose back into the kernel."""
    cast = producer(weights, "tosa.cast")
    stored = tosa.constant_in(weights if cast is None else cast.operands[0])
    if stored is None:
        return None
    matrix = tosa.constant(stored[:, 0, 0, :].T[np.newaxis])
    if cast is None:
        return matrix
    return tosa.create("tosa.cast", [matrix], matrix.type.shape, tosa.element(weights))


def _pointwise_as_matmul(convolution: Operation) -> Value | None:
    """IREE vectorises across output channels, whose weights a convolution stores far apart."""
    image, weights, bias, *zero_points = convolution.operands
    if not _is_pointwise(convolution) or (matrix := _transposed(weights)) is None:
        return None
    *pixels, channels = convolution.result.type.shape
    rows = tosa.reshape(image, [1, math.prod(pixels), image.type.shape[-1]])
    result = [1, math.prod(pixels), channels], tosa.element(convolution.result)
    product = tosa.create("tosa.matmul", [rows, matrix, *zero_points], *result)
    biased = tosa.create(
        "tosa.add", [product, tosa.reshape(bias, [1, 1, *bias.type.shape])], *result
    )
    return tosa.reshape(biased, [*pixels, channels])


# By their names in bench_rules/private/rewrites.bzl, with the operator that each rewrites.
REWRITES: dict[str, tuple[str, Callable[[Operation], Value | None]]] = {
    "float32_weights": ("tosa.cast", _float32_weights),
    "pointwise_as_matmul": ("tosa.conv2d", _pointwise_as_matmul),
}
