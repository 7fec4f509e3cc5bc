"""Counts how often each instruction of untouched code runs, from QEMU's own log.

QEMU lists a block's instructions when it translates the block, and then writes a line each time
that it runs it. That takes no plugin and no disassembler, but about a microsecond for each block.
"""

import collections
import concurrent.futures
import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LISTING = re.compile(rb"^OP:\n((?:(?!OP:|Trace).*\n)*)(Trace.*)", re.MULTILINE)
_INSTRUCTION = re.compile(rb"^ ---- ([0-9a-f]+)", re.MULTILINE)
_CHUNK_BYTES = 4 << 20

Executions = collections.Counter[int]  # By an instruction's address.


class ExecutionLog:
    def __init__(self, marker: int | None = None) -> None:
        """A new part of the run starts whenever the instruction at `marker` is jumped to."""
        self._marker = marker
        self._addresses: dict[bytes, list[int]] = {}  # By the line that a block's run writes.
        self._parts: list[collections.Counter[bytes]] = [collections.Counter()]

    def _take(self, text: bytes) -> None:
        for listing, line in _LISTING.findall(text) if b"OP:" in text else []:
            self._addresses[line] = [int(each, 16) for each in _INSTRUCTION.findall(listing)]
        lines, starts = text.split(b"\n"), []
        for marker in (x for x, listed in self._addresses.items() if listed[0] == self._marker):
            at = -1
            with contextlib.suppress(ValueError):
                while True:
                    starts.append(at := lines.index(marker, at + 1))
        for number, (start, end) in enumerate(
            zip([0, *sorted(starts)], [*sorted(starts), None], strict=True)
        ):
            if number:
                self._parts.append(collections.Counter())
            self._parts[-1].update(lines[start:end])

    def read(self, file: BinaryIO) -> None:
        rest = b"\n"
        while chunk := file.read(_CHUNK_BYTES):
            # It is cut after a block's line, so that a listing stays with the line that follows it.
            rest += chunk
            if (last := rest.rfind(b"\nTrace", 0, rest.rfind(b"\n"))) >= 0:
                end = rest.index(b"\n", last + 1)
                self._take(rest[:end])
                rest = rest[end:]

    @contextlib.contextmanager
    def recording(self, folder: Path, code: tuple[int, int]) -> Iterator[list[str]]:
        """Yields QEMU's options. Only the code between the two addresses is counted."""
        os.mkfifo(pipe := folder / "execution.log")
        # With a writer of our own, the reader sees no end before QEMU has opened the pipe.
        with (
            pipe.open("r+b", buffering=0) as writer,
            pipe.open("rb") as reader,
            concurrent.futures.ThreadPoolExecutor(1) as pool,
        ):
            reading = pool.submit(self.read, reader)
            try:
                limits = f"{code[0]:#x}..{code[1] - 1:#x}"
                yield ["-d", "op,exec,nochain", "-dfilter", limits, "-D", str(pipe)]
            finally:
                writer.close()
                pipe.unlink()
            reading.result()

    @property
    def parts(self) -> list[Executions]:
        """The first is what ran before the marker."""
        found = [Executions() for _ in self._parts]
        for executions, lines in zip(found, self._parts, strict=True):
            for line, count in lines.items():
                for address in self._addresses.get(line, ()):
                    executions[address] += count
        return found
