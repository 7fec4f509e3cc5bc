"""The action behind iree_module's `kernels` output group."""

from pathlib import Path

from absl import app, flags

from iree_bench.base import errors, files
from iree_bench.contracts.model import Metadata
from iree_bench.kernels import dump

_TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_COMPILER = flags.DEFINE_string("compiler", None, "iree-compile.", required=True)
_MLIR = flags.DEFINE_string("mlir", None, "The input.", required=True)
_METADATA = flags.DEFINE_string("metadata", None, "The import's.", required=True)
_FOLDER = flags.DEFINE_string("folder", None, "The folder to fill.", required=True)
_FLAGS = flags.DEFINE_multi_string("flag", [], "For iree-compile.")


def main(_argv: list[str]) -> None:
    with errors.reported_for(_TARGET.value):
        options = files.read_json(Path(_METADATA.value), Metadata).flags_with(_FLAGS.value)
        dump.write(Path(_COMPILER.value), Path(_MLIR.value), options, Path(_FOLDER.value))


if __name__ == "__main__":
    app.run(main)
