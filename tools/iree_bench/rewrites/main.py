"""The action behind iree_import's `rewrites`."""

from pathlib import Path

from absl import app, flags
from iree.compiler import ir

from iree_bench.base import errors, files
from iree_bench.rewrites.applying import apply_rewrites

_TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_MLIR = flags.DEFINE_string("mlir", None, "The import.", required=True)
_OUTPUT = flags.DEFINE_string("output", None, "The bytecode to write.", required=True)
_NAMES = flags.DEFINE_multi_string("rewrite", [], "A rewrite's name.")


def main(_argv: list[str]) -> None:
    with errors.reported_for(_TARGET.value):
        try:
            bytecode, counts = apply_rewrites(Path(_MLIR.value).read_bytes(), _NAMES.value)
        except ir.MLIRError as error:
            raise errors.UserError(
                f"The model can't be rewritten: {errors.shorten(error)}", "Remove rewrites."
            ) from error
        files.write(Path(_OUTPUT.value), bytecode)
    for name, count in counts.items():
        if not count:
            errors.say(f"{_TARGET.value}: {name} finds nothing to rewrite.")


if __name__ == "__main__":
    app.run(main)
