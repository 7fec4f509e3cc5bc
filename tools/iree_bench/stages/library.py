"""Compiles an iree_cc_library."""

from iree_bench.compile import compiler
from iree_bench.contracts.building import Library
from iree_bench.firmware import library
from iree_bench.mlir import iree_wheel
from iree_bench.stages import program


def answer(request: Library) -> None:
    outputs = request.archive, request.header, request.layout, request.layers
    compiler.report(request, lambda: library.build(request), *outputs)


if __name__ == "__main__":
    iree_wheel.load_no_dialect_classes()
    program.serve(Library, answer)
