"""iree_module's actions."""

import resource
from pathlib import Path

from absl import app, flags

from iree_bench.base import errors, files
from iree_bench.compile import layers
from iree_bench.compile.compiler import compile_module
from iree_bench.contracts.model import Metadata
from iree_bench.results.compile_report import CompileReport

_TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_COMPILER = flags.DEFINE_string("compiler", None, "iree-compile.", required=True)
_MLIR = flags.DEFINE_string("mlir", None, "The input.", required=True)
_METADATA = flags.DEFINE_string("metadata", None, "The import's.", required=True)
_VMFB = flags.DEFINE_string("vmfb", None, "The module to write.")
_REPORT = flags.DEFINE_string("report", None, "The statistics to write.")
_LAYERS = flags.DEFINE_string("layers", None, "In place of those two: each kernel's layers.")
_FLAGS = flags.DEFINE_multi_string("flag", [], "For iree-compile.")
_MAY_FAIL = flags.DEFINE_bool("may_fail", False, "Put a failure in the report, and succeed.")
_CPU_LIMIT = flags.DEFINE_integer("cpu_limit", None, "The compiler's, in seconds.")


def _limit_cpu(seconds: int) -> None:
    """Limits each child's CPU time. Unlike a time-out, a busy machine can't trigger this."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.getrlimit(resource.RLIMIT_CPU)[1]))


def _compile(compiler: Path, mlir: Path, options: list[str]) -> None:
    assert _VMFB.value
    assert _REPORT.value
    try:
        report = compile_module(compiler, mlir, options, vmfb := Path(_VMFB.value))
    except errors.UserError as error:
        # A kill says nothing about the compiler, so it must never be cached.
        if not (error.repeatable and _MAY_FAIL.value):
            raise
        vmfb.touch()
        report = CompileReport(failure=str(error))
    report.write(Path(_REPORT.value))


def main(_argv: list[str]) -> None:
    if _CPU_LIMIT.value:
        _limit_cpu(_CPU_LIMIT.value)
    compiler, mlir = Path(_COMPILER.value), Path(_MLIR.value)
    with errors.reported_for(_TARGET.value):
        options = files.read_json(Path(_METADATA.value), Metadata).flags_with(_FLAGS.value)
        if _LAYERS.value:
            files.write_json(Path(_LAYERS.value), layers.find(compiler, mlir, options))
        else:
            _compile(compiler, mlir, options)


if __name__ == "__main__":
    app.run(main)
