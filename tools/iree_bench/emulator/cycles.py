"""Estimates cycles: each basic block's executions, times the cycles that llvm-mca gives it."""

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from iree_bench.base import process
from iree_bench.base.errors import UserError, shorten
from iree_bench.contracts.target import Target
from iree_bench.results.estimates import Estimate

# llvm-mca runs a block as a loop, and this many turns hide the filling of the pipeline.
_ITERATIONS = 100
_LISTED = re.compile(r"^ *([0-9a-f]+): +\t(.+?)(?:\s+(?:@|#|//) .*)?$", re.MULTILINE)
_DESTINATION = re.compile(r"0x[0-9a-f]+ <.*>")
# llvm-mca would charge 100 cycles for a callee, whose own blocks are counted.
_CALL = re.compile(r"(bl[xr]?|call[lq]?|jalr?)\b")
_ADDRESS_OR_LOAD = ("adr", "ldr")
_INDIRECT_JUMP = re.compile(r"(ret[lq]?|br|bx\w*|jr|jmp[lq]?|tb[bh])\b|.*\bpc}")
_NO_LLVM = (
    "There is no estimate of cycles, since llvm-mca wasn't found. Set IREE_BENCH_LLVM to the folder"
    " that has it and llvm-objdump."
)


class NoEstimate(UserError):  # noqa: N818
    """The rest of the result stands."""


class Cycles(NamedTuple):
    by_address: Mapping[int, float]  # Each instruction's equal share of its block's.
    estimate: Estimate

    def of(self, executions: Mapping[int, int]) -> int:
        return round(sum(self.by_address[at] * count for at, count in sorted(executions.items())))


def basic_blocks(listing: Mapping[int, str], executions: Mapping[int, int]) -> Iterator[list[int]]:
    """Those that ran. One ends at a jump, and where another way in changes the count."""
    block: list[int] = []
    for address, text in listing.items():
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


def _as_source(text: str) -> str:
    return "nop" if _CALL.match(text) else _DESTINATION.sub(".", text)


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
        try:
            self._simulate(["nop"])
        except NoEstimate as error:
            raise NoEstimate(
                f"There is no estimate of cycles, since LLVM {self._version} has no model of"
                f" {target.cpu}. To get one, name a real core as the platform's cpu.",
                "",
            ) from error

    def _run(self, *command: str | Path) -> str:
        with tempfile.NamedTemporaryFile() as output:
            try:
                process.run(command, remedy="", writing=Path(output.name))
            except process.ToolError as error:
                if not error.repeatable:
                    raise
                cause = shorten(error.cause)
                raise NoEstimate(f"There is no estimate of cycles: {cause}", "") from error
            return Path(output.name).read_text(errors="replace")

    def _simulate(self, blocks: Sequence[str]) -> list[float]:
        comment = {"aar": "//", "arm": "@", "thu": "@"}.get(self._triple[:3], "#")
        regions = (f"{comment} LLVM-MCA-BEGIN\n{x}\n{comment} LLVM-MCA-END\n" for x in blocks)
        with tempfile.TemporaryDirectory() as scratch:
            (source := Path(scratch, "blocks.s")).write_text("".join(regions))
            views = ["--all-views=false", "--summary-view", f"--iterations={_ITERATIONS}"]
            text = self._run(self._mca, f"--mtriple={self._triple}", *self._options, *views, source)
        totals = re.findall(r"^Total Cycles: +(\d+)", text, re.MULTILINE)
        if len(totals) != len(blocks):
            raise NoEstimate("There is no estimate of cycles: llvm-mca can't read the code.", "")
        return [int(total) / _ITERATIONS for total in totals]

    def disassemble(self, elf: Path, base: int = 0) -> dict[int, str]:
        """Each instruction, by its address once the file is loaded at `base`."""
        objdump = self._mca.with_name("llvm-objdump")
        text = self._run(objdump, "--disassemble", "--no-show-raw-insn", *self._options, elf)
        return {base + int(address, 16): each for address, each in _LISTED.findall(text)}

    def estimate(self, listing: Mapping[int, str], executions: Mapping[int, int]) -> Cycles:
        if not executions.keys() <= listing.keys():
            raise NoEstimate("There is no estimate of cycles: the code can't be disassembled.", "")
        blocks = [*basic_blocks(listing, executions)]
        texts = ["\n".join(_as_source(listing[address]) for address in block) for block in blocks]
        distinct = [*dict.fromkeys(texts)]
        cycles = dict(zip(distinct, self._simulate(distinct) if distinct else [], strict=True))
        by_address = {
            address: cycles[text] / len(block)
            for block, text in zip(blocks, texts, strict=True)
            for address in block
        }
        return Cycles(by_address, Estimate.of(self._cpu, self._version))
