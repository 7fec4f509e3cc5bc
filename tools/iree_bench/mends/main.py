"""The action behind iree_import's `mends`."""

import sys
from pathlib import Path

from absl import app, flags
from iree.compiler import ir

from iree_bench import errors, files
from iree_bench.mends.mending import mend

_TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_MLIR = flags.DEFINE_string("mlir", None, "The import.", required=True)
_MENDED = flags.DEFINE_string("mended", None, "The bytecode to write.", required=True)
_MENDS = flags.DEFINE_multi_string("mend", [], "A mend's name.")


def main(_argv: list[str]) -> None:
    with errors.reported_for(_TARGET.value):
        try:
            bytecode, counts = mend(Path(_MLIR.value).read_bytes(), _MENDS.value)
        except ir.MLIRError as error:
            raise errors.UserError(
                f"The model can't be mended: {errors.shorten(error)}", "Remove mends."
            ) from error
        with files.replacing(Path(_MENDED.value)) as partial:
            partial.write_bytes(bytecode)
    for name, count in counts.items():
        if not count:
            print(f"{_TARGET.value}: {name} finds nothing to mend.", file=sys.stderr)


if __name__ == "__main__":
    app.run(main)
