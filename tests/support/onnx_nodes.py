"""Seeded one-node ONNX models, in the forms that each repair has to cover."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

MS = "com.microsoft"


class Fed(np.ndarray):
    """An array that is an input of the model, and not a constant."""


def model(op_type, inputs, outputs=1, opset=21, domain="", **attributes):
    """Returns the model and its inputs. `outputs` is a count, or a flag for each."""
    arrays = {f"in{i}": each for i, each in enumerate(inputs) if each is not None}
    fed = {name: np.asarray(each) for name, each in arrays.items() if isinstance(each, Fed)}
    flags = [True] * outputs if isinstance(outputs, int) else outputs
    names = [f"out{i}" if is_given else "" for i, is_given in enumerate(flags)]
    operands = [f"in{i}" if each is not None else "" for i, each in enumerate(inputs)]
    graph = helper.make_graph(
        [helper.make_node(op_type, operands, names, "node", domain=domain, **attributes)],
        "main",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in fed.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in names if name],
        [numpy_helper.from_array(np.asarray(x), k) for k, x in arrays.items() if k not in fed],
    )
    opsets = [helper.make_opsetid("", opset), *([helper.make_opsetid(domain, 1)] if domain else [])]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), list(fed.values())


class Draw:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def one(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def maybe(self, value):
        return self.one(None, value)

    def ints(self, low, high, count):
        return self.rng.integers(low, high, count, endpoint=True).tolist()

    def weights(self, *shape):
        return (self.rng.normal(size=shape) / 2).astype(np.float32)

    def floats(self, *shape):
        return self.weights(*shape).view(Fed)

    def stored(self, dtype, *shape, low=None, high=None):
        low = np.iinfo(dtype).min if low is None else low
        return self.rng.integers(low, high or np.iinfo(dtype).max, shape, dtype, endpoint=True)

    def integers(self, dtype, *shape, **limits):
        return self.stored(dtype, *shape, **limits).view(Fed)

    def scale_and_zero(self, dtype, size=1.0):
        zero = self.rng.integers(-9, 9) + 128 * (dtype == np.uint8)
        return [np.float32(self.rng.uniform(0.02, 0.04) * size), dtype(zero)]

    def quantized(self, dtype, *shape):
        return [self.integers(dtype, *shape), *self.scale_and_zero(dtype)]


def _window(draw, rank):
    attributes = {"kernel_shape": draw.ints(2, 3, rank), "strides": draw.ints(1, 3, rank)}
    if padding := draw.one(None, None, "SAME_UPPER", "SAME_LOWER"):
        return attributes | {"auto_pad": padding, "strides": draw.ints(1, 2, rank)}
    return attributes | {
        "pads": draw.ints(0, 1, 2 * rank),
        "dilations": draw.maybe(draw.ints(1, 2, rank)),
        "ceil_mode": draw.one(0, 1),
    }


def average_pool(draw):
    sizes = draw.ints(5, 9, draw.one(1, 2, 2, 3))
    attributes = _window(draw, len(sizes)) | {"count_include_pad": draw.one(0, 1)}
    return model("AveragePool", [draw.floats(1, 2, *sizes)], **attributes)


def max_pool(draw):
    sizes = draw.ints(5, 9, draw.one(1, 2, 2))
    x = draw.one(
        draw.floats(1, 2, *sizes), draw.integers(draw.one(np.uint8, np.int8), 1, 2, *sizes)
    )
    return model("MaxPool", [x], **_window(draw, len(sizes)))


def unsigned(draw):
    dtype = draw.one(np.uint8, np.uint32)
    x, half = draw.integers(dtype, 4, 8), np.iinfo(dtype).max // 2
    return draw.one(
        model("Abs", [x]),
        model("Cast", [np.abs(draw.floats(32)).clip(0, 1) * 255], to=onnx.TensorProto.UINT8),
        model("Clip", [x, draw.maybe(dtype(20)), dtype(half + 50)]),
        model(draw.one("Div", "Mod"), [x, draw.stored(dtype, 8, low=1)]),
    )


def lp_pool(draw):
    sizes = draw.ints(5, 9, draw.one(1, 2))
    return model(
        "LpPool", [draw.floats(1, 2, *sizes)], p=draw.one(1, 2, 3), **_window(draw, len(sizes))
    )


def conv_transpose(draw):
    rank, groups = draw.one(1, 2), draw.one(1, 2)
    inputs = [draw.floats(1, 4, *[4] * rank), draw.weights(4, 3, *draw.ints(3, 4, rank))]
    padding = draw.one(
        {"pads": draw.ints(0, 2, 2 * rank), "output_padding": draw.ints(0, 1, rank)},
        {"auto_pad": draw.one("SAME_UPPER", "SAME_LOWER")},
    )
    inputs.append(draw.maybe(draw.weights(3 * groups)))
    return model("ConvTranspose", inputs, group=groups, strides=draw.ints(2, 3, rank), **padding)


def resize(draw):
    mode = draw.one("nearest", "linear", "cubic")
    transformations = "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"
    scales = np.float32([1, 1, draw.one(0.5, 0.75, 1.5, 2), draw.one(0.6, 2, 3)])
    target = draw.one([scales], [None, np.array([1, 2, *draw.ints(2, 13, 2)])])
    return model(
        "Resize",
        [draw.floats(1, 2, *draw.ints(4, 7, 2)), None, *target],
        mode=mode,
        coordinate_transformation_mode=draw.one(*transformations),
        nearest_mode=draw.one("floor", "ceil", "round_prefer_floor", "round_prefer_ceil"),
        exclude_outside=draw.one(0, 0, 1) if mode == "cubic" else None,
    )


def grid_sample(draw):
    return model(
        "GridSample",
        [draw.floats(2, 2, 4, 5), (draw.floats(2, 3, 4, 2) * 2)],
        mode=draw.one("linear", "nearest", "cubic"),
        padding_mode=draw.one("zeros", "border", "reflection"),
        align_corners=draw.one(0, 1),
    )


def depth_to_space(draw):
    block = draw.one(2, 3)
    x = draw.floats(1, block * block * draw.one(1, 2), 2, 3)
    return model("DepthToSpace", [x], blocksize=block, mode=draw.one("DCR", "CRD"))


def pad(draw):
    mode = draw.one("constant", "edge", "reflect", "wrap")
    return model("Pad", [draw.floats(3, 4), np.array(draw.ints(0, 2, 4))], mode=mode)


def slice_(draw):
    step = draw.one(-3, -2, -1, -1, 1, 2)
    start, end = (
        [draw.one(0, 1, -7), draw.one(5, -1, 99, 6)]
        if step > 0
        else [draw.one(-1, 5, 99), draw.one(0, -99, 1)]
    )
    return model("Slice", [draw.floats(2, 7), *(np.array([x]) for x in (start, end, 1, step))])


def reverse_sequence(draw):
    time = draw.one(0, 1)
    inputs = [draw.floats(4, 4, 2), draw.integers(np.int64, 4, low=1, high=4)]
    return model("ReverseSequence", inputs, time_axis=time, batch_axis=1 - time)


def col_to_im(draw):
    inputs = [draw.floats(1, 8, 12), np.array([5, 6]), np.array([2, 2])]
    return model("Col2Im", inputs, strides=[2, 2], pads=[1, 1, 0, 1])


def determinant(draw):
    size = draw.one(1, 2, 3, 4)
    return model("Det", [draw.floats(*draw.one([], [2]), size, size)])


def non_max_suppression(draw):
    batch, corners = draw.one(1, 2), draw.floats(2, 12, 2)
    boxes = np.concatenate([corners, corners + 1], 2)[:batch].view(Fed)
    limits = [np.array([4]), np.float32([0.4]), np.float32([0.2])]
    return model("NonMaxSuppression", [boxes, draw.floats(batch, draw.one(1, 2), 12), *limits])


def recurrent(draw):
    op_type = draw.one("RNN", "GRU", "LSTM")
    direction, gates = (
        draw.one("forward", "reverse", "bidirectional"),
        {"RNN": 3, "GRU": 9, "LSTM": 12}[op_type],
    )
    count, is_lstm = 1 + (direction == "bidirectional"), op_type == "LSTM"
    inputs = [draw.floats(4, 2, 5), draw.weights(count, gates, 5), draw.weights(count, gates, 3)]
    inputs += map(
        draw.maybe, [draw.weights(count, 2 * gates), draw.integers(np.int32, 2, low=1, high=4)]
    )
    inputs.append(draw.maybe(draw.floats(count, 2, 3)))
    inputs += map(draw.maybe, [draw.floats(count, 2, 3), draw.weights(count, 9)] if is_lstm else [])
    reset = {"linear_before_reset": draw.one(0, 1)} if op_type == "GRU" else {}
    return model(op_type, inputs, 2 + is_lstm, hidden_size=3, direction=direction, **reset)


def fourier(draw):
    if draw.one(0, 1):
        window = draw.maybe(draw.weights(8))
        return model("STFT", [draw.floats(1, 20, 1), np.array(3), window, np.array(8)])
    parts = draw.one(1, 2)
    settings = {"onesided": draw.one(0, 1)} if parts == 1 else {"inverse": draw.one(0, 1)}
    return model("DFT", [draw.floats(1, 6, 8, parts), None, np.array(draw.one(1, 2))], **settings)


def quantize_linear(draw):
    dtype, block = draw.one(np.int8, np.uint8, np.int16, np.uint16), draw.one(0, 2)
    shape = [3, 2] if block else draw.one([4], [1])
    parameters = [
        np.abs(draw.weights(*shape)) / 50 + 0.01,
        draw.stored(dtype, *shape, low=0, high=99),
    ]
    if draw.one(0, 1):
        return model("QuantizeLinear", [draw.floats(3, 4), *parameters], block_size=block)
    return model("DequantizeLinear", [draw.integers(dtype, 3, 4), *parameters], block_size=block)


def q_linear(draw):
    dtype = draw.one(np.int8, np.uint8)
    x, y, out = (
        draw.quantized(dtype, 1, 4, 6, 6),
        draw.quantized(dtype, 1, 4, 6, 6),
        draw.scale_and_zero(dtype, 2),
    )
    probabilities = [np.float32(1 / 256), dtype(np.iinfo(dtype).min)]
    op_type, inputs, attributes = draw.one(
        ("Add", x + y + out, {}),
        ("Mul", x + y + out, {}),
        ("Sigmoid", x + probabilities, {}),
        ("LeakyRelu", x + out, {"alpha": 0.2}),
        ("Softmax", x + probabilities, {"axis": draw.one(1, -1), "opset": 13}),
        ("GlobalAveragePool", x + x[1:], {"channels_last": draw.one(0, 1)}),
        ("AveragePool", x + out, {"kernel_shape": [2, 2], "channels_last": draw.one(0, 1)}),
        ("Concat", out + x + y, {"axis": 1}),
        ("Where", [(draw.floats(1, 4, 6, 6) > 0), *x, *y, *out], {}),
    )
    built, fed = model(f"QLinear{op_type}", inputs, domain=MS)
    built.graph.node[0].attribute.extend(helper.make_attribute(*x) for x in attributes.items())
    return built, fed


def integer_convolution(draw):
    rank, group = draw.one(1, 2), draw.one(1, 2, 4)
    x, x_scale, x_zero = draw.quantized(np.uint8, 2, 4, *draw.ints(6, 9, rank))
    w = draw.stored(np.uint8, 8, 4 // group, *draw.ints(1, 3, rank))
    w_scale, w_zero = draw.scale_and_zero(np.uint8)
    scales, bias = draw.one(w_scale, abs(draw.weights(8)) / 20), draw.stored(np.int16, 8)
    quantized = [x, x_scale, x_zero, w, scales, w_zero, *draw.scale_and_zero(np.uint8, 20)]
    window = {name: draw.ints(1, 2, rank) for name in ("strides", "dilations")}
    window |= {"pads": draw.ints(0, 2, 2 * rank), "group": group}
    return draw.one(
        model("ConvInteger", [x, w, x_zero, w_zero], **window),
        model("QLinearConv", [*quantized, draw.maybe(bias.astype(np.int32))], **window),
    )


def integer_matmul(draw):
    (a, a_scale, a_zero), out = draw.quantized(np.uint8, 3, 16), draw.scale_and_zero(np.uint8, 20)
    b, b_scale, b_zero = (
        draw.stored(np.int8, 16, 16, low=-63, high=63),
        np.float32(0.02),
        np.int8(0),
    )
    bias, batched = draw.maybe(draw.weights(16)), draw.integers(np.uint8, 2, 3, 16)
    whole_bias = draw.stored(np.int32, 16, low=-999, high=999)
    gemm = [a, a_scale, a_zero, b, b_scale, b_zero, whole_bias, *draw.one([], out)]
    return draw.one(
        model("QGemm", gemm, domain=MS, transB=draw.one(0, 1)),
        model("QLinearMatMul", [batched, a_scale, a_zero, b, b_scale, b_zero, *out]),
        model("MatMulInteger", [batched, b, a_zero, b_zero]),
        model("MatMulIntegerToFloat", [a, b, a_scale, b_scale, a_zero, b_zero, bias], domain=MS),
        model("DynamicQuantizeMatMul", [draw.floats(3, 16), b, b_scale, b_zero, bias], domain=MS),
    )


def matmul_n_bits(draw):
    depth, bits = draw.one(32, 40, 96), 4
    blocks = -(-depth // 32)
    weights, scales = draw.stored(np.uint8, 6, blocks, 4 * bits), draw.weights(6 * blocks)
    zeros = draw.maybe(draw.stored(np.uint8, 6 * -(-blocks * bits // 8)))
    inputs = [draw.floats(1, 3, depth), weights, scales, zeros]
    return model("MatMulNBits", inputs, domain=MS, K=depth, N=6, bits=bits, block_size=32)


def fused(draw):
    x, skip, gamma, bias = (
        draw.floats(2, 3, 8),
        draw.floats(2, 3, 8),
        draw.weights(8),
        draw.weights(8),
    )
    convolution = [draw.floats(1, 2, 5, 5), draw.weights(3, 2, 3, 3), draw.maybe(draw.weights(3))]
    activation = draw.one(
        {"activation": "Relu"},
        {"activation": "Clip", "activation_params": [0.0, 0.5]},
        {"activation": "HardSigmoid", "activation_params": [0.3, 0.4]},
    )
    ids, segments = (draw.integers(np.int32, 2, 3, low=0, high=high) for high in (9, 1))
    tables = [draw.weights(rows, 8) for rows in (10, 5, 2)]
    mask, with_sum = np.int32([[1, 1, 0], [1, 1, 1]]).view(Fed), [True, False, False, True]
    return draw.one(
        model("Gelu", [x], domain=MS),
        model("BiasGelu", [x, bias], domain=MS),
        model("FastGelu", [x, draw.maybe(bias)], domain=MS),
        model("QuickGelu", [x], domain=MS),
        model(
            "SkipLayerNormalization", [x, skip, gamma, bias, draw.maybe(gamma)], with_sum, domain=MS
        ),
        model("SkipSimplifiedLayerNormalization", [x, skip, gamma], with_sum, domain=MS),
        model("SimplifiedLayerNormalization", [x, gamma]),
        model("LayerNormalization", [x, gamma, bias], opset=12),
        model("EmbedLayerNormalization", [ids, segments, *tables, gamma, bias, mask], 2, domain=MS),
        model("FusedMatMul", [x, skip], domain=MS, alpha=0.5, **{draw.one("transA", "transB"): 1}),
        model(
            "FusedGemm",
            [x[0], tables[0]],
            domain=MS,
            transB=1,
            activation="LeakyRelu",
            activation_alpha=0.1,
        ),
        model("FusedConv", convolution, domain=MS, **activation),
    )


def attention(draw):
    x, past = draw.floats(2, 4, 8), draw.maybe(draw.floats(2, 2, 2, 3, 4))
    keys = 4 if past is None else 7
    mask = draw.one(None, np.int32([keys, 2]), np.int32(np.arange(keys) < [[keys], [3]]))
    mask, settings = mask if mask is None else mask.view(Fed), {"domain": MS, "num_heads": 2}
    causal, bias = {"unidirectional": draw.one(0, 1)}, draw.weights(24)
    bytes_, scale, zero = draw.quantized(np.uint8, 2, 4, 8)
    weights = draw.stored(np.int8, 8, 24, low=-63, high=63)
    quantized = [bytes_, weights, bias, scale, np.float32(0.004), mask, zero, np.int8(0), past]
    pasts = [] if past is None else [None, past[0], past[1]]
    separate = [
        x,
        draw.floats(2, 4, 8),
        draw.floats(2, 4, 8),
        None if pasts else bias,
        mask,
        *pasts,
    ]
    positions, outputs = draw.one(np.array([1]), np.array([[0, 1, 2, 3]] * 2)), 1 + bool(pasts)
    rotary = [x, positions.view(Fed), draw.weights(8, 2), draw.weights(8, 2)]
    return draw.one(
        model(
            "Attention", [x, draw.weights(8, 24), bias, mask, past], outputs, **settings, **causal
        ),
        model("QAttention", quantized, outputs, **settings, **causal),
        model("MultiHeadAttention", separate, 2 * outputs - 1, **settings),
        model("RotaryEmbedding", rotary, domain=MS, interleaved=draw.one(0, 1)),
    )


FAMILIES = [
    attention,
    average_pool,
    col_to_im,
    conv_transpose,
    depth_to_space,
    determinant,
    fourier,
    fused,
    grid_sample,
    integer_convolution,
    integer_matmul,
    lp_pool,
    matmul_n_bits,
    max_pool,
    non_max_suppression,
    pad,
    q_linear,
    quantize_linear,
    recurrent,
    resize,
    reverse_sequence,
    slice_,
    unsigned,
]
