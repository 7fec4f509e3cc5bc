"""The operator suite's models. Each is all the cases of one operator and type, so that it is quick."""

load("@bazel_skylib//rules:run_binary.bzl", "run_binary")
load("//bench_rules:defs.bzl", "iree_import", "iree_model")

visibility("//benchmarks/...")

_PRECISIONS = {"float32": "fp32", "uint8": "int8"}

def _groups(operator, format, float32 = None, uint8 = None, rtol = 0):
    """`float32` is that type's atol, and `uint8` its steps. None leaves the type out."""
    return [
        struct(
            atol = atol,
            dtype = dtype,
            format = format,
            name = operator + "_" + dtype,
            operator = operator,
            rtol = rtol if dtype == "float32" else 0,
            tags = [_PRECISIONS[dtype], format, operator],
        )
        for dtype, atol in {"float32": float32, "uint8": uint8}.items()
        if atol != None
    ]

GROUPS = (
    _groups("add", "tflite", float32 = 1e-7, uint8 = 1) +
    _groups("global_pool", "tflite", float32 = 1e-3, uint8 = 1) +
    _groups("max_pool", "onnx", float32 = 1e-3, uint8 = 1) +
    _groups("integer_max_pool", "onnx", uint8 = 1) +
    _groups("average_pool", "onnx", float32 = 1e-3, uint8 = 1) +
    _groups("ceil_counted_pool", "onnx", float32 = 1e-3, uint8 = 1) +
    _groups("l2_pool", "onnx", float32 = 1e-3) +
    _groups("dilated_l2_pool", "onnx", float32 = 1e-3) +
    _groups("dense", "tflite", float32 = 1e-3, rtol = 0.01, uint8 = 1) +
    _groups("tiny_dense", "tflite", uint8 = 1) +
    _groups("concatenate", "tflite", float32 = 0, uint8 = 0) +
    _groups("convolution", "tflite", uint8 = 1) +
    _groups("depthwise", "tflite", uint8 = 2)
)

# What goes wrong with these operators unless the import repairs them.
REPAIRED = {
    "ceil_counted_pool": "Where ceil mode lets a window reach past the padding, IREE 3.14 counts that part in the average. ONNX doesn't.",
    "dilated_l2_pool": "IREE 3.14 can't compile onnx.LpPool with dilations.",
    "integer_max_pool": "IREE 3.14 compares onnx.MaxPool's uint8 values as if they were signed.",
}

def operator_model(name, group):
    """Declares a group's file and its iree_model, and `<name>_unrepaired` if it needs a repair.

    Args:
      name: The model's name.
      group: One of GROUPS.
    """
    src = name + "." + group.format
    run_binary(
        name = name + ".source",
        outs = [src],
        args = [group.operator, group.dtype, "$(execpath %s)" % src],
        tool = group.format + "_cases",
        tags = ["manual"],
    )
    iree_model(
        name = name,
        src = src,
        atol = group.atol,
        rtol = group.rtol,
        max_saturation = 0.25,
        labels = {"weights": "seeded"},
    )
    if group.operator in REPAIRED:
        iree_import(name = name + "_unrepaired", model = name, repairs = False)
