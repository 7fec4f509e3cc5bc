"""Finding a model on Hugging Face by its name."""

import json

import pytest

from iree_bench.base.errors import UserError
from iree_bench.declare import hub_model
from iree_bench.net import hub
from iree_bench.net.hub import HubModel
from tests.support.hub import COMMIT, repository
from tests.support.server import serving

CONFIG = {"config.json": b'{"model_type": "bert"}'}
WEIGHTS = {"model.safetensors": b"weights"}


def index(*shards):
    return {
        "model.safetensors.index.json": json.dumps({"weight_map": dict(enumerate(shards))}).encode()
    }


@pytest.fixture
def server(monkeypatch, tmp_path):
    with serving({}) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("IREE_BENCH_HOME", str(tmp_path))
        yield server


def fetch():
    with hub_model.downloaded(pinned := hub_model.pin(HubModel("a/b"))) as paths:
        return pinned.revision, [*paths]


@pytest.mark.parametrize(
    ("source", "model"),
    [
        ("hf://a/b.1-c", HubModel("a/b.1-c")),
        ("HF://a/b/", HubModel("a/b")),
        ("hf://a/b@refs/pr/1/onnx/my net.onnx", HubModel("a/b", "refs/pr/1", "onnx/my net.onnx")),
        ("https://huggingface.co/a/b/tree/v2?x", HubModel("a/b", "v2")),
        ("https://huggingface.co/a/b/blob/main/x.onnx", None),
        ("a/b", None),
    ],
)
def test_names(source, model):
    assert hub.model_at(source) == model


def test_a_name_needs_its_owner():
    with pytest.raises(UserError, match="Write hf://OWNER/NAME"):
        hub.model_at("hf://gpt2")


def test_only_the_configuration_and_safetensors_are_fetched(server, monkeypatch):
    shards = {"1.safetensors": b"1", "2.safetensors": b"2"}
    others = {"pytorch_model.bin": b"pickle", "modeling.py": b"code"}
    server.files |= repository("a/b", others | shards | index(*shards) | CONFIG)
    monkeypatch.setenv("HF_TOKEN", "secret")
    server.token = "secret"
    assert fetch() == (COMMIT, [*CONFIG, *index(), *shards])
    assert len(server.requests) == 5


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


def test_a_gated_model(server):
    server.files |= repository("a/b", CONFIG | WEIGHTS, gated="manual")
    server.faults = [{}, {"status": 401}]
    with pytest.raises(UserError, match=r"(?s)a/b is gated.*Accept its terms.*HF_TOKEN"):
        fetch()
