"""bench add and bench pin."""

import gzip
import hashlib
import shutil

import onnx
import pytest

from tests.support import hub, onnx_models, tflite_models
from tests.support.server import serving
from tests.support.workspace import CHECKOUT

TFLITE = tflite_models.classifier("uint8")


def test_a_url_gives_a_declaration_that_builds_as_printed(workspace):
    packed = gzip.compress(TFLITE + bytes(str(workspace.root), "utf-8"))
    with serving({"/My%20Net.TFLITE.gz": packed}) as server:
        server.faults = [{"status": 503}, {"cut_after": 100}]
        printed = workspace.bench("add", f"{server.url}/My%20Net.TFLITE.gz").stdout
    assert server.requests[-1][1] == "bytes=100-"
    assert f'sha256 = "{hashlib.sha256(packed).hexdigest()}"' in printed
    assert "# Takes x (1x16xui8)\n# Returns scores (1x8xui8)" in printed

    module, _, build = printed.partition("# BUILD.bazel")
    original = (workspace.root / "MODULE.bazel").read_text()
    workspace.extend_module(module.split("\n", 2)[2])
    workspace.write("added/BUILD.bazel", build)
    workspace.bazel("build", "//added:my_net")  # With the server gone.
    workspace.write("MODULE.bazel", original)


def saved_with_weights(folder, **options):
    folder.mkdir(parents=True)
    model, outside = onnx_models.dense(**options), {"save_as_external_data": True}
    onnx.save(model, folder / "net.onnx", location="net.onnx.data", **outside)
    return {each.name: each.read_bytes() for each in folder.iterdir()}


def test_a_file_on_the_hub_is_written_with_its_weights_and_a_benchmark_at_two_sizes(
    workspace, monkeypatch, tmp_path
):
    module = (workspace.root / "MODULE.bazel").read_text()
    workspace.write("MODULE.bazel", module + 'iree = "ours"\n')
    workspace.write("written/BUILD", "# Ours.\n")
    saved = saved_with_weights(tmp_path / "saved", batch="n")
    options = ["--write", "--name=sized", "--inputs", "?x64xf32", "--shapes", "2", "9"]
    with hub.serving_hub(hub.repository("a/b", {f"onnx/{x}": saved[x] for x in saved})) as server:
        monkeypatch.setitem(workspace.environment, "HF_HOME", str(tmp_path))
        monkeypatch.setitem(workspace.environment, "HF_ENDPOINT", server.url)
        said = workspace.bench("add", "hf://a/b/onnx/net.onnx", *options, folder="written").stdout
    try:
        assert hub.COMMIT in (workspace.root / "MODULE.bazel").read_text()
        results = workspace.results(said.split()[-1]).values()
    finally:
        workspace.write("MODULE.bazel", module)
        shutil.rmtree(workspace.root / "written")
    assert {(x["size"], x["check"]["verdict"]) for x in results} == {
        (2, "verified"),
        (9, "verified"),
    }
    assert len({x["digests"]["module"] for x in results}) == 1


@pytest.mark.parametrize(
    ("build", "message"),
    [
        ('[filegroup(name = x + "_module") for x in ["net"]]', "already declares net_module"),
        ('filegroup(name = "net_benchmark.plan")', "so nothing was changed"),
    ],
)
def test_a_package_is_never_left_broken(workspace, build, message):
    file = workspace.write("taken/BUILD", build)
    workspace.write("taken/net.tflite", TFLITE)
    assert message in workspace.bench("add", "taken/net.tflite", "--write", status=2).stderr
    assert file.read_text() == build


def test_a_path_with_a_dynamic_dimension(workspace):
    workspace.write("zoo/BUILD.bazel", "")
    workspace.write("zoo/files/net.onnx", onnx_models.dense(batch="n").SerializeToString())
    refused = workspace.bench("add", "net.onnx", folder="zoo/files", status=2)
    assert 'Set inputs = ["?x64xf32"]' in refused.stderr
    assert not refused.stdout

    printed = workspace.bench("add", "net.onnx", "--inputs", "4x64xf32", folder="zoo/files").stdout
    assert printed.startswith("# zoo/BUILD.bazel\n")
    assert "# Returns y (4x8xf32)" in printed
    workspace.write("zoo/BUILD.bazel", printed)
    workspace.bazel("build", "//zoo:net")


def test_a_local_file_brings_the_weights_beside_it(workspace, tmp_path):
    saved_with_weights(tmp_path / "elsewhere")
    workspace.write("beside/BUILD.bazel", "")
    workspace.bench("add", "--write", tmp_path / "elsewhere/net.onnx", folder="beside")
    assert 'data = ["net.onnx.data"]' in (workspace.root / "beside/BUILD.bazel").read_text()
    workspace.bazel("build", "//beside:net_module")


def test_an_input_that_is_a_shape(workspace):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17]>
        net (float[2, 6] x, int64[2] shape) => (float[a, b] y) { y = Reshape(x, shape) }""")
    workspace.write("fixed/net.onnx", model.SerializeToString())
    workspace.write("fixed/BUILD.bazel", "")
    printed = workspace.bench("add", "fixed/net.onnx", '--fixed_inputs={"shape": [3, 4]}').stdout
    assert "# Returns y (3x4xf32)" in printed
    workspace.write("fixed/BUILD.bazel", printed)
    workspace.bazel("build", "//fixed:net")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["add", "gone.onnx"], "gone.onnx can't be read"), (["pin"], "This workspace has no catalog")],
)
def test_mistakes(workspace, arguments, message):
    assert message in workspace.bench(*arguments, status=2).stderr


@pytest.mark.slow
def test_pinning_lets_a_published_model_build(new_workspace):
    copy = new_workspace()
    ignored = shutil.ignore_patterns(".*", "bazel-*", "tests")
    shutil.copytree(CHECKOUT, copy.root, ignore=ignored, dirs_exist_ok=True)
    published = "--//models:source=published"
    with serving({"/posenet.tflite": TFLITE, "/deeplabv3.tflite": b"<html>Sign in"}) as server:
        catalog = (copy.root / "models/catalog.bzl").read_text()
        catalog = catalog.replace("https://storage.googleapis.com/iree-model-artifacts", server.url)
        copy.write("models/catalog.bzl", catalog.replace("1x353x257x3xf32", "1x16xui8"))

        assert "./bazelw run //tools:bench -- pin posenet" in copy.error(
            "//models:posenet", published
        )
        pinned = copy.bench("pin", "deeplab_v3", "mobile_ssd", "posenet", "person_detect", status=1)
        assert pinned.stdout.splitlines() == [
            f"posenet: {hashlib.sha256(TFLITE).hexdigest()}",
            "person_detect: pinned already",
        ]
        assert "is a web page, not a model" in pinned.stderr
        assert "Not pinned: deeplab_v3, mobile_ssd." in pinned.stderr
        copy.bazel("build", "//models:posenet", published)
    copy.bazel("shutdown")
