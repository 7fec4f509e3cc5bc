"""Edits a TFLite flatbuffer, as LiteRT's object tree."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from iree_bench.base import signature
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError
from iree_bench.base.signature import Tensor
from iree_bench.check import perturbation
from iree_bench.contracts.model import Quantization, Scales
from iree_bench.contracts.parts import Node
from iree_bench.formats import refusals

_Op, _Type = schema.BuiltinOperator, schema.TensorType
_OPERATOR_NAMES: dict[int, str] = {code: name for name, code in vars(_Op).items() if name.isupper()}
# How their names end.
_HAS_WEIGHTS = ("CONV", "CONV_2D", "FULLY_CONNECTED", "LSTM", "MATMUL", "RNN", "SVDF")
_CALLS_SUBGRAPHS = ("IF", "WHILE", "CALL", "STABLEHLO_")
# For an operator that looks rows up: the positions of its table and its indices.
_LOOKUPS = {_Op.GATHER: (0, 1), _Op.EMBEDDING_LOOKUP: (1, 0)}
_KEEPS_ORDER = (_Op.CAST, _Op.EXPAND_DIMS, _Op.RESHAPE, _Op.SQUEEZE)
_KEEPS_VALUES = (*_KEEPS_ORDER, _Op.STRIDED_SLICE)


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
        for number, subgraph in enumerate(self.model.subgraphs):  # The converter needs names.
            subgraph.name = subgraph.name or f"subgraph{number}".encode()
        self.main.name = b"main"
        self.main.inputs = self.main.inputs or []
        self.main.operators = self.main.operators or []
        self.model.subgraphs[0] = self.main
        self.model.signatureDefs = None
        self.model.operatorCodes = self.model.operatorCodes or []
        self._added_codes: dict[int, int] = {}
        self._tensor_names = [_text(tensor.name) for tensor in self.main.tensors]
        # A signature's names are the ones that the model's author chose.
        maps = [*(chosen.inputs or []), *(chosen.outputs or [])] if chosen else []
        self._names = dict(enumerate(self._tensor_names))
        self._names |= {each.tensorIndex: _text(each.name) for each in maps}
        self._tell_apart(self.main.inputs)
        self._tell_apart(self.main.outputs or [])

    def _tell_apart(self, indices: Sequence[int]) -> None:
        """Users name inputs and outputs, and a file may give several of them one name."""
        owners: dict[str, int] = {}
        for index in indices:
            if owners.setdefault(self.name(index), index) != index:
                self._names[index] = f"{self.name(index)}_{index}"

    def serialize(self) -> bytes:
        return bytes(flatbuffer_utils.convert_object_to_bytearray(self.model))

    def code(self, operator: Any) -> int:
        code = self.model.operatorCodes[operator.opcodeIndex]
        return int(flatbuffer_utils.get_builtin_code_from_operator_code(code))

    def is_constant(self, index: int) -> bool:
        return self.model.buffers[self.main.tensors[index].buffer].data is not None

    def operator_name(self, operator: Any) -> str:
        if self.code(operator) == _Op.CUSTOM:
            return _text(self.model.operatorCodes[operator.opcodeIndex].customCode)
        return _OPERATOR_NAMES.get(self.code(operator), f"operator {self.code(operator)}")

    def name(self, index: int) -> str:
        return self._names.get(index) or f"tensor{index}"

    def node(self, position: int) -> Node:
        """An operator has no name, so it goes by its first output's."""
        operator = self.main.operators[position]
        name = self.name(operator.outputs[0]) if operator.outputs else f"operator{position}"
        return Node(name, self.operator_name(operator))

    def dependents(self) -> set[int]:
        """The inputs and the state, and what is computed from their values."""
        found = set(self.main.inputs)
        for operator in self.main.operators:
            reads_input = self.code(operator) != _Op.SHAPE and found & set(operator.inputs or [])
            if reads_input or self.code(operator) == _Op.READ_VARIABLE:
                found.update(operator.outputs or [])
        return found

    def node_and_feeding(self, position: int) -> tuple[Node, list[str]]:
        """An operator, and the tensors at which the graph can be cut before it."""
        computed = self.dependents() - set(self.main.inputs)
        inputs = self.main.operators[position].inputs or []
        return self.node(position), [self.name(index) for index in inputs if index in computed]

    def loose_ends(self) -> list[int]:
        """The tensors that are computed and never read."""
        read = {index for operator in self.main.operators for index in operator.inputs or []}
        return [index for index in self._producers() if index not in read]

    def has_type(self, name: str) -> bool:
        return any(tensor.type == getattr(_Type, name) for tensor in self.main.tensors)

    def dtype(self, tensor: Any) -> np.dtype[Any]:
        return np.dtype(str(flatbuffer_utils.type_to_name(tensor.type)).lower())

    def contents(self, tensor: Any) -> Array | None:
        """A constant's values. Those of a sparse one are flat."""
        if (data := self.model.buffers[tensor.buffer].data) is None:
            return None
        values = np.frombuffer(data, self.dtype(tensor))
        return values if tensor.sparsity else values.reshape(tensor.shape or ())

    def dequantized(self, index: int) -> Array:
        tensor = self.main.tensors[index]
        quantization, values = tensor.quantization, self.contents(tensor)
        assert values is not None
        later_axes = max(values.ndim - quantization.quantizedDimension - 1, 0)
        zero = 0 if quantization.zeroPoint is None else quantization.zeroPoint
        scale, zero = (np.reshape(x, [-1] + [1] * later_axes) for x in (quantization.scale, zero))
        return np.asarray((values - zero) * scale, np.float32).reshape(values.shape)

    def zeros(self, index: int) -> Array:
        """What the tensor holds when its real values are zero."""
        tensor = self.main.tensors[index]
        zero = tensor.quantization.zeroPoint[0] if self.scale(index) else 0
        return np.full(tensor.shape or (), zero, self.dtype(tensor))

    def operator(
        self, code: int, inputs: list[int], output: int | None, options: Any = None
    ) -> Any:
        """Makes an operator, for the caller to put among the others."""
        if code not in self._added_codes:
            self._added_codes[code] = len(self.model.operatorCodes)
            self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        outputs = [] if output is None else [output]
        operator = schema.OperatorT(self._added_codes[code], inputs, outputs)
        if options:
            kind = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
            operator.builtinOptions, operator.builtinOptionsType = options, kind
        return operator

    def add_buffer(self, values: Array) -> int:
        self.model.buffers.append(schema.BufferT(values.ravel().view(np.uint8)))
        return len(self.model.buffers) - 1

    def add_constant(self, values: Array, type_: int) -> int:
        buffer = self.add_buffer(values)
        return self.add_tensor(schema.TensorT(list(values.shape), type_, buffer, hasRank=True))

    def add_tensor(self, tensor: Any) -> int:
        self._names[index := len(self.main.tensors)] = _text(tensor.name)
        self._tensor_names.append(_text(tensor.name))
        self.main.tensors.append(tensor)
        return index

    def _producers(self) -> dict[int, Any]:
        return {
            index: operator for operator in self.main.operators for index in operator.outputs or []
        }

    def _describe(self, index: int, shape: Sequence[int | None]) -> Tensor:
        dtype = flatbuffer_utils.type_to_name(self.main.tensors[index].type).lower()
        return Tensor.from_numpy(self.name(index), shape, dtype)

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
        computed |= {self.name(index): index for index in self._producers()}
        for name in outputs:
            if name not in computed:
                raise refusals.unknown_output(name, list(computed))
        self.keep_only([computed[name] for name in outputs])

    def keep_only(self, outputs: list[int]) -> None:
        self.main.outputs = outputs
        needed, kept = set(self.main.outputs), []
        for operator in reversed(self.main.operators):
            # One without outputs is there for its effect on a variable.
            if not operator.outputs or needed.intersection(operator.outputs):
                kept.append(operator)
                needed.update(operator.inputs or [])
        self.main.operators = kept[::-1]

    def refuse_custom_operators(self) -> None:
        """The converter would accept them, and the compiler fail on them."""
        for graph in self.model.subgraphs:
            for position, operator in enumerate(graph.operators or []):
                if self.code(operator) == _Op.CUSTOM:
                    if graph is self.main:
                        raise refusals.custom_operator(*self.node_and_feeding(position))
                    inner = Node(_text(graph.name), self.operator_name(operator))
                    raise refusals.custom_operator(inner, [])

    def refuse_other_types(self, ends: Sequence[int]) -> None:
        """Names the operator that takes or gives a type that no module can."""
        for index in ends:
            try:
                self.stored([index])
            except UserError as error:
                for position, operator in enumerate(self.main.operators):
                    if index in [*(operator.inputs or []), *(operator.outputs or [])]:
                        raise refusals.unsupported(
                            *self.node_and_feeding(position), error.cause
                        ) from error

    def fix_values(self, values: Mapping[str, Array]) -> None:
        """Turns these inputs into constants."""
        for index in [each for each in self.main.inputs if self.name(each) in values]:
            tensor, array = self.main.tensors[index], values[self.name(index)]
            tensor.shape = list(array.shape)
            tensor.buffer = self.add_buffer(array)
            self.main.inputs.remove(index)

    def drop_unused_subgraphs(self) -> None:
        names = map(self.operator_name, self.main.operators)
        if not any(name.startswith(_CALLS_SUBGRAPHS) for name in names):
            self.model.subgraphs = [self.main]

    def repair_quantization(self) -> bool:
        """Old converters gave a bias its filter's channel axis, which LiteRT now refuses."""
        biases = [
            tensor.quantization
            for graph in self.model.subgraphs
            for tensor in graph.tensors or []
            if tensor.quantization and len(tensor.shape or []) == 1
        ]
        was_wrong = any(each.quantizedDimension for each in biases)
        for each in biases:
            each.quantizedDimension = 0
        return was_wrong

    def make_static(self) -> None:
        """Goes by the stored shapes. With a dynamic batch, int8 models overflow IREE's stack."""
        for tensor in self.main.tensors:
            tensor.shapeSignature = None
        for index in self.main.inputs:  # Old files don't tell a scalar from an unknown rank.
            self.main.tensors[index].hasRank = True

    def dequantize_weights(self) -> None:
        """Gives each operator that has int8 weights but float activations float weights."""
        for operator in self.main.operators:
            is_float = (
                operator.outputs and self.main.tensors[operator.outputs[0]].type == _Type.FLOAT32
            )
            if is_float and self.operator_name(operator).endswith(_HAS_WEIGHTS):
                operator.inputs = [
                    self.add_constant(self.dequantized(i), _Type.FLOAT32)
                    if self._is_int8_weight(i)
                    else i
                    for i in operator.inputs
                ]

    def _is_int8_weight(self, index: int) -> bool:
        tensor = self.main.tensors[index]
        is_plain = index >= 0 and tensor.type == _Type.INT8 and not tensor.sparsity
        return bool(is_plain and self.is_constant(index) and self.scale(index))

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
        origins = {index: self.name(index) for index in self.main.inputs}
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

    def output_steps(self) -> dict[int, float]:
        steps, producers = {}, self._producers()
        for position, index in enumerate(self.main.outputs):
            producer = producers.get(index)
            if self.scale(index):
                steps[position] = 1.0
            elif producer and self.code(producer) == _Op.DEQUANTIZE:
                steps[position] = self.scale(producer.inputs[0])
        return steps

    def scales(self) -> Scales:
        def by_position(indices: Sequence[int]) -> dict[int, Quantization]:
            found = {}
            for position, index in enumerate(indices):
                stored = self.main.tensors[index].quantization
                if self.scale(index) and len(stored.scale) == 1:
                    zero_point = 0 if stored.zeroPoint is None else int(sum(stored.zeroPoint))
                    found[position] = Quantization(self.scale(index), zero_point)
            return found

        return Scales(by_position(self.main.inputs), by_position(self.main.outputs))

    def rankings(self) -> dict[int, tuple[int, int]]:
        """By the position of an output that holds classes: the tensor of scores, and its axis."""
        found, producers = {}, self._producers()
        for position, index in enumerate(self.main.outputs):
            while (producer := producers.get(index)) and self.code(producer) in _KEEPS_ORDER:
                index = producer.inputs[0]
            code = producer and self.code(producer)
            if producer and code == _Op.TOPK_V2 and index == producer.outputs[1]:
                found[position] = producer.inputs[0], -1
            elif producer and code in (_Op.ARG_MAX, _Op.ARG_MIN):
                axis = self.contents(self.main.tensors[producer.inputs[1]])
                found |= {} if axis is None else {position: (producer.inputs[0], axis.item())}
        return found

    def scale(self, index: int) -> float:
        """A quantized tensor's largest scale, or else 0."""
        tensor = self.main.tensors[index]
        is_integer = "INT" in flatbuffer_utils.type_to_name(tensor.type)
        scales = tensor.quantization.scale if is_integer and tensor.quantization else None
        return 0.0 if scales is None else float(max(scales, default=0))
