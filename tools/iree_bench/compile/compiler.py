"""Runs iree-compile."""

import re
import resource
import shlex
import signal
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.errors import Interruption, UserError, say
from iree_bench.compile import kernel_sources, shared_memory, statistics
from iree_bench.compile.broken_routines import BROKEN
from iree_bench.compile.repairs import compile_repaired
from iree_bench.contracts.building import Compile
from iree_bench.contracts.faults import Fault, FaultError
from iree_bench.results.compile_report import CompileReport
from iree_bench.results.measurements import measured

# LLVM only warns of these, and would build for some other machine than the one meant.
_MISTYPED_TARGET = re.compile(
    r"^(?:note: )?(.*) \(ignoring (feature|processor|target-abi)\)", re.MULTILINE
)
# The flags that choose what is written, with any value but the one that gives a module.
_OTHER_OUTPUT = re.compile(
    r"--?(?:compile-mode|compile-to|output-format|iree-vm-bytecode-module-output-format)"
    r"[= ](?!(?:std|end|vm-bytecode|flatbuffer-binary)\b)\S+"
)
# An optional zip header, then a flatbuffer's size, its root and its identifier.
_MODULE_START = re.compile(rb"PK\x03\x04.{26}module\.fb|.{8}IREE", re.DOTALL)
_LIBCALL = re.compile(rf"undefined symbol: (__|({'|'.join(sorted(BROKEN))})\b)")
_MISSING_LIBCALL = (
    "The CPU has no instruction for that operation, and IREE links no library that does it."
    " Give the iree_platform the extension (such as +f or +d), or set its libcalls = True."
)
_BAD_FLAG = re.compile(r"Unknown command line argument|for the --\S+ option")
_CHECK_FLAGS = "Check the flags and the platform."
_DIAGNOSE = (
    "`bench diagnose` on this target finds the node, the flag or the platform that causes it, and"
    " writes a bug report."
)


def _flag_error(cause: str, remedy: str) -> FaultError:
    return FaultError(Fault(cause, remedy, is_of_flags=True))


def _crash(error: process.ToolError) -> Fault:
    """Of all that a crash prints, only a failed assertion or a fatal error says anything."""
    telling = [line for line in error.summary if re.search("Assertion|LLVM ERROR|error: ", line)]
    crash = f"{error.ending}. A crash of the compiler is a fault in IREE."
    return Fault("\n  ".join([crash, *telling[:1]]), error.remedy, telling[:1])


def compiler_version(compiler: Path) -> str:
    text = process.run([compiler, "--version"], remedy="Check the iree_toolchain.").stdout
    match = re.search(r"IREE compiler version (.+)", text)
    return match[1].strip() if match else "unknown"


def _refuse_other_output(output: Path, flags: Sequence[str], remedy: str) -> None:
    if output.exists():
        with output.open("rb") as file:
            if _MODULE_START.match(file.read(64)):
                return
    if causes := " ".join(_OTHER_OUTPUT.findall(" ".join(flags))):
        raise _flag_error(
            f"With {causes}, the compiler writes no module that IREE's runtime can load.",
            "Remove that from the flags. To get such output, run the command that `bench explain`"
            " prints.",
        )
    raise UserError("The compiler wrote no module.", remedy)


def _how_to_repeat(compiler: Path, mlir: Path, flags: Sequence[str]) -> str:
    command = shlex.join([str(compiler), str(mlir), *flags])
    return f"To reproduce it, run this in `bazel info execution_root`:\n  {command} -o /dev/null"


def run(compiler: Path, mlir: Path, flags: Sequence[str], own: Sequence[str]) -> process.Finished:
    """`flags` are the user's, and `own` say what to write."""
    repeat = _how_to_repeat(compiler, mlir, flags)
    remedy = f"{_CHECK_FLAGS} {repeat}"
    try:
        flags = shared_memory.limited(compiler, flags, remedy)
        finished = process.run(
            [compiler, mlir, *flags, "--mlir-print-op-on-diagnostic=false", *own],
            remedy=f"{_DIAGNOSE} {repeat}",
        )
    except process.ToolError as error:
        if error.status == -signal.SIGXCPU:
            limit, _ = resource.getrlimit(resource.RLIMIT_CPU)
            raise Interruption(
                f"{compiler.name} overran its limit of {limit} CPU seconds.", "Raise the limit."
            ) from error
        said = "\n".join(error.summary)
        if _LIBCALL.search(said):
            raise UserError(error.cause, f"{_MISSING_LIBCALL}\n{repeat}") from error
        if process.is_crash(error.status):
            raise FaultError(_crash(error)) from error
        if _BAD_FLAG.search(said):
            raise _flag_error(error.cause, remedy) from error
        raise
    if mistyped := _MISTYPED_TARGET.search(finished.stderr):
        raise _flag_error(f"{mistyped[1]}.", remedy)
    for warning in process.summarize(kernel_sources.without_notes(finished.stderr, own)):
        say(warning)
    return finished


def compile_module(
    compiler: Path, mlir: Path, flags: Sequence[str], vmfb: Path, repairs: bool = True
) -> CompileReport:
    """Writes `vmfb` whole, or not at all."""
    with tempfile.TemporaryDirectory() as scratch, files.replacing(vmfb) as partial:
        dump = Path(scratch, "statistics.json")

        def attempt(more: Sequence[str]) -> process.Finished:
            return run(compiler, mlir, flags, [*statistics.dump_flags(dump), *more])

        finished, made = compile_repaired(attempt, flags, partial, Path(scratch), repairs)
        remedy = f"{_CHECK_FLAGS} {_how_to_repeat(compiler, mlir, flags)}"
        _refuse_other_output(partial, flags, remedy)
        metrics = statistics.collect(partial, dump)
        metrics |= measured(compile_time=round(finished.cpu_seconds * 1e9))
        return CompileReport(compiler_version(compiler), metrics, repairs=made.descriptions)


def report(request: Compile, compile_: Callable[[], CompileReport], *more_outputs: Path) -> None:
    """Compiles, and writes the report. A compile that is allowed to fail leaves empty outputs."""
    if request.cpu_limit:  # Unlike a time-out, a busy machine can't trigger this.
        _, highest = resource.getrlimit(resource.RLIMIT_CPU)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (request.cpu_limit, highest))
    try:
        found = compile_()
    except UserError as error:
        # A kill says nothing about the compiler, so it must never be cached.
        if not (error.repeatable and request.may_fail):
            raise
        for output in request.output, *more_outputs:
            output.touch()
        found = CompileReport(failure=str(error))
    found.write(request.report)
