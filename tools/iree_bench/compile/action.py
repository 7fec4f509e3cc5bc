"""What the actions that run the compiler have in common."""

import resource
from collections.abc import Callable, Iterable
from pathlib import Path

from absl import flags

from iree_bench.base import errors
from iree_bench.results.compile_report import CompileReport

TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
COMPILER = flags.DEFINE_string("compiler", None, "iree-compile.", required=True)
MLIR = flags.DEFINE_string("mlir", None, "The input.", required=True)
METADATA = flags.DEFINE_string("metadata", None, "The import's.", required=True)
FLAGS = flags.DEFINE_multi_string("flag", [], "For iree-compile.")
_REPORT = flags.DEFINE_string("report", None, "The statistics to write.")
_MAY_FAIL = flags.DEFINE_bool("may_fail", False, "Put a failure in the report, and succeed.")
_CPU_LIMIT = flags.DEFINE_integer("cpu_limit", None, "The compiler's, in seconds.")


def _limit_cpu(seconds: int) -> None:
    """Limits each child's CPU time. Unlike a time-out, a busy machine can't trigger this."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.getrlimit(resource.RLIMIT_CPU)[1]))


def report(compile_: Callable[[], CompileReport], outputs: Iterable[Path]) -> None:
    """Compiles, and writes the report. A compile that is allowed to fail leaves empty outputs."""
    assert _REPORT.value
    if _CPU_LIMIT.value:
        _limit_cpu(_CPU_LIMIT.value)
    try:
        found = compile_()
    except errors.UserError as error:
        # A kill says nothing about the compiler, so it must never be cached.
        if not (error.repeatable and _MAY_FAIL.value):
            raise
        for output in outputs:
            output.touch()
        found = CompileReport(failure=str(error))
    found.write(Path(_REPORT.value))
