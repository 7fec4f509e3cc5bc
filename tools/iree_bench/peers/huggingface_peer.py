"""transformers or timm, with the library's own choice of attention, in inference mode."""

import functools
import importlib.metadata
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import torch
from absl import flags

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.contracts.model import HUB_PEER_SETTINGS, HubPeerSettings
from iree_bench.peers import program
from iree_bench.pretrained import inputs, loading, precision
from iree_bench.runtime.torch_arrays import to_numpy, to_torch

_SOURCES = flags.DEFINE_multi_string("source", [], "The model's files, so that none is copied.")
_NEW_TOKENS = flags.DEFINE_integer("new_tokens", None, "How many to generate, if any.")


@functools.cache
def _loaded(weights: str, type_: str) -> loading.Pretrained:
    with tempfile.TemporaryDirectory() as scratch:
        pretrained = loading.load([*map(Path, _SOURCES.value)], Path(scratch))
    precision.round_weights(pretrained.model, weights)
    if type_ == "bfloat16":
        precision.compute_in_bfloat16(pretrained.model)
    return pretrained


class Huggingface(program.Framework):
    def __init__(self, folder: Path, given: list[Array], threads: int) -> None:
        torch.set_num_threads(threads)
        settings = files.read_json(folder / HUB_PEER_SETTINGS, HubPeerSettings)
        # The libraries have no int8 weights, and with bfloat16 ones they also round every result.
        # That moves the outputs far past the tolerance of a module, whose sums are float32.
        is_narrow = settings.weights == "bfloat16"
        type_ = "bfloat16" if is_narrow and not program.OUTPUTS.value else "float32"
        pretrained = _loaded(settings.weights, type_)
        self._model, self._forward = pretrained.model, inputs.Forward(pretrained, settings.inputs)
        self.name = f"{pretrained.library} {importlib.metadata.version(pretrained.library)}"
        self.name += " in bfloat16, checked in float32" if is_narrow else " in float32"
        tensors = map(to_torch, given)
        self._inputs = [
            x.to(getattr(torch, type_)) if x.is_floating_point() else x for x in tensors
        ]

    def infer(self) -> None:
        with torch.inference_mode():
            self._outputs = self._forward(*self._inputs)

    def outputs(self) -> list[Array]:
        return [*map(to_numpy, self._outputs)]


class Generating(Huggingface):
    def infer(self) -> None:
        from iree_bench.pretrained import decoding

        assert _NEW_TOKENS.value
        self._outputs = [decoding.logits_by_step(self._model, self._inputs[0], _NEW_TOKENS.value)]

    def timed_ns(self) -> float:
        """The mean time between the tokens of one greedy `generate`."""
        from iree_bench.pretrained import decoding

        assert _NEW_TOKENS.value
        moments, steps = [], _NEW_TOKENS.value - 1

        def note(_tokens: Any, scores: Any) -> Any:
            moments.append(time.perf_counter_ns())
            return scores

        prompt = self._inputs[0][:, :-steps]
        decoding.generate(self._model, prompt, _NEW_TOKENS.value, logits_processor=[note])
        return (moments[-1] - moments[0]) / steps


def _start(folder: Path, given: list[Array], threads: int) -> program.Framework:
    return (Generating if _NEW_TOKENS.value else Huggingface)(folder, given, threads)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    program.run(_start)
