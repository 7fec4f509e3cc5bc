"""The action that compiles a caller: what runs a module on a data set, or has it generate."""

from pathlib import Path

import msgspec
from absl import app, flags

from iree_bench.base import errors, files
from iree_bench.check.dataset import Dataset
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.workload import Workload
from iree_bench.harness import generation
from iree_bench.runtime import batches

_TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_COMPILER = flags.DEFINE_string("compiler", None, "iree-compile.", required=True)
_METADATA = flags.DEFINE_string("metadata", None, "The import's.", required=True)
_VMFB = flags.DEFINE_string("vmfb", None, "The model's module.", required=True)
_DATASET = flags.DEFINE_string("dataset", None, "The model's.")
_WORKLOAD = flags.DEFINE_string("workload", "{}", "In place of the data set: a benchmark's.")
_OUTPUT = flags.DEFINE_string("output", None, "The module to write.", required=True)


def main(_argv: list[str]) -> None:
    vmfb, output = Path(_VMFB.value), Path(_OUTPUT.value)
    with errors.reported_for(_TARGET.value):
        if not vmfb.stat().st_size:  # A known failure.
            output.touch()
            return
        if generate := msgspec.json.decode(_WORKLOAD.value, type=Workload).generate:
            generation.compile_caller(Path(_COMPILER.value), vmfb, generate, output)
            return
        assert _DATASET.value
        signature = files.read_json(Path(_METADATA.value), Metadata).signature
        size = Dataset.read(Path(_DATASET.value)).batch_size
        batches.compile_caller(Path(_COMPILER.value), vmfb, signature, size, output)


if __name__ == "__main__":
    app.run(main)
