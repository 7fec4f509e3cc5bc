"""From a name on the hub to tokens per second, in an empty workspace."""

import re

import pytest

from tests.hub import tiny
from tests.support import hub
from tests.support.workspace import CHECKOUT, Workspace, scratch_folder


@pytest.fixture(scope="module")
def workspace():
    with scratch_folder() as folder:
        yield (made := Workspace(folder / "workspace"))
        made.bazel("shutdown")


def test_a_name_becomes_a_benchmark_whose_variants_share_the_weights(workspace, tmp_path):
    files = {x.name: x.read_bytes() for x in tiny.saved(tmp_path, "llama").iterdir()}
    with hub.serving_hub(hub.repository("a/Tiny-1.0", files)) as server:
        workspace.environment |= {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hf")}
        workspace.environment["HF_HUB_OFFLINE"] = "0"  # Importing the importer set it here.
        workspace.bench("add", "--write", "hf://a/Tiny-1.0")
    assert hub.COMMIT in (workspace.root / "MODULE.bazel").read_text()

    (result,) = workspace.results("//...").values()  # With the server gone.
    assert result["check"]["verdict"] == "verified"
    assert result["generate"] == {"prompt_tokens": 32, "new_tokens": 32}
    assert {"time_to_first_token", "tokens_per_second", "peak_rss"} < {*result["metrics"]}

    other = ["--subcommands", "--@rules_iree_bench//compilers:flag=--iree-opt-level=O2"]
    log = workspace.bazel("build", "//:tiny_1_0_benchmark", *other).stderr
    repeated = {*re.findall(r"SUBCOMMAND.*action '(\w+)", log)}
    assert repeated & {"Compiling", "Computing", "Importing"} == {"Compiling"}
    outputs = (workspace.root / "bazel-out").resolve()
    assert len({each.resolve() for each in outputs.glob("*/bin/**/*.irpa")}) == 1


@pytest.mark.slow
def test_a_script_imports_the_packages_of_its_lock(workspace):
    script = """
import torch, transformers

def bert():
    config = transformers.BertConfig(hidden_size=24, num_hidden_layers=1, vocab_size=99)
    return transformers.BertModel(config), (torch.zeros(1, 8, dtype=torch.int64),)
"""
    build = """
        [iree_model(name = name, src = "bert.py", format = "pytorch", requirements = lock)
         for name, lock in {"bert": "lock.txt", "lacking": None}.items()]
        iree_module(name = "module", src = ":bert")
        iree_benchmark(name = "test", module = ":module", flags = QUICK)
    """
    lock = (CHECKOUT / "tools/locks/huggingface.txt").read_text()
    workspace.package("script", build, {"bert.py": script, "lock.txt": lock})
    assert workspace.results("//script:test")["test"]["check"]["verdict"] == "verified"
    assert "Give it more packages with requirements" in workspace.error("//script:lacking")
