"""Translates a CUDA module's kernels for the emulator."""

from iree_bench.contracts.gpu import Translate
from iree_bench.cuda import libraries
from iree_bench.stages import program

if __name__ == "__main__":
    program.serve(Translate, lambda request: libraries.write(request.vmfb, request.output))
