"""transformers and timm models through the real stages, without Bazel."""

import json

import pytest

from iree_bench.base.errors import UserError
from iree_bench.contracts.workload import AtShape, Generation
from iree_bench.formats.torch.huggingface.model import HuggingfaceModel
from iree_bench.presets import rewriting
from iree_bench.presets.kernels import cpus
from tests.hub import tiny
from tests.support.pipeline import Pipeline


def pipeline_of(folder, **declaration):
    data = [*folder.iterdir()]
    return Pipeline(
        HuggingfaceModel, folder.parent, folder / "config.json", data=data, **declaration
    )


def with_speed(pipeline):
    """Returns what the preset says that it did."""
    cpu, fast = cpus.describe("x86_64", {"avx2"}), pipeline.folder / "fast.mlirbc"
    applied = rewriting.rewrite(pipeline.externalized(), [], fast, cpu, is_compact=False)
    pipeline.compile(mlir=fast)
    return applied


@pytest.mark.parametrize(
    ("name", "types"),
    [
        ("timm", [["1x3x160x160xf32"], ["1x1000xf32"]]),
        pytest.param("vit", [["1x3x32x32xf32"], ["1x2xf32"]], marks=pytest.mark.slow),
        pytest.param("whisper", [["1x80x32xf32"], ["1x16x24xf32"]], marks=pytest.mark.slow),
    ],
)
def test_the_inputs_come_from_the_configuration(tmp_path, name, types):
    pipeline = pipeline_of(tiny.saved(tmp_path, name))
    assert pipeline.types() == types
    assert pipeline.verdict() == "verified"


def test_an_operator_that_iree_lacks_is_computed_from_the_weights(tmp_path):
    result = pipeline_of(tiny.saved(tmp_path, "hubert")).benchmark(deadline=0)
    assert (result.reason, result.check.verdict) == (None, "verified")
    assert "Operators that IREE refuses" in result.repairs[0]


def test_an_architecture_that_iree_cannot_compile_is_refused_at_import(tmp_path):
    pipeline = pipeline_of(tiny.saved(tmp_path, "vit"))
    classifier = pipeline.model._flat.model.classifier
    classifier.register_forward_hook(lambda _layer, _inputs, logits: logits.histc(2)[None])
    with pytest.raises(UserError, match=r"(?s)it lacks torch.aten.histc.*can't be exported"):
        pipeline.imported()


def test_a_sharded_encoder_takes_any_number_of_tokens(tmp_path):
    folder = tiny.saved(tmp_path, "bert", max_shard_size="50KB")
    pipeline = pipeline_of(folder, inputs=["1x?xi64"] * 2).compile()
    for size in (3, 200):
        result = pipeline.benchmark(deadline=0, **pipeline.with_workload(AtShape(size)))
        assert (result.reason, result.check.verdict) == (None, "verified")


@pytest.mark.parametrize(("name", "weights"), [("llama", "bfloat16"), ("gpt2", "int8")])
def test_generating_from_narrow_weights(tmp_path, name, weights):
    folder, declared = tiny.saved(tmp_path, name), {"context_length": 64, "weights": weights}
    applied = with_speed(module := pipeline_of(folder, **declared))
    assert applied[0].startswith("Matmuls")

    # A model of its own, as in the action, since exporting replaced the layers of the first.
    pipeline = pipeline_of(folder, **declared)
    vars(pipeline.files).update(vars(module.files))
    pipeline.model.archives, pipeline.compiled = module.model.archives, module.compiled
    run = pipeline.with_workload(Generation(prompt_tokens=37, new_tokens=9))
    result = pipeline.benchmark(deadline=0, **run)
    assert (result.reason, result.check.verdict) == (None, "verified")
    assert (
        result.metrics["parameter_size"].median
        < 0.6 * (folder / "model.safetensors").stat().st_size
    )
    assert result.metrics["tokens_per_second"].median == pytest.approx(1e9 / result.latency.median)

    def wrong_last_step(logits):
        return logits[[*range(8), 7]]

    assert pipeline.judge(wrong_last_step).verdict == "failed"
    if weights == "bfloat16":
        sources = [folder / "config.json", folder / "model.safetensors"]
        peer = pipeline.peer("huggingface", sources=sources, **run)
        assert (peer.check.verdict, "in bfloat16" in peer.name) == ("verified", True)


@pytest.mark.parametrize(
    ("name", "length", "message"),
    [
        ("bert", 64, "isn't a causal language model"),
        ("gpt2", 2048, "the model has 1024 positions"),
        ("gpt_neo", 64, "gives other logits with a KV cache of a fixed size"),
        ("mamba", 64, "keeps some other state than keys and values"),
    ],
)
def test_a_model_that_cannot_generate(tmp_path, name, length, message):
    with pytest.raises(UserError, match=message):
        pipeline_of(tiny.saved(tmp_path, name), context_length=length).externalized()


def test_no_code_of_the_models_own_is_run(tmp_path):
    folder, mark = tiny.saved(tmp_path, "bert"), tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "own"}))
    with pytest.raises(UserError, match="code of its own, which is never run"):
        pipeline_of(folder)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("pytorch_model.bin", "has no model.safetensors"), ("model.safetensors", "can't be loaded")],
)
def test_only_whole_safetensors_are_read(tmp_path, name, message):
    weights = tiny.saved(tmp_path, "bert") / "model.safetensors"
    half = weights.read_bytes()[: weights.stat().st_size // 2]
    weights.unlink()
    weights.with_name(name).write_bytes(half)
    with pytest.raises(UserError, match=message):
        pipeline_of(weights.parent)
