"""iree_cc_library's action."""

from pathlib import Path

from absl import app, flags
from iree.compiler._mlir_libs import _mlir

from iree_bench.base import errors, files
from iree_bench.compile import action
from iree_bench.contracts.model import Metadata
from iree_bench.firmware import library

_IMPORTED = flags.DEFINE_string("imported", None, "The input before any preset.", required=True)
_PREFIX = flags.DEFINE_string("prefix", None, "Of the names in C.", required=True)
_BUILTINS = flags.DEFINE_string("builtins", None, "What LLVM's code may call.", required=True)
_OUTPUTS = [
    flags.DEFINE_string(name, None, "A file to write.", required=True)
    for name in library.Outputs._fields
]


def main(_argv: list[str]) -> None:
    # Only generic operations are used, and loading each dialect's classes takes a second.
    _mlir.globals.dialect_search_modules = []
    with errors.reported_for(action.TARGET.value):
        metadata = files.read_json(Path(action.METADATA.value), Metadata)
        request = library.Request(
            Path(action.COMPILER.value),
            Path(action.MLIR.value),
            Path(_IMPORTED.value),
            metadata,
            metadata.flags_with(action.FLAGS.value),
            _PREFIX.value,
            Path(_BUILTINS.value),
        )
        outputs = library.Outputs(*(Path(each.value) for each in _OUTPUTS))
        action.report(lambda: library.build(request, outputs), outputs)


if __name__ == "__main__":
    app.run(main)
