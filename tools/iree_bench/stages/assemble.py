"""Finds what a CUDA module's kernels need of a GPU."""

from iree_bench.base import files
from iree_bench.contracts.gpu import Assemble
from iree_bench.cuda import ptxas
from iree_bench.stages import program


def answer(request: Assemble) -> None:
    files.write_json(request.output, ptxas.report(request.ptxas, request.vmfb))


if __name__ == "__main__":
    program.serve(Assemble, answer)
