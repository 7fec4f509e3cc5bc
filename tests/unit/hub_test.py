"""Finding a model on Hugging Face by its name."""

import json
import time

import onnx
import pytest
from huggingface_hub import constants

from iree_bench.base.errors import UserError
from iree_bench.declare import hub_model, remote_files
from iree_bench.net import hub
from iree_bench.net.hub import HubPath
from tests.support import onnx_models
from tests.support.hub import COMMIT, repository, serving_hub
from tests.support.server import serving

CONFIG = {"config.json": b'{"model_type": "bert"}'}
WEIGHTS = {"model.safetensors": b"weights"}


def index(*shards):
    return {
        "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(shards))}).encode()
    }


@pytest.fixture
def server(monkeypatch, tmp_path):
    with serving_hub({}) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.delenv("HF_TOKEN", raising=False)
        monkeypatch.setenv("IREE_BENCH_HOME", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "token"))
        yield server


def fetch():
    model, paths = hub_model.download(HubPath("a/b"))
    return model.revision, [*paths]


@pytest.mark.parametrize(
    ("source", "model"),
    [
        ("hf://a/b.1-c", HubPath("a/b.1-c")),
        ("HF://a/b/", HubPath("a/b")),
        ("hf://a/b@refs/pr/1/onnx/my net.onnx", HubPath("a/b", "refs/pr/1", "onnx/my net.onnx")),
        ("https://huggingface.co/a/b/tree/v2?x", HubPath("a/b", "v2")),
        ("https://huggingface.co/a/b/blob/main/x.onnx", HubPath("a/b", "main", "x.onnx")),
        ("https://huggingface.co/a/b/blob/refs%2Fpr%2F1/a%20b", HubPath("a/b", "refs/pr/1", "a b")),
        ("hf://datasets/a/b/x.onnx", HubPath("datasets/a/b", "main", "x.onnx")),
        ("https://example.com/a/b", None),
        ("a/b", None),
    ],
)
def test_names(source, model):
    assert hub.parse(source) == model


def test_a_name_needs_its_owner():
    with pytest.raises(UserError, match="Write hf://OWNER/NAME"):
        hub.parse("hf://gpt2")


def test_only_the_configuration_and_safetensors_are_fetched(server, monkeypatch, caplog):
    caplog.set_level("INFO")  # As absl does.
    shards = {"1.safetensors": b"1", "2.safetensors": b"2"}
    others = {"pytorch_model.bin": b"pickle", "modeling.py": b"code"}
    server.files |= repository("a/b", others | shards | index(*shards) | CONFIG)
    monkeypatch.setenv("HF_TOKEN", "secret")
    server.token = "secret"
    assert fetch() == (COMMIT, [*CONFIG, *index(), *shards])
    assert {path.rpartition("/")[2] for path, _ in server.requests} == {
        "b",
        *CONFIG,
        *index(),
        *shards,
    }
    assert not caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (CONFIG | {"pytorch_model.bin": b""}, "has no model.safetensors.*can run code"),
        (CONFIG | {"onnx/model.onnx": b""}, "as hf://a/b/PATH: onnx/model.onnx"),
        (WEIGHTS, "has no config.json"),
        (WEIGHTS | {"config.json": b"{}"}, "neither a transformers nor a timm model"),
        (WEIGHTS | {"config.json": b"[" * 10**6}, "isn't JSON"),
        (CONFIG | index("../x.safetensors"), "something other than safetensors beside it"),
        (CONFIG | index("x.bin"), "something other than safetensors beside it"),
    ],
)
def test_a_model_that_cannot_be_used(server, files, message):
    server.files |= repository("a/b", files)
    with pytest.raises(UserError, match=f"(?s){message}"):
        fetch()


def test_an_absent_model(server):
    with pytest.raises(UserError, match="has no model a/b that you may see"):
        fetch()


def test_an_absent_file_and_a_folder(server):
    server.files |= repository("a/b", {"onnx/m": b"model"})
    with pytest.raises(UserError, match="has no file onnx in a/b at v2"):
        hub.download(HubPath("a/b", "v2", "onnx"))
    hub.download(HubPath("a/b", path="onnx/m"))
    with pytest.raises(UserError, match="onnx is a folder"):
        hub.download(HubPath("a/b", COMMIT, "onnx"))


def test_a_gated_model(server):
    server.files |= repository("a/b", CONFIG | WEIGHTS)
    server.faults = [{}, {"status": 401, "headers": {"X-Error-Code": "GatedRepo"}}]
    with pytest.raises(UserError, match=r"(?s)a/b is gated.*Accept its terms.*HF_TOKEN"):
        fetch()


def test_the_token_of_a_login_goes_to_the_hub_alone(server, tmp_path):
    server.files |= repository("a/b", {"m": b"model"})
    with serving({"/m": b"model"}) as storage:
        server.token = "secret"
        with pytest.raises(UserError, match="hf auth login"):
            hub.download(HubPath("a/b", path="m"))
        (tmp_path / "token").write_text("secret\n")
        # As the hub answers for a large file.
        headers = {"X-Repo-Commit": COMMIT, "X-Linked-Etag": "e", "X-Linked-Size": "5"}
        location = storage.url.replace("127.0.0.1", "localhost") + "/m"
        server.faults = [{"status": 302, "headers": headers | {"Location": location}}]
        assert hub.download(HubPath("a/b", path="m"))[1].read_bytes() == b"model"
    assert server.authorizations[-1] == "Bearer secret"
    assert storage.authorizations == [None]


@pytest.mark.parametrize("path", ["/api/models/a/b", f"/a/b/resolve/{COMMIT}/config.json"])
def test_a_busy_hub_gets_the_wait_that_it_asks_for(server, monkeypatch, path):
    server.files |= repository("a/b", CONFIG | WEIGHTS)
    server.limits, waits = {path: 199.5}, []
    monkeypatch.setattr(time, "sleep", lambda x: (waits.append(x), server.limits.clear()))
    assert fetch() == (COMMIT, [*CONFIG, *WEIGHTS])
    assert waits == [pytest.approx(200, abs=2)]


def test_a_hub_that_is_down_or_is_no_hub(server, monkeypatch):
    server.files["/api/models/a/b"] = b"<html>Sign in"
    with pytest.raises(UserError, match="Check the network, HF_ENDPOINT"):
        fetch()
    with serving({}) as gone:
        monkeypatch.setenv("HF_ENDPOINT", gone.url)
    with pytest.raises(UserError, match="refused"):
        fetch()


@pytest.mark.parametrize("is_on_hub", [True, False])
def test_a_file_brings_its_weights(server, tmp_path, is_on_hub):
    (folder := tmp_path / "saved").mkdir()
    options = {"save_as_external_data": True, "location": "m.onnx_data", "size_threshold": 0}
    onnx.save(onnx_models.dense(), folder / "m.onnx", **options)
    server.files |= repository("a/b", {f"onnx/{x.name}": x.read_bytes() for x in folder.iterdir()})
    server.files |= {f"/plain/{each.name}": each.read_bytes() for each in folder.iterdir()}
    address = HubPath("a/b", path="onnx/m.onnx") if is_on_hub else f"{server.url}/plain/m.onnx"
    with remote_files.downloaded(address, []) as (_, weights):
        assert weights.path.read_bytes() == (folder / "m.onnx_data").read_bytes()
    on_hub = HubPath("a/b", COMMIT, "onnx/m.onnx_data")
    assert weights.address == (on_hub if is_on_hub else f"{server.url}/plain/m.onnx_data")
