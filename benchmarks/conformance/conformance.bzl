"""conformance_test"""

load("//bench_rules/private:python_rules.bzl", "python_test")

visibility(["//benchmarks", "//tests/..."])

_NODE_TESTS = {"ONNX_NODE_TESTS": "//tools/locks:onnx_node_tests.install"}
_CUDA_DRIVER = "//tools/emulator:cuda/libcuda.so"

def conformance_test(name, format, on_cuda = False, **kwargs):
    """Declares a test that runs the suite of "onnx" or "tflite", on this machine's CPU or on the emulator."""
    named = (_NODE_TESTS if format == "onnx" else {}) | ({"CUDA_DRIVER": _CUDA_DRIVER} if on_cuda else {})
    python_test(
        name = name,
        main = "//benchmarks/conformance:%s_suite.py" % format,
        data = ["//docs:%s-operators.md" % format] + named.values() + (["//tools/iree_bench/stages:translate"] if on_cuda else []),
        env = {variable: "$(rootpath %s)" % label for variable, label in named.items()},
        deps = ["//benchmarks/conformance:" + format],
        **kwargs
    )
