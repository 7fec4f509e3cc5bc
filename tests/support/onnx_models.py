"""Builds small ONNX models."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64


def build(nodes, inputs, outputs, weights=(), opset=17, name="net"):
    graph = helper.make_graph(
        nodes,
        name,
        [helper.make_tensor_value_info(*value) for value in inputs],
        [helper.make_tensor_value_info(*value) for value in outputs],
        [numpy_helper.from_array(array, key) for key, array in dict(weights).items()],
    )
    domains = {node.domain: 1 for node in nodes} | {"": opset}
    opsets = [helper.make_opsetid(*entry) for entry in domains.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=8)


def dense(batch=1, tail=("Softmax", ""), **kwargs):
    weights = np.random.default_rng(0).normal(size=(64, 8)).astype(np.float32) / 4
    nodes = [
        helper.make_node("MatMul", ["x", "w"], ["logits"]),
        helper.make_node(tail[0], ["logits"], ["y"], domain=tail[1]),
    ]
    shapes = [("x", FLOAT, [batch, 64])], [("y", FLOAT, [batch, 8])]
    return build(nodes, *shapes, {"w": weights}, **kwargs)


def quantized_dense():
    """In the QDQ form that ONNX Runtime's quantizer writes."""
    values = np.random.default_rng(0).integers(-127, 128, (64, 32)).astype(np.int8)
    weights = {
        "w": values,
        "fine": np.float32(1 / 128),
        "coarse": np.float32(1 / 16),
        "zero": np.int8(0),
    }
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "fine", "zero"], ["xq"]),
        helper.make_node("DequantizeLinear", ["xq", "fine", "zero"], ["xd"]),
        helper.make_node("DequantizeLinear", ["w", "fine", "zero"], ["wd"]),
        helper.make_node("MatMul", ["xd", "wd"], ["product"]),
        helper.make_node("QuantizeLinear", ["product", "coarse", "zero"], ["yq"]),
        helper.make_node("DequantizeLinear", ["yq", "coarse", "zero"], ["y"]),
    ]
    return build(nodes, [("x", FLOAT, [4, 64])], [("y", FLOAT, [4, 32])], weights)


def embedding():
    table = np.arange(200, dtype=np.float32).reshape(50, 4)
    gather = helper.make_node("Gather", ["table", "ids"], ["y"])
    return build([gather], [("ids", INT64, [32])], [("y", FLOAT, [32, 4])], {"table": table})


def ill_conditioned():
    """Its sums nearly cancel, so the order of their terms shows in the result."""
    rng = np.random.default_rng(0)
    large = rng.normal(size=(256, 64)) * 1000
    weights = np.concatenate([large, rng.normal(size=large.shape) / 16 - large]).astype(np.float32)
    nodes = [
        helper.make_node("Concat", ["x", "x"], ["twice"], axis=1),
        helper.make_node("MatMul", ["twice", "w"], ["y"]),
    ]
    return build(nodes, [("x", FLOAT, [4, 256])], [("y", FLOAT, [4, 64])], {"w": weights})


def endless():
    body = helper.make_graph(
        [helper.make_node("Identity", ["go"], ["again"]), helper.make_node("Sin", ["a"], ["b"])],
        "body",
        [
            helper.make_tensor_value_info(*value)
            for value in [("i", INT64, []), ("go", TensorProto.BOOL, []), ("a", FLOAT, [4])]
        ],
        [
            helper.make_tensor_value_info(*value)
            for value in [("again", TensorProto.BOOL, []), ("b", FLOAT, [4])]
        ],
    )
    loop = helper.make_node("Loop", ["most", "yes", "x"], ["y"], body=body)
    constants = {"most": np.array(1 << 62), "yes": np.array(True)}
    return build([loop], [("x", FLOAT, [4])], [("y", FLOAT, [4])], constants)
