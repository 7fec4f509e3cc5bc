"""conformance_test"""

load("@rules_python//python:defs.bzl", "py_test")

visibility(["//benchmarks", "//tests/..."])

_NODE_TESTS = "//tools/locks:onnx_node_tests.install"

def conformance_test(name, format, **kwargs):
    """Declares a test that runs the suite of "onnx" or "tflite"."""
    main = "//benchmarks/conformance:%s_suite.py" % format
    py_test(
        name = name,
        srcs = [main],
        main = main,
        data = ["//docs:%s-operators.md" % format] + ([_NODE_TESTS] if format == "onnx" else []),
        env = {"ONNX_NODE_TESTS": "$(rootpath %s)" % _NODE_TESTS} if format == "onnx" else {},
        legacy_create_init = 0,
        deps = ["//benchmarks/conformance:" + format],
        **kwargs
    )
