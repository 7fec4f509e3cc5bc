"""Applies iree_import's `rewrites`."""

from iree.compiler import ir

from iree_bench.base import errors, files
from iree_bench.contracts.building import Rewrite
from iree_bench.rewrites.applying import apply_rewrites
from iree_bench.stages import program


def answer(request: Rewrite) -> None:
    try:
        bytecode, counts = apply_rewrites(request.mlir.read_bytes(), request.names)
    except ir.MLIRError as error:
        raise errors.UserError(
            f"The model can't be rewritten: {errors.shorten(error)}", "Remove rewrites."
        ) from error
    files.write(request.output, bytecode)
    for name, count in counts.items():
        if not count:
            errors.say(f"{request.target}: {name} finds nothing to rewrite.")


if __name__ == "__main__":
    program.serve(Rewrite, answer)
