"""Compiles a module, or finds the layers of its kernels."""

from iree_bench.base import files
from iree_bench.compile import compiler, layers
from iree_bench.contracts.building import Compile, Layers
from iree_bench.stages import program


def answer(request: Compile | Layers) -> None:
    given = request.compiler, request.mlir, request.all_flags()
    if isinstance(request, Layers):
        files.write_json(request.output, layers.find(*given))
    else:
        compiler.report(
            request, lambda: compiler.compile_module(*given, request.output, request.repairs)
        )


if __name__ == "__main__":
    program.serve(Compile | Layers, answer)
