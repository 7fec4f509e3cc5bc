"""conformance_test"""

load("//bench_rules/private:python_rules.bzl", "python_test")

visibility(["//benchmarks", "//tests/..."])

_NODE_TESTS = "//tools/locks:onnx_node_tests.install"

def conformance_test(name, format, **kwargs):
    """Declares a test that runs the suite of "onnx" or "tflite"."""
    python_test(
        name = name,
        main = "//benchmarks/conformance:%s_suite.py" % format,
        data = ["//docs:%s-operators.md" % format] + ([_NODE_TESTS] if format == "onnx" else []),
        env = {"ONNX_NODE_TESTS": "$(rootpath %s)" % _NODE_TESTS} if format == "onnx" else {},
        deps = ["//benchmarks/conformance:" + format],
        **kwargs
    )
