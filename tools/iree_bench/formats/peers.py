"""A peer's two jobs, for any framework: what iree-run-module and iree-benchmark-module do."""

import abc
import sys
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from iree_bench.base import arrays, errors
from iree_bench.base.arrays import Array
from iree_bench.check import manifest
from iree_bench.contracts.model import PeerRequest


class Framework(abc.ABC):
    """A model that is loaded with its inputs, and with the framework's usual settings."""

    name: str

    @abc.abstractmethod
    def __init__(self, request: PeerRequest, inputs: list[Array]) -> None: ...

    @abc.abstractmethod
    def infer(self) -> None: ...

    @abc.abstractmethod
    def outputs(self) -> list[Array]: ...

    def timed_ns(self) -> float:
        """Runs it once, and returns the time of an inference."""
        start = time.perf_counter_ns()
        self.infer()
        return time.perf_counter_ns() - start


Starter = Callable[[PeerRequest, list[Array]], Framework]


def mean_ns(loaded: Framework, length: str) -> int:
    """The mean time of an inference, over one inference or more."""
    is_count = length.endswith("x")
    least_count = int(length.removesuffix("x")) if is_count else 1
    least_ns = 0 if is_count else float(length.removesuffix("s")) * 1e9
    times: list[float] = []
    start = time.perf_counter_ns()
    while len(times) < max(least_count, 1) or time.perf_counter_ns() - start < least_ns:
        times.append(loaded.timed_ns())
    return round(sum(times) / len(times))


def _answer(request: PeerRequest, framework: Starter) -> None:
    folder = request.reference
    cases = manifest.Reference.read(folder, request.input_count).cases

    def load(number: int) -> Framework:
        inputs = [
            arrays.read_raw(manifest.input_file(folder, number, index), tensor.type)
            for index, tensor in enumerate(cases[number].inputs)
        ]
        return framework(request, inputs)

    if request.outputs:
        for number in range(len(cases)):
            (loaded := load(number)).infer()
            for index, array in enumerate(loaded.outputs()):
                arrays.write_raw(manifest.output_file(request.outputs, number, index), array)
        print(loaded.name)
    else:
        mean_ns(loaded := load(0), request.warm_up)
        print(mean_ns(loaded, request.length))


def run(framework: Starter) -> None:
    """A peer's whole program. Its argument is a PeerRequest, as JSON."""
    request = msgspec.json.decode(sys.argv[1], type=PeerRequest, dec_hook=lambda _, x: Path(x))
    try:
        _answer(request, framework)
    except Exception as error:  # ONNX Runtime's have no other base class.
        raise SystemExit(f"error: {errors.shorten(error)}") from error
