"""Compiles a caller: what runs a module on a data set, or has it generate."""

from iree_bench.base import files
from iree_bench.check.dataset import Dataset
from iree_bench.contracts.building import Caller
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.workload import Generation, Inference
from iree_bench.harness import generation
from iree_bench.runtime import batches
from iree_bench.stages import program


def answer(request: Caller) -> None:
    compiler, vmfb, output, work = request.compiler, request.vmfb, request.output, request.workload
    if not vmfb.stat().st_size:  # A known failure.
        output.touch()
    elif isinstance(work, Generation):
        generation.compile_caller(compiler, vmfb, work, output)
    elif isinstance(work, Inference) and work.dataset:
        signature = files.read_json(request.metadata, Metadata).signature
        size = Dataset.read(work.dataset).batch_size
        batches.compile_caller(compiler, vmfb, signature, size, output)


if __name__ == "__main__":
    program.serve(Caller, answer)
