"""Compiles a second time, with more flags, if the first compile met a known fault of IREE's."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import process
from iree_bench.compile import kernel_sources, warp_reductions
from iree_bench.compile.warp_reductions import Attempt


@dataclasses.dataclass
class Repairs:
    """Their flags may name files in the scratch folder."""

    flags: list[str] = dataclasses.field(default_factory=list)
    descriptions: list[str] = dataclasses.field(default_factory=list)

    def add(self, flags: Sequence[str], descriptions: Sequence[str]) -> None:
        self.flags += flags
        self.descriptions += [each for each in descriptions if each not in self.descriptions]


def _outcome(attempt: Attempt, flags: Sequence[str]) -> process.Finished | process.ToolError:
    try:
        return attempt(flags)
    except process.ToolError as error:
        return error


def _repair_kernels(
    attempt: Attempt, writing: Sequence[str], scratch: Path
) -> tuple[process.Finished | process.ToolError, Repairs]:
    """The outcome is that of a compile in which the module's own kernels weren't repaired yet."""
    outcome = _outcome(attempt, [*kernel_sources.dump_flags(scratch), *writing])
    made = Repairs(*kernel_sources.repair(scratch, of_constants=True))
    if made.flags:  # The module's kernels may hold the wrong constants, so they are written again.
        (scratch := scratch / "again").mkdir()
        outcome = _outcome(attempt, [*made.flags, *kernel_sources.dump_flags(scratch), *writing])
    made.add(*kernel_sources.repair(scratch, of_constants=False))
    return outcome, made


def compile_repaired(
    attempt: Attempt, flags: Sequence[str], output: Path, scratch: Path, is_allowed: bool
) -> tuple[process.Finished, Repairs]:
    writing = f"-o={output}"
    if not is_allowed:
        return attempt([writing]), Repairs()
    outcome, made = _repair_kernels(attempt, [writing], scratch)
    if made.flags:
        outcome = _outcome(attempt, [*made.flags, writing])
    if warp_reductions.may_be_faulty(flags) and warp_reductions.are_faulty(
        outcome, output, attempt
    ):
        made.add([warp_reductions.FLAG], [warp_reductions.DESCRIPTION])
        outcome = attempt([*made.flags, writing])
    if isinstance(outcome, process.ToolError):
        raise outcome
    return outcome, made


def needed_flags(attempt: Attempt, flags: Sequence[str], scratch: Path) -> list[str]:
    """Those that `compile_repaired` would add. It compiles no further than it must."""
    if warp_reductions.may_be_faulty(flags):
        return compile_repaired(attempt, flags, scratch / "module.vmfb", scratch, True)[1].flags
    until = "--compile-to=executable-configurations", "--emit-mlir-bytecode"
    return _repair_kernels(attempt, [*until, f"-o={os.devnull}"], scratch)[1].flags
