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


def _outcome(attempt: Attempt, flags: Sequence[str]) -> process.Finished | process.ToolError:
    try:
        return attempt(flags)
    except process.ToolError as error:
        return error


def compile_repaired(
    attempt: Attempt, flags: Sequence[str], output: Path, scratch: Path, is_allowed: bool
) -> tuple[process.Finished, Repairs]:
    writing = f"-o={output}"
    if not is_allowed:
        return attempt([writing]), Repairs()
    outcome = _outcome(attempt, [*kernel_sources.dump_flags(scratch), writing])
    made = Repairs(*kernel_sources.repair(scratch))
    if made.flags:
        outcome = _outcome(attempt, [*made.flags, writing])
    if warp_reductions.may_be_faulty(flags) and warp_reductions.are_faulty(
        outcome, output, attempt
    ):
        made.flags.append(warp_reductions.FLAG)
        made.descriptions.append(warp_reductions.DESCRIPTION)
        outcome = attempt([*made.flags, writing])
    if isinstance(outcome, process.ToolError):
        raise outcome
    return outcome, made


def needed_flags(attempt: Attempt, flags: Sequence[str], scratch: Path) -> list[str]:
    """Those that `compile_repaired` would add. It compiles no further than it must."""
    if warp_reductions.may_be_faulty(flags):
        return compile_repaired(attempt, flags, scratch / "module.vmfb", scratch, True)[1].flags
    until = "--compile-to=executable-configurations", "--emit-mlir-bytecode"
    attempt([*kernel_sources.dump_flags(scratch), *until, f"-o={os.devnull}"])
    return kernel_sources.repair(scratch)[0]
