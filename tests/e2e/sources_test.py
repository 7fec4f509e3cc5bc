import functools
import gzip
import hashlib
import http.server
import io
import os
import tarfile
import threading
import zipfile
from pathlib import Path

import onnx
import pytest

from tests.support import onnx_models, tflite_models
from tests.support.hub import serving_hub
from tests.support.workspace import ABS

TFLITE = tflite_models.classifier("uint8")
WHEEL = "zoo-1.0-py3-none-any.whl"


def sha256(contents):
    return hashlib.sha256(contents).hexdigest()


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return buffer.getvalue()


def tarred(name, contents, compression="gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}") as archive:
        info = tarfile.TarInfo(name)
        info.size = len(contents)
        archive.addfile(info, io.BytesIO(contents))
    return buffer.getvalue()


@pytest.fixture
def served(tmp_path, workspace):
    """The URL of a server of tmp_path, which is also the Hugging Face mirror."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        workspace.environment = {"HF_ENDPOINT": url}
        yield url
        server.shutdown()
    workspace.environment = {}
    workspace.extend_module("")


def test_local_files_however_they_were_saved(workspace):
    files = {
        "My Model.TFLITE": TFLITE,
        "m.tflite.gz": gzip.compress(TFLITE),
        "m.tar.gz": tarred("v1/m.tflite", TFLITE),
        "m.tar.xz": tarred("m.tflite", TFLITE, "xz"),
        "m.tar.bz2": tarred("m.tflite", TFLITE, "bz2"),
        "two.zip": zipped({"a.tflite": TFLITE, "b.mlir": ABS}),
    }
    build = """
    iree_model(name = "plain", src = "My Model.TFLITE", labels = {"by": "caf\u00e9 '$(x)'"})
    iree_model(name = "gzipped", src = "m.tflite.gz")
    iree_model(name = "sniffed", src = "m.tar.gz")
    iree_model(name = "xz", src = "m.tar.xz")
    iree_model(name = "bzip2", src = "m.tar.bz2")
    iree_model(name = "member", src = "two.zip", member = "a.tflite")
    genrule(name = "opaque", srcs = ["m.tflite.gz"], outs = ["blob"], cmd = "cp $< $@")
    iree_model(name = "generated", src = ":opaque", format = "tflite")
    iree_benchmark_suite(
        name = "s",
        models = [":plain", ":gzipped", ":sniffed", ":xz", ":bzip2", ":member", ":generated"],
        platforms = [P + "x86_64"],
        flags = QUICK,
    )"""
    workspace.package("local", build, files)
    results = workspace.results("//local:s")
    assert [result["check"]["verdict"] for result in results.values()] == ["verified"] * 7
    assert {result["digests"]["source"] for result in results.values()} == {sha256(TFLITE)}
    assert len({result["digests"]["module"] for result in results.values()}) == 1
    assert results["s_plain_x86_64_default"]["labels"] == {"by": "caf\u00e9 '$(x)'"}


def test_a_tflite_model_installs_no_other_framework(workspace):
    build = """
    iree_model(name = "m", src = "m.tflite")
    iree_benchmark_suite(name = "s", models = [":m"], platforms = [P + "x86_64"], flags = QUICK)"""
    workspace.package("light", build, {"m.tflite": TFLITE})
    workspace.bazel("test", "//light:s")
    built = Path(workspace.bazel("info", "output_path").stdout.strip())
    packages = {path.name for path in built.glob("*/bin/external/*/tools/locks/*/site-packages/*")}
    assert "ai_edge_litert" in packages
    assert not packages & {"jax", "keras", "tensorflow", "torch", "transformers"}


@pytest.mark.parametrize(("file", "own"), [("M.TFLITE.gz", "tflite"), ("m.onnx", "onnx")])
def test_a_tflite_or_onnx_user_gets_no_other_framework(workspace, file, own):
    build = f"""
    iree_model(name = "m", src = "{file}", external_parameters = True)
    iree_benchmark_suite(name = "s", models = [":m"], platforms = [P + "x86_64"], peer = True)"""
    workspace.package("light", build, {file: b""})
    dependencies = workspace.bazel("cquery", "deps(//light:s)").stdout
    frameworks = ("huggingface", "jax", "onnx", "tensorflow", "tflite", "torch")
    assert [each for each in frameworks if f"locks:{each}" in dependencies] == [own]
    assert not workspace.bazel("aquery", 'inputs(".*/ptxas", deps(//light:s))').stdout


def test_remote_files(workspace, served, tmp_path):
    (hub := tmp_path / "acme/net/resolve/main/onnx").mkdir(parents=True)
    onnx.save(onnx_models.dense(), hub / "m.onnx", save_as_external_data=True, location="m.data")
    (tmp_path / "m.tgz").write_bytes(tarred("abs.mlir", ABS.encode()))
    members = {
        "zoo/m.tflite": TFLITE,
        "zoo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: zoo\nVersion: 1.0\n",
        "zoo-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n",
    }
    (tmp_path / WHEEL).write_bytes(zipped(members))
    digests = {path.name: sha256(path.read_bytes()) for path in tmp_path.rglob("m.*")}
    workspace.extend_module(f"""
    iree.url_file(name = "by_url", url = "{served}/gone.tgz", mirrors = ["{served}/m.tgz"], sha256 = "{digests["m.tgz"]}")
    iree.huggingface_file(name = "graph", repo = "acme/net", path = "onnx/m.onnx", sha256 = "{digests["m.onnx"]}")
    iree.huggingface_file(name = "weights", repo = "acme/net", path = "onnx/m.data", sha256 = "{digests["m.data"]}")
    iree.wheel_file(name = "in_wheel", requirement = "{served}/{WHEEL}", path = "zoo/m.tflite", sha256 = "{sha256(TFLITE)}")
    iree.wheel_file(name = "not_in_wheel", requirement = "{served}/{WHEEL}", path = "m.tflite")
    use_repo(iree, "by_url", "graph", "weights", "in_wheel", "not_in_wheel")""")  # noqa: E501
    build = """
    iree_model(name = "url", src = "@by_url")
    iree_model(name = "hub", src = "@graph//:m.onnx", data = ["@weights"])
    iree_model(name = "wheel", src = "@in_wheel//:m.tflite")
    iree_benchmark_suite(
        name = "s", models = [":url", ":hub", ":wheel"], platforms = [P + "x86_64"], flags = QUICK
    )"""
    workspace.package("remote", build)
    verdicts = {r["model"]: r["check"]["verdict"] for r in workspace.results("//remote:s").values()}
    assert verdicts == {"url": "cross-checked", "hub": "verified", "wheel": "verified"}
    assert "has no m.tflite. Set path to one such as: ['zoo/m.tflite'" in workspace.error(
        "@not_in_wheel"
    )


def test_a_private_file_on_a_busy_hub(workspace, served, tmp_path):
    contents = os.urandom(16)  # Or Bazel's cache of downloads would have it.
    path = "/acme/net/resolve/refs%2Fpr%2F1/m.bin"
    with serving_hub({"/moved": contents}) as hub:
        hub.token, hub.redirects, hub.limits = "secret", {path: "/moved"}, {"/moved": 2}
        workspace.extend_module(f"""
        iree.huggingface_file(name = "gated", repo = "acme/net", revision = "refs/pr/1", path = "m.bin", sha256 = "{sha256(contents)}")
        use_repo(iree, "gated")""")  # noqa: E501
        workspace.environment = {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path)}
        assert "set HF_TOKEN" in workspace.error("@gated")
        (tmp_path / "token").write_text("secret\n")  # As `hf auth login` does.
        assert "secret" not in workspace.bazel("build", "@gated").stderr


def test_the_variable_outranks_a_login_and_a_public_file_survives_a_bad_token(
    workspace, served, tmp_path
):
    contents = os.urandom(16)
    (tmp_path / "token").write_text("login")
    with serving_hub({"/a/b/resolve/main/m.bin": contents}) as hub:
        hub.faults = [{"status": 401}] * 2  # For Bazel's own request, and for ours.
        workspace.extend_module(f"""
        iree.huggingface_file(name = "public", repo = "a/b", path = "m.bin", sha256 = "{sha256(contents)}")
        use_repo(iree, "public")""")  # noqa: E501
        workspace.environment = {
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(tmp_path),
            "HF_TOKEN": "old",
        }
        workspace.bazel("build", "@public")
    assert hub.authorizations == ["Bearer old", "Bearer old", None]


def test_a_missing_or_wrong_checksum(workspace, served, tmp_path):
    (tmp_path / "m.tflite").write_bytes(TFLITE)
    workspace.extend_module(f"""
    iree.url_file(name = "unpinned", url = "{tmp_path.as_uri()}/m.tflite")
    iree.url_file(name = "plain_http", url = "{served}/m.tflite")
    iree.url_file(name = "changed", url = "{served}/m.tflite", sha256 = "{"0" * 64}")
    iree.url_file(name = "mistyped", url = "{served}/m.tflite", sha256 = "abc")
    use_repo(iree, "unpinned", "plain_http", "changed", "mistyped")""")
    unpinned = workspace.error("@unpinned")
    assert "@unpinned has no checksum" in unpinned
    assert f'add sha256 = "{sha256(TFLITE)}"' in unpinned
    assert "@plain_http has no checksum" in workspace.error("@plain_http")
    changed = workspace.error("@changed")
    assert "@changed: can't get" in changed
    assert f"Checksum was {sha256(TFLITE)}" in changed
    assert '@mistyped: sha256 = "abc" isn\'t 64 hex digits' in workspace.error("@mistyped")


def test_a_bad_file_gets_its_target_cause_and_remedy(workspace):
    cases = {
        "empty.tflite": (b"", "empty.tflite is empty, not a model.\nDownload"),
        "half.tflite": (TFLITE[:400], "half.tflite is truncated or damaged"),
        "lfs.onnx": (
            b"version https://git-lfs.github.com/spec/v1",
            "lfs.onnx is a Git LFS pointer",
        ),
        "page.mlir": (b"<html>Sign in</html>", "page.mlir is a web page"),
        "wrong.onnx": (TFLITE, 'wrong.onnx holds tflite, not onnx.\nSet format = "tflite"'),
        "none.zip": (zipped({"labels.txt": b"cat"}), "none.zip holds no known model"),
        "heavy.zip": (
            zipped({"saved_model.pb": b"\x08\x01"}),
            "saved_model.pb in heavy.zip holds savedmodel, and its name doesn't say so.\n"
            'Add format = "savedmodel"',
        ),
    }
    build = f'[iree_model(name = "m_" + file, src = file) for file in {list(cases)}]'
    workspace.package("bad", build, {name: contents for name, (contents, _) in cases.items()})
    errors = workspace.error("//bad:all")
    for name, (_, message) in cases.items():
        assert f"//bad:m_{name}: {message}" in errors
