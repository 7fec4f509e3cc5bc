"""iree_module's action."""

from pathlib import Path

from absl import app, flags

from iree_bench import errors
from iree_bench.compile.compiler import compile_module
from iree_bench.compile.report import CompileReport

_TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_COMPILER = flags.DEFINE_string("compiler", None, "iree-compile.", required=True)
_MLIR = flags.DEFINE_string("mlir", None, "The input.", required=True)
_VMFB = flags.DEFINE_string("vmfb", None, "The module to write.", required=True)
_REPORT = flags.DEFINE_string("report", None, "The statistics to write.", required=True)
_FLAGS = flags.DEFINE_multi_string("flag", [], "For iree-compile.")
_MAY_FAIL = flags.DEFINE_bool("may_fail", False, "Put a failure in the report, and succeed.")
_CPU_LIMIT = flags.DEFINE_integer("cpu_limit", None, "The compiler's, in seconds.")


def main(_argv: list[str]) -> None:
    vmfb = Path(_VMFB.value)
    with errors.reported_for(_TARGET.value):
        try:
            report = compile_module(
                Path(_COMPILER.value), Path(_MLIR.value), _FLAGS.value, vmfb, _CPU_LIMIT.value
            )
        except errors.UserError as error:
            # A kill says nothing about the compiler, so it must never be cached.
            if not (error.repeatable and _MAY_FAIL.value):
                raise
            vmfb.touch()
            report = CompileReport(failure=str(error))
        report.write(Path(_REPORT.value))


if __name__ == "__main__":
    app.run(main)
