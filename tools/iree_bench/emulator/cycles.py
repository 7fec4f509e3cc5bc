"""Estimates cycles: each basic block's executions, times the cycles that llvm-mca gives it."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from iree_bench.base import process
from iree_bench.base.errors import UserError, raise_unless_repeatable, shorten
from iree_bench.contracts.target import Target
from iree_bench.results.estimates import Estimate

# llvm-mca runs a block as a loop, and this many turns hide the filling of the pipeline.
_ITERATIONS = 100
_LISTED = re.compile(r"^ *([0-9a-f]+): +\t(.+?)(?:\s+(?:@|#|//) .*)?$", re.MULTILINE)
_DESTINATION = re.compile(r"0x[0-9a-f]+ <.*>")
# These count as one plain instruction. llvm-mca would charge 100 cycles for a callee, whose own
# blocks are counted, and it has no figures for the Cortex-M55's loops.
_CALL_OR_LOOP = re.compile(r"(bl[xr]?|call[lq]?|jalr?|[dw]ls(tp)?|le(tp)?|lctp)\b")
_ADDRESS_OR_LOAD = ("adr", "ldr")
_INDIRECT_JUMP = re.compile(r"(ret[lq]?|br|bx\w*|jr|jmp[lq]?|tb[bh])\b|.*\bpc}")
# A model may lack a few instructions, which then count as a cycle each. The Cortex-M7's lacks `it`
# too, which is free, since that CPU mostly folds it away.
_SKIP = "--skip-unsupported-instructions=lack-sched"
_MOST_SKIPPED = 0.1  # Of the instructions that run.
_FOLDED = re.compile(r"^it[te]*\s", re.MULTILINE)
_SUMMARY = re.compile(r"Region - (\d+)\s+Iter.*\s+Instructions: +(\d+)\s+Total Cycles: +(\d+)")
# The errors are known only for int8 code on a Cortex-M, which these instructions tell. A model's
# signature doesn't, since either kind may convert at its ends. Floats without an FPU have neither.
_ON_FLOATS = re.compile(r"v\w+(\.\w+)*\.f(16|32|64)\b")
_ON_BYTES = re.compile(r"(ldrs?b|[su]xta?b16|sml[as]d|smla[bt][bt])")
_MOST_ON_FLOATS, _LEAST_ON_BYTES = 0.01, 0.05  # Of the instructions that run.
_NO_LLVM = (
    "There is no estimate of cycles, since llvm-mca wasn't found. Set IREE_BENCH_LLVM to the folder"
    " that has it and llvm-objdump."
)


class NoEstimate(UserError):  # noqa: N818
    """The rest of the result stands."""


def _none(cause: str) -> NoEstimate:
    return NoEstimate(f"There is no estimate of cycles: {cause}.", "")


class _Cost(NamedTuple):
    """Of one run of a block."""

    cycles: float
    skipped: float  # How many of its instructions the model lacks.


class Cycles(NamedTuple):
    by_address: Mapping[int, float]  # Each instruction's equal share of its block's.
    estimate: Estimate

    def of(self, executions: Mapping[int, int]) -> int:
        return round(sum(self.by_address[at] * count for at, count in sorted(executions.items())))


def basic_blocks(code: Mapping[int, str], executions: Mapping[int, int]) -> Iterator[list[int]]:
    """Those that ran. One ends at a jump, and where another way in changes the count."""
    block: list[int] = []
    for address, text in code.items():
        if block and executions.get(address) != executions[block[0]]:
            yield block
            block = []
        if executions.get(address):
            block.append(address)
            is_direct = _DESTINATION.search(text) and not text.startswith(_ADDRESS_OR_LOAD)
            if is_direct or _INDIRECT_JUMP.match(text):
                yield block
                block = []
    yield from [block] if block else []


def is_int8(code: Mapping[int, str], executions: Mapping[int, int]) -> bool:
    def count(pattern: re.Pattern[str]) -> int:
        return sum(times for at, times in executions.items() if pattern.match(code[at]))

    total = sum(executions.values())
    return (
        count(_ON_FLOATS) < _MOST_ON_FLOATS * total and count(_ON_BYTES) > _LEAST_ON_BYTES * total
    )


def _as_source(text: str) -> str:
    return "nop" if _CALL_OR_LOOP.match(text) else _DESTINATION.sub(".", text).partition(" <")[0]


class Estimator:
    def __init__(self, mca: Path | None, target: Target) -> None:
        """Raises NoEstimate at once if there can be none."""
        if not mca:
            raise NoEstimate(_NO_LLVM, "")
        self._mca, self._cpu = mca, target.cpu
        self._triple = target.triple
        self._options = [f"--mcpu={target.cpu}", f"--mattr={','.join(target.features)}"]
        version = re.search(r"version (\S+)", self._run(mca, "--version"))
        self._version = version[1] if version else "unknown"
        self._skipping = [_SKIP] if _SKIP.partition("=")[0] in self._run(mca, "--help") else []
        try:
            self._simulate(["nop"])
        except NoEstimate as error:
            hint = ". To get one, name a real core as the platform's cpu" * ("generic" in self._cpu)
            raise _none(f"LLVM {self._version} has no model of {self._cpu}{hint}") from error

    def _run(self, *command: str | Path, source: str = "") -> str:
        """Its whole output is kept, however long."""
        with tempfile.TemporaryDirectory() as scratch:
            (given := Path(scratch, "given")).write_text(source)
            try:
                process.run(
                    command, remedy="", reading=given, writing=(made := Path(scratch, "made"))
                )
            except process.ToolError as error:
                raise_unless_repeatable(error)
                raise _none(shorten(error.cause)) from error
            return made.read_text(errors="replace")

    def _simulate(self, blocks: Sequence[str]) -> list[_Cost]:
        mark = {"aar": "//", "arm": "@", "thu": "@"}.get(self._triple[:3], "#") + " LLVM-MCA"
        regions = (f"{mark}-BEGIN {at}\n{text}\n{mark}-END\n" for at, text in enumerate(blocks))
        options = ["--all-views=false", "--summary-view", f"--iterations={_ITERATIONS}"]
        options += [f"--mtriple={self._triple}", *self._options, *self._skipping]
        printed = self._run(self._mca, *options, source="".join(regions))
        found = {int(at): (int(x), int(y)) for at, x, y in _SUMMARY.findall(printed)}
        costs = []
        for at, text in enumerate(blocks):
            known, total = (each / _ITERATIONS for each in found.get(at, (0, 0)))
            skipped = max(len(text.splitlines()) - len(_FOLDED.findall(text)) - known, 0)
            costs.append(_Cost(total + skipped, skipped))
        return costs

    def disassemble(self, elf: Path, base: int = 0) -> dict[int, str]:
        """Each instruction, by its address once the file is loaded at `base`."""
        objdump = self._mca.with_name("llvm-objdump")
        text = self._run(objdump, "--disassemble", "--no-show-raw-insn", *self._options, elf)
        return {base + int(address, 16): each for address, each in _LISTED.findall(text)}

    def estimate(self, code: Mapping[int, str], executions: Mapping[int, int]) -> Cycles:
        if not executions.keys() <= code.keys():
            raise _none("the code can't be disassembled")
        blocks = [*basic_blocks(code, executions)]
        texts = ["\n".join(_as_source(code[address]) for address in block) for block in blocks]
        distinct = [*dict.fromkeys(texts)]
        costs = dict(zip(distinct, self._simulate(distinct) if distinct else [], strict=True))
        pairs = [(block, costs[text]) for block, text in zip(blocks, texts, strict=True)]
        skipped = sum(cost.skipped * executions[block[0]] for block, cost in pairs)
        if skipped > _MOST_SKIPPED * sum(executions.values()):
            raise _none(f"LLVM's model of {self._cpu} lacks too many of the instructions")
        by_address = {at: cost.cycles / len(block) for block, cost in pairs for at in block}
        estimate = Estimate.of(self._cpu, self._version, is_int8=is_int8(code, executions))
        return Cycles(by_address, estimate)
