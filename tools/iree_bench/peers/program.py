"""A peer's two jobs, for any framework: what iree-run-module and iree-benchmark-module do."""

import abc
import time
from collections.abc import Callable
from pathlib import Path

from absl import app, flags

from iree_bench.base import arrays, errors
from iree_bench.base.arrays import Array
from iree_bench.check import manifest

_MODEL = flags.DEFINE_string("model", None, "The folder that the importer wrote.", required=True)
_REFERENCE = flags.DEFINE_string("reference", None, "It has the inputs.", required=True)
_THREADS = flags.DEFINE_integer("threads", 1, "For the framework.")
OUTPUTS = flags.DEFINE_string("outputs", None, "Writes them there, and prints its name.")
_INPUT_COUNT = flags.DEFINE_integer("input_count", None, "The most cases to write outputs for.")
_WARM_UP = flags.DEFINE_string("benchmark_min_warmup_time", "0", "In seconds.")
_LENGTH = flags.DEFINE_string("benchmark_min_time", "1x", "Such as 0.2s, or 10x for ten runs.")


class Framework(abc.ABC):
    """A model that is loaded with its inputs, and with the framework's usual settings."""

    name: str

    @abc.abstractmethod
    def __init__(self, folder: Path, inputs: list[Array], threads: int) -> None: ...

    @abc.abstractmethod
    def infer(self) -> None: ...

    @abc.abstractmethod
    def outputs(self) -> list[Array]: ...

    def timed_ns(self) -> float:
        """Runs it once, and returns the time of an inference."""
        start = time.perf_counter_ns()
        self.infer()
        return time.perf_counter_ns() - start


Starter = Callable[[Path, list[Array], int], Framework]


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


def _act(framework: Starter) -> None:
    folder = Path(_REFERENCE.value)
    cases = manifest.Reference.read(folder, _INPUT_COUNT.value).cases

    def load(number: int) -> Framework:
        inputs = [
            arrays.read_raw(manifest.input_file(folder, number, index), tensor.type)
            for index, tensor in enumerate(cases[number].inputs)
        ]
        return framework(Path(_MODEL.value), inputs, _THREADS.value)

    if OUTPUTS.value:
        for number in range(len(cases)):
            (loaded := load(number)).infer()
            for index, array in enumerate(loaded.outputs()):
                arrays.write_raw(manifest.output_file(Path(OUTPUTS.value), number, index), array)
        print(loaded.name)
    else:
        mean_ns(loaded := load(0), _WARM_UP.value)
        print(mean_ns(loaded, _LENGTH.value))


def run(framework: Starter) -> None:
    """A peer's whole program."""

    def main(_argv: list[str]) -> None:
        try:
            _act(framework)
        except Exception as error:  # ONNX Runtime's have no other base class.
            raise SystemExit(f"error: {errors.shorten(error)}") from error

    app.run(main)
