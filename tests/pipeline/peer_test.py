import json
from pathlib import Path

import pytest

from iree_bench.contracts.importing import ForPeer
from iree_bench.contracts.running import PeerProgram
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel
from iree_bench.runtime.commands import LATENCY_SAMPLES
from iree_bench.stages import framework
from tests.support import onnx_models, tflite_models
from tests.support.pipeline import QUICK, Pipeline, script

PEER = Path("tools/iree_bench/formats/sniffing_peer").absolute()


@pytest.fixture(scope="module")
def lite(tmp_path_factory):
    return Pipeline(TfliteModel, tmp_path_factory.mktemp("lite"), tflite_models.classifier("int8"))


def beside_peer(pipeline, folder, model=None, tools=(), **plan):
    framework.answer_with(ForPeer(source=None, output=folder / "peer"), model or pipeline.model)
    peer = PeerProgram((tools := dict(tools)).pop("peer_tool", PEER), folder / "peer")
    result = pipeline.benchmark(tools=tools, peer=peer, **plan)
    assert result.status == "ok", result.reason
    return result


def logged(folder, name, tool):
    (folder / name).mkdir()
    return script(folder / name, f'echo {name} "$@" >>{folder}/log; exec {tool} "$@"')


def test_they_take_turns_with_the_same_settings(lite, tmp_path):
    tools = {
        "peer_tool": logged(tmp_path, "theirs", PEER),
        "benchmark_module": logged(tmp_path, "ours", lite.files.benchmark_module),
    }
    result = beside_peer(lite, tmp_path, tools=tools, driver="local-task", threads=1)
    assert (result.peer.name, result.peer.check.verdict) == ("LiteRT 2.4.1", "verified")
    assert len(result.peer.latency.samples) == LATENCY_SAMPLES
    assert "LiteRT 2.4.1 takes" in result.peer_summary

    lines = (tmp_path / "log").read_text().splitlines()
    timed = [line.split() for line in lines if QUICK[0] in line or '"outputs":null' in line]
    turns = ["ours", "theirs", "theirs", "ours"] * (LATENCY_SAMPLES // 2)
    assert [words[0] for words in timed] == turns
    asked = json.loads(timed[1][1])
    assert (asked["threads"], asked["length"], asked["warm_up"]) == (1, "1x", "0")


def test_onnx_runtime(tmp_path):
    pipeline = Pipeline(OnnxModel, tmp_path, onnx_models.dense().SerializeToString())
    peer = beside_peer(pipeline, tmp_path).peer
    assert peer.name.startswith("ONNX Runtime 1.")
    assert (peer.check.verdict, peer.check.input_count) == ("verified", 4)


def test_a_wrong_peer_gets_no_number(lite, tmp_path):
    other = Pipeline(TfliteModel, tmp_path, tflite_models.classifier("int8", seed=1))
    result = beside_peer(lite, tmp_path, other.model)
    assert (result.peer, result.peer_ratio) == (None, None)
    assert "isn't timed, as it fails the check. Output 0" in result.warnings[-1]


def test_nor_does_one_that_crashes_while_it_is_timed(lite, tmp_path):
    crashing = script(
        tmp_path, f'case "$*" in *--outputs=*) exec {PEER} "$@";; esac; kill -SEGV $$'
    )
    result = beside_peer(lite, tmp_path, tools={"peer_tool": crashing})
    assert result.peer is None
    assert "died of SIGSEGV" in result.warnings[-1]
    assert len(result.metrics["latency"].samples) == LATENCY_SAMPLES


def test_a_format_without_one_says_so(lite):
    assert "a model in MLIR has no framework" in lite.benchmark(peer=PeerProgram()).warnings[-1]


def test_a_peer_with_wider_instructions_says_so(lite, tmp_path):
    (target := tmp_path / "target").write_text('cpu_features = "+sse2"')
    result = beside_peer(lite, tmp_path, tools={"cpu_target": target})
    assert "avx2" in result.peer.wider_features
    assert "LiteRT 2.4.1 could use avx2" in result.peer_summary
