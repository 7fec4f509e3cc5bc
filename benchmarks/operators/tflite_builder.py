"""Writes a TFLite file operator by operator, with no converter to fuse or reorder them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils


class Builder:
    """Tensors are known by their indices."""

    def __init__(self) -> None:
        self.model = schema.ModelT(3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        self.add_subgraph()

    def add_subgraph(self) -> None:
        self.graph = schema.SubGraphT(tensors=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def tensor(
        self,
        name: str,
        shape: Sequence[int],
        dtype: str = "float32",
        scale: npt.ArrayLike | None = None,
        zero: int = 0,
        data: npt.ArrayLike | None = None,
        signature: Sequence[int] | None = None,
    ) -> int:
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, dtype.upper()), name=name)
        tensor.shapeSignature, tensor.hasRank = signature, True
        if scale is not None:
            scales = np.atleast_1d(scale).tolist()
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[zero] * len(scales)
            )
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            raw = np.asarray(data).astype(dtype).tobytes()
            self.model.buffers.append(schema.BufferT(np.frombuffer(raw, np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def operator(
        self,
        code: int,
        inputs: Sequence[int],
        output: int,
        options: Any = None,
        custom: str | None = None,
    ) -> int:
        operator = schema.OperatorT(len(self.model.operatorCodes), list(inputs), [output])
        kind = type(options).__name__.removesuffix("T")
        if number := getattr(schema.BuiltinOptions, kind, None):
            operator.builtinOptions, operator.builtinOptionsType = options, number
        elif number := getattr(schema.BuiltinOptions2, kind, None):
            operator.builtinOptions2, operator.builtinOptions2Type = options, number
        self.model.operatorCodes.append(
            schema.OperatorCodeT(min(code, 127), customCode=custom, builtinCode=code)
        )
        self.graph.operators.append(operator)
        return output

    def export(
        self, inputs: Sequence[int], outputs: Sequence[int], signature: str | None = None
    ) -> bytes:
        """Ends the subgraph, and returns the file so far."""
        self.graph.inputs, self.graph.outputs = list(inputs), list(outputs)
        if signature:
            definition = schema.SignatureDefT(
                inputs=[schema.TensorMapT(f"in{i}", each) for i, each in enumerate(inputs)],
                outputs=[schema.TensorMapT(f"out{i}", each) for i, each in enumerate(outputs)],
                signatureKey=signature,
                subgraphIndex=len(self.model.subgraphs) - 1,
            )
            self.model.signatureDefs = [*(self.model.signatureDefs or []), definition]
        return self.serialize()

    def serialize(self) -> bytes:
        return bytes(flatbuffer_utils.convert_object_to_bytearray(self.model))
