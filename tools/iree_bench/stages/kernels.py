"""Fills iree_module's `kernels` output group."""

from iree_bench.contracts.building import Kernels
from iree_bench.kernels import dump
from iree_bench.stages import program


def answer(request: Kernels) -> None:
    dump.write(request.compiler, request.mlir, request.all_flags(), request.output, request.repairs)


if __name__ == "__main__":
    program.serve(Kernels, answer)
