"""Edits a TFLite flatbuffer, as LiteRT's object tree."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from iree_bench.base import signature
from iree_bench.base.arrays import Array
from iree_bench.base.signature import Tensor
from iree_bench.check import perturbation
from iree_bench.importers import refusals

_Op, _Type = schema.BuiltinOperator, schema.TensorType
_HAS_WEIGHTS = (  # As their second input.
    _Op.BATCH_MATMUL,
    _Op.CONV_2D,
    _Op.DEPTHWISE_CONV_2D,
    _Op.FULLY_CONNECTED,
    _Op.TRANSPOSE_CONV,
)
_CALLS_SUBGRAPHS = ("IF", "WHILE", "CALL", "STABLEHLO_")
# For an operator that looks rows up: the positions of its table and its indices.
_LOOKUPS = {_Op.GATHER: (0, 1), _Op.EMBEDDING_LOOKUP: (1, 0)}
_KEEPS_VALUES = (_Op.CAST, _Op.EXPAND_DIMS, _Op.RESHAPE, _Op.SQUEEZE, _Op.STRIDED_SLICE)


def _text(name: bytes | None) -> str:
    return (name or b"").decode(errors="replace")


class Graph:
    """One entry point of a model. The converter and LiteRT both see it as the only one."""

    def __init__(self, data: bytes, entry_function: str | None) -> None:
        self.model: Any = flatbuffer_utils.read_model_from_bytearray(data)
        signatures = {_text(each.signatureKey): each for each in self.model.signatureDefs or []}
        # The converter calls it main, whatever the file does.
        if entry_function == "main" and len(signatures) < 2 and "main" not in signatures:
            entry_function = None
        chosen = signatures.get(
            signature.choose_function(entry_function, [*signatures] or ["main"])
        )

        self.main: Any = self.model.subgraphs[chosen.subgraphIndex if chosen else 0]
        self.main.name = b"main"
        self.main.inputs = self.main.inputs or []
        self.main.operators = self.main.operators or []
        self.model.subgraphs[0] = self.main
        self.model.signatureDefs = None
        self._tensor_names = [_text(tensor.name) for tensor in self.main.tensors]
        # A signature's names are the ones that the model's author chose.
        maps = [*(chosen.inputs or []), *(chosen.outputs or [])] if chosen else []
        self._names = dict(enumerate(self._tensor_names))
        self._names |= {each.tensorIndex: _text(each.name) for each in maps}

    def serialize(self) -> bytes:
        return bytes(flatbuffer_utils.convert_object_to_bytearray(self.model))

    def code(self, operator: Any) -> int:
        code = self.model.operatorCodes[operator.opcodeIndex]
        return int(flatbuffer_utils.get_builtin_code_from_operator_code(code))

    def is_constant(self, index: int) -> bool:
        return self.model.buffers[self.main.tensors[index].buffer].data is not None

    def operator(self, code: int, inputs: list[int], output: int, options: Any = None) -> Any:
        """Makes an operator, for the caller to put among the others."""
        operator = schema.OperatorT(len(self.model.operatorCodes), inputs, [output])
        self.model.operatorCodes.append(schema.OperatorCodeT(code, builtinCode=code))
        if options:
            kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            operator.builtinOptions, operator.builtinOptionsType = options, kind
        return operator

    def add_constant(self, values: Array, type_: int) -> int:
        self.model.buffers.append(schema.BufferT(values.ravel().view(np.uint8)))
        buffer = len(self.model.buffers) - 1
        self.main.tensors.append(schema.TensorT(list(values.shape), type_, buffer))
        return len(self.main.tensors) - 1

    def _producers(self) -> dict[int, Any]:
        return {index: operator for operator in self.main.operators for index in operator.outputs}

    def _describe(self, index: int, shape: Sequence[int | None]) -> Tensor:
        dtype = flatbuffer_utils.type_to_name(self.main.tensors[index].type).lower()
        return Tensor.from_numpy(self._names[index] or f"tensor{index}", shape, dtype)

    def stored(self, indices: Sequence[int]) -> list[Tensor]:
        """The tensors with the shapes that are stored for them."""
        return [self._describe(index, self.main.tensors[index].shape or []) for index in indices]

    def open_inputs(self, *, open_batch: bool) -> list[Tensor]:
        """The inputs, with the dimensions that the file leaves open. A batch has a default."""
        inputs = []
        for index in self.main.inputs:
            tensor = self.main.tensors[index]
            shape = [
                None if size < 0 else size for size in tensor.shapeSignature or tensor.shape or []
            ]
            if shape and not open_batch:
                shape[0] = tensor.shape[0]
            inputs.append(self._describe(index, shape))
        return inputs

    def cut(self, outputs: Sequence[str]) -> None:
        """Keeps only what the named tensors need."""
        computed = {self._tensor_names[index]: index for index in self._producers()}
        computed |= {self._names[index]: index for index in self._producers()}
        for name in outputs:
            if name not in computed:
                raise refusals.unknown_output(name, list(computed))
        self.main.outputs = [computed[name] for name in outputs]
        needed, kept = set(self.main.outputs), []
        for operator in reversed(self.main.operators):
            # One without outputs is there for its effect on a variable.
            if not operator.outputs or needed.intersection(operator.outputs):
                kept.append(operator)
                needed.update(operator.inputs or [])
        self.main.operators = kept[::-1]

    def refuse_custom_operators(self) -> None:
        """The converter would accept them, and the compiler fail on them."""
        computed = self._producers()
        for graph in self.model.subgraphs:
            for operator in graph.operators or []:
                if self.code(operator) == _Op.CUSTOM:
                    name = _text(self.model.operatorCodes[operator.opcodeIndex].customCode)
                    inputs = (operator.inputs or []) if graph is self.main else []
                    raise refusals.custom_operator(
                        name, [self._names[i] for i in inputs if i in computed]
                    )

    def drop_unused_subgraphs(self) -> None:
        names = [
            flatbuffer_utils.opcode_to_name(self.model, operator.opcodeIndex) or ""
            for operator in self.main.operators
        ]
        if not any(name.startswith(_CALLS_SUBGRAPHS) for name in names):
            self.model.subgraphs = [self.main]

    def repair_quantization(self) -> None:
        """Old converters gave a bias its filter's channel axis, which LiteRT now refuses."""
        for graph in self.model.subgraphs:
            for tensor in graph.tensors:
                if tensor.quantization and len(tensor.shape or []) == 1:
                    tensor.quantization.quantizedDimension = 0

    def make_static(self) -> None:
        """Goes by the stored shapes. With a dynamic batch, int8 models overflow IREE's stack."""
        for tensor in self.main.tensors:
            tensor.shapeSignature = None

    def dequantize_weights(self) -> None:
        """Gives each operator that has int8 weights but float activations float weights."""
        for operator in self.main.operators:
            if self.code(operator) not in _HAS_WEIGHTS:
                continue
            weights, output = (
                self.main.tensors[i] for i in (operator.inputs[1], operator.outputs[0])
            )
            data = self.model.buffers[weights.buffer].data
            if data is None or (weights.type, output.type) != (_Type.INT8, _Type.FLOAT32):
                continue
            # These weights are symmetric, so there is no zero point.
            later_axes = len(weights.shape) - weights.quantization.quantizedDimension - 1
            scale = np.reshape(weights.quantization.scale, [-1] + [1] * later_axes)
            values = np.frombuffer(data, np.int8).reshape(weights.shape) * scale
            operator.inputs[1] = self.add_constant(values.astype(np.float32), _Type.FLOAT32)

    def perturb_weights(self, perturb: perturbation.Perturber) -> None:
        for tensor in self.main.tensors:
            buffer = self.model.buffers[tensor.buffer]
            is_float = buffer.data is not None and tensor.type == _Type.FLOAT32
            if is_float and perturbation.is_weight(tensor.shape or []):
                buffer.data = perturb(np.frombuffer(buffer.data, np.float32)).view(np.uint8)

    def activation_count(self) -> int:
        """How many values the tensors that aren't constants hold together."""
        tensors = enumerate(self.main.tensors)
        return sum(math.prod(each.shape or []) for i, each in tensors if not self.is_constant(i))

    def table_sizes(self) -> dict[str, int]:
        sizes: dict[str, int] = {}
        origins = {index: self._names[index] for index in self.main.inputs}
        for operator in self.main.operators:
            if self.code(operator) in _KEEPS_VALUES and operator.inputs[0] in origins:
                origins[operator.outputs[0]] = origins[operator.inputs[0]]
            elif positions := _LOOKUPS.get(self.code(operator)):
                table, indices = (operator.inputs[position] for position in positions)
                if name := origins.get(indices):
                    size = self.main.tensors[table].shape[
                        getattr(operator.builtinOptions, "axis", 0)
                    ]
                    sizes[name] = min(size, sizes.get(name, size))
        return sizes

    def output_steps(self) -> dict[str, float]:
        steps = {}
        for index in self.main.outputs:
            producer = self._producers().get(index)
            if self.scale(index):
                steps[self._names[index]] = 1.0
            elif producer and self.code(producer) == _Op.DEQUANTIZE:
                steps[self._names[index]] = self.scale(producer.inputs[0])
        return steps

    def scale(self, index: int) -> float:
        """A quantized tensor's largest scale, or else 0."""
        tensor = self.main.tensors[index]
        is_integer = "INT" in flatbuffer_utils.type_to_name(tensor.type)
        scales = tensor.quantization.scale if is_integer and tensor.quantization else None
        return float(max(scales or [0]))
