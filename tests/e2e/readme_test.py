from tests.support import tflite_models
from tests.support.workspace import readme_example


def test_the_example(workspace):
    workspace.write("BUILD.bazel", readme_example("BUILD.bazel"))
    workspace.write("kws.tflite", tflite_models.classifier("int8"))
    workspace.bazel("build", "//:kws_rv32")
    assert b"embedded-elf-riscv_32" in (workspace.root / "bazel-bin/kws_rv32.vmfb").read_bytes()

    workspace.bazel("build", "//:edge_modules")

    assert "5 tests pass and 2 were skipped" in workspace.bazel("test", "//:all").stdout
    results = workspace.results("//:kws_test", "//:edge")
    assert results["kws_test"]["check"]["verdict"] == "verified"
    assert {(each["platform"], each["status"]) for each in results.values()} == {
        ("x86_64", "ok"),
        ("riscv64", "ok"),
        ("cuda", "skipped"),
    }


def test_a_tflite_user_gets_no_other_importer(workspace):
    model = 'iree_model(name = "m", src = "M.TFLITE.gz")'
    workspace.package("light", model, {"M.TFLITE.gz": b""})
    dependencies = workspace.bazel("cquery", "deps(//light:m)").stdout
    assert "iree_bench_tflite" in dependencies
    assert "iree_bench_onnx" not in dependencies
    assert "iree_bench_iree_compiler" not in dependencies
