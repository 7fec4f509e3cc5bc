"""transformers or timm, with the library's own choice of attention, in inference mode."""

import functools
import importlib.metadata
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import torch

from iree_bench.base import files
from iree_bench.base.arrays import Array
from iree_bench.contracts.model import HUB_PEER_SETTINGS, HubPeerSettings, PeerRequest
from iree_bench.contracts.workload import Generation
from iree_bench.formats import peers
from iree_bench.formats.torch.arrays import to_numpy, to_torch
from iree_bench.formats.torch.huggingface import inputs, loading, precision


@functools.cache
def _loaded(sources: tuple[Path, ...], weights: str, type_: str) -> loading.Pretrained:
    with tempfile.TemporaryDirectory() as scratch:
        pretrained = loading.load(sources, Path(scratch))
    precision.round_weights(pretrained.model, weights)
    if type_ == "bfloat16":
        precision.compute_in_bfloat16(pretrained.model)
    return pretrained


class Huggingface(peers.Framework):
    def __init__(self, request: PeerRequest, given: list[Array]) -> None:
        torch.set_num_threads(request.threads)
        settings = files.read_json(request.model / HUB_PEER_SETTINGS, HubPeerSettings)
        # The libraries have no int8 weights, and with bfloat16 ones they also round every result.
        # That moves the outputs far past the tolerance of a module, whose sums are float32.
        is_narrow = settings.weights == "bfloat16"
        type_ = "bfloat16" if is_narrow and not request.outputs else "float32"
        pretrained = _loaded((*request.sources,), settings.weights, type_)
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
    def __init__(self, request: PeerRequest, given: list[Array]) -> None:
        super().__init__(request, given)
        assert isinstance(request.workload, Generation)
        self._new_tokens = request.workload.new_tokens

    def infer(self) -> None:
        from iree_bench.formats.torch.huggingface import decoding

        self._outputs = [decoding.logits_by_step(self._model, self._inputs[0], self._new_tokens)]

    def timed_ns(self) -> float:
        """The mean time between the tokens of one greedy `generate`."""
        from iree_bench.formats.torch.huggingface import decoding

        moments, steps = [], self._new_tokens - 1

        def note(_tokens: Any, scores: Any) -> Any:
            moments.append(time.perf_counter_ns())
            return scores

        prompt = self._inputs[0][:, :-steps]
        decoding.generate(self._model, prompt, self._new_tokens, logits_processor=[note])
        return (moments[-1] - moments[0]) / steps


def _start(request: PeerRequest, given: list[Array]) -> peers.Framework:
    generates = isinstance(request.workload, Generation)
    return (Generating if generates else Huggingface)(request, given)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    peers.run(_start)
