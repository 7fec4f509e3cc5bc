"""Plants one fault in an imported TFLite or ONNX model, as a wrong compiler might."""

import functools
import io
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from iree.compiler import ir

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.signature import TensorType
from iree_bench.mlir.walking import Operation, named
from iree_bench.rewrites import tosa
from iree_bench.tables.formats import PORTABLE_BYTECODE_VERSION

Plant = Callable[[], None]

# The attribute that holds each kind of constant's values.
_CONSTANTS = {"tosa.const": "values", "onnx.Constant": "torch.onnx.value"}
_PASS_CONSTANTS_ON = ("tosa.cast", "tosa.reshape", "tosa.transpose", "onnx.DequantizeLinear")
_CONVOLUTIONS = ("tosa.conv2d", "tosa.depthwise_conv2d")
_MATMULS = ("tosa.matmul", "onnx.MatMul", "onnx.MatMulInteger")
# The positions of operands.
_WEIGHTS = dict.fromkeys(_CONVOLUTIONS + _MATMULS, (1,))
_BIASES = dict.fromkeys(_CONVOLUTIONS, (2,)) | dict.fromkeys(("tosa.add", "onnx.Add"), (0, 1))
_OUTPUT_ZERO_POINT = 4
_CLAMP = 64.0  # Beyond what most layers get from inputs between -1 and 1.


def _name(operation: Operation) -> str:
    is_onnx = operation.name == "torch.operator"
    return str(operation.attributes["name"].value if is_onnx else operation.name)


def _body(module: Operation) -> list[Operation]:
    (function,) = named(module, "func.func")
    return [each.operation for each in function.regions[0].blocks[0].operations]


def _values(constant: Operation) -> Array:
    attribute = constant.attributes[_CONSTANTS[_name(constant)]]
    if isinstance(attribute, ir.DenseElementsAttr):
        return np.array(attribute)
    # The bindings can't read a resource, but they print it: four bytes of alignment, then the data.
    alone = ir.Module.create()
    constant.clone(ir.InsertionPoint(alone.body))
    (digits,) = re.findall(r'"0x\w{8}(\w*)"', str(alone))
    type_ = ir.ShapedType(attribute.type)
    element = str(type_.element_type).removeprefix("s")
    dtype = arrays.dtype_of(TensorType(tuple(type_.shape), element))
    return np.frombuffer(bytes.fromhex(digits), dtype).reshape(type_.shape)


def _feed(user: Operation, position: int, like: Operation, values: Array) -> None:
    """Gives one operand a constant of its own, since others may share the present one."""
    key = _CONSTANTS[_name(like)]
    copy = like.clone(ir.InsertionPoint(user))
    copy.attributes[key] = ir.DenseElementsAttr.get(
        np.ascontiguousarray(values).reshape(values.shape), signless=key == "values"
    )
    # A constant's shape is static, even where the importer left a size unknown.
    wanted = user.operands[position].type
    static = re.sub(r"\[.*\?.*\]", str([*values.shape]), str(wanted))
    copy.result.set_type(ir.Type.parse(static))
    if copy.result.type != wanted:
        copy = ir.Operation.create(
            "torch.tensor_static_info_cast", [wanted], [copy.result], ip=ir.InsertionPoint(user)
        )
    user.operands[position] = copy.result


class _Constant(NamedTuple):
    """A constant, as the operand of one operator."""

    user: Operation
    position: int
    operation: Operation

    @classmethod
    def behind(cls, user: Operation, position: int) -> "_Constant | None":
        owner = user.operands[position].owner
        if isinstance(owner, ir.Block):
            return None
        if _name(owner) in _PASS_CONSTANTS_ON:
            return cls.behind(owner, 0)
        return cls(user, position, owner) if _name(owner) in _CONSTANTS else None

    def change(self, how: Callable[[Array], Array]) -> None:
        values = _values(self.operation)
        _feed(self.user, self.position, self.operation, how(values).reshape(values.shape))


def _constants(module: Operation, positions: dict[str, Any]) -> Iterator[tuple[str, _Constant]]:
    for operation in _body(module):
        for position in positions.get(_name(operation), ()):
            if constant := _Constant.behind(operation, position):
                yield _name(operation), constant


def _weights_zeroed(module: Operation, _outputs: Sequence[Array]) -> Iterator[Plant]:
    for _, weights in _constants(module, _WEIGHTS):
        yield functools.partial(weights.change, np.zeros_like)


def _weights_transposed(module: Operation, _outputs: Sequence[Array]) -> Iterator[Plant]:
    for _, weights in _constants(module, _WEIGHTS):
        yield functools.partial(weights.change, np.transpose)


def _copy_neighbouring_channel(weights: Array, axis: int) -> Array:
    channels = np.moveaxis(weights.squeeze().copy(), axis, 0)
    channels[len(channels) // 2] = channels[len(channels) // 2 - 1]
    return np.moveaxis(channels, 0, axis)


def _one_channel_wrong(module: Operation, _outputs: Sequence[Array]) -> Iterator[Plant]:
    for user, weights in _constants(module, _WEIGHTS):
        how = functools.partial(_copy_neighbouring_channel, axis=0 if user == "tosa.conv2d" else -1)
        yield functools.partial(weights.change, how)


def _bias_dropped(module: Operation, _outputs: Sequence[Array]) -> Iterator[Plant]:
    for _, bias in _constants(module, _BIASES):
        if (values := _values(bias.operation)).squeeze().ndim == 1 and values.any():
            yield functools.partial(bias.change, np.zeros_like)


def _padding_shifted(module: Operation, _outputs: Sequence[Array]) -> Iterator[Plant]:
    for operation in named(module, *_CONVOLUTIONS):
        top, bottom, left, right = operation.attributes["pad"]
        if right:
            shifted = ir.DenseI64ArrayAttr.get([top, bottom, left + 1, right - 1])
            yield functools.partial(operation.attributes.__setitem__, "pad", shifted)


def _constant_output(module: Operation, outputs: Sequence[Array]) -> Iterator[Plant]:
    *body, returning = _body(module)
    like = next(each for each in body if _name(each) in _CONSTANTS)
    for position, values in enumerate(outputs):
        if values.dtype == np.uint8:  # No constant may be unsigned. The last operator adds 128.
            signed = (values ^ 0x80).view(np.int8)
            yield functools.partial(_feed, returning.operands[position].owner, 0, like, signed)
        else:
            yield functools.partial(_feed, returning, position, like, values)


def _one_step_bias(module: Operation, _outputs: Sequence[Array]) -> Iterator[Plant]:
    for operation in named(module, "tosa.rescale"):
        zero_point = _Constant.behind(operation, _OUTPUT_ZERO_POINT)
        if zero_point and tosa.element(operation.result) in ("i8", "ui8"):
            yield functools.partial(zero_point.change, lambda old: old + np.int8(old < 127))


def _clamp_input(convolution: Operation) -> None:
    given = convolution.operands[0]
    bounds = {"min_val": -_CLAMP, "max_val": _CLAMP}
    attributes = {name: ir.FloatAttr.get_f32(value) for name, value in bounds.items()}
    clamp = ir.Operation.create(
        "tosa.clamp", [given.type], [given], attributes, ip=ir.InsertionPoint(convolution)
    )
    convolution.operands[0] = clamp.result


def _large_values_clamped(module: Operation, _outputs: Sequence[Array]) -> Iterator[Plant]:
    for operation in named(module, *_CONVOLUTIONS):
        if tosa.element(operation.operands[0]) == "f32":
            yield functools.partial(_clamp_input, operation)


# Each gives the places where its fault can be planted, in the model's order.
KINDS: dict[str, Callable[[Operation, Sequence[Array]], Iterator[Plant]]] = {
    "Weights zeroed": _weights_zeroed,
    "Weights transposed": _weights_transposed,
    "One channel wrong": _one_channel_wrong,
    "Bias dropped": _bias_dropped,
    "Padding shifted": _padding_shifted,
    "Constant output": _constant_output,
    "One-step bias": _one_step_bias,
    "Large values clamped": _large_values_clamped,
}


def count_places(bytecode: bytes, kind: str, outputs: Sequence[Array]) -> int:
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.parse(bytecode)
        return len([*KINDS[kind](module.operation, outputs)])


def planted(bytecode: bytes, kind: str, place: int, outputs: Sequence[Array]) -> bytes:
    """`outputs` are right for one input, which makes them the constant that is hardest to catch."""
    with ir.Context(), ir.Location.unknown():
        module = ir.Module.parse(bytecode)
        [*KINDS[kind](module.operation, outputs)][place]()
        module.operation.write_bytecode(written := io.BytesIO(), PORTABLE_BYTECODE_VERSION)
    return written.getvalue()
