"""Runs an iree_cc_library on a device, in the program of firmware/c/program.c."""

import contextlib
import signal
import struct
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from iree_bench.base import files, process
from iree_bench.base.errors import UserError
from iree_bench.check import manifest
from iree_bench.contracts.library import ALIGNMENT, Layout, Place
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.running import BuiltLibrary, Run
from iree_bench.devices.device import Device

# The stack with which the depth is found.
MAX_STACK_BYTES = 8 << 20
# A data set gets this much more, since a routine for floats may take a deeper path on it.
SPARE_STACK_BYTES = 4096
_DEPTH = struct.Struct("<I")
_WORD = 4


class OutOfBounds(UserError):  # noqa: N818
    def __init__(self) -> None:
        super().__init__(
            "The library touched memory outside its arena and its stack.",
            "Suspect the compiler, or an input that is used as an index and is out of range.",
        )


def _gaps(kept: Iterable[Place], size: int) -> Iterator[Place]:
    """The whole words of an arena that lie outside these places."""
    start = 0
    for place in [*sorted(kept, key=lambda each: each.offset), Place(size, 0)]:
        yield Place(start, max(place.offset - start, 0) // _WORD * _WORD)
        start = -(-(place.offset + place.size) // _WORD) * _WORD


class Program:
    def __init__(self, device: Device, built: BuiltLibrary, state: Collection[int] = ()) -> None:
        """`state` has the positions of the inputs that the library keeps, and the cases lack."""
        self._device, self._image, self._state = device, built.image, state
        self.layout = files.read_json(built.layout, Layout)

    def _header(self, stack_size: int, *, measures: bool) -> bytes:
        layout = self.layout
        inputs = [each for index, each in enumerate(layout.inputs) if index not in self._state]
        gaps = [*_gaps((layout.inputs[index] for index in self._state), layout.arena_size)]
        places = inputs, layout.outputs, gaps
        words = [layout.arena_size, measures, bool(self._state), *map(len, places)]
        words += [x for listed in places for each in listed for x in (each.offset, each.size)]
        return struct.pack(f"<i{len(words)}I", stack_size, *words)

    def infer(
        self, cases: Iterable[bytes], stack_size: int, *, measures: bool = False
    ) -> list[list[bytes]]:
        """Each case's outputs, and then the stack's depth if it measures that."""
        sizes = [each.size for each in self.layout.outputs] + [_DEPTH.size] * measures
        with tempfile.NamedTemporaryFile() as given:
            given.write(self._header(stack_size, measures=measures))
            count = len([given.write(b"\0" + case) for case in cases])
            given.flush()

            def progress(written: int) -> str:
                return f"input {written // max(sum(sizes), 1) + 1} of {count}"

            try:
                made = self._device.stream(self._image, Path(given.name), progress)
            except process.ToolError as error:
                if error.status == -signal.SIGSEGV:
                    raise OutOfBounds from error
                raise
        with made.open("rb") as answers:
            return [[*map(answers.read, sizes)] for _ in range(count)]

    def stack_depth(self, cases: Iterable[bytes]) -> int:
        """The deepest, rounded up so that the arena after it is aligned."""
        runs = self.infer(cases, MAX_STACK_BYTES, measures=True)
        depth: int = max(_DEPTH.unpack(each[-1])[0] for each in runs)
        return -(-depth // ALIGNMENT) * ALIGNMENT

    def infer_in_least_ram(self, cases: Sequence[bytes]) -> tuple[int, list[list[bytes]]]:
        """Returns the stack's size too."""
        depth = self.stack_depth(cases)
        # A kernel may align its frame to a long vector, so the depth varies with the address.
        for size in range(depth, depth + SPARE_STACK_BYTES, ALIGNMENT):
            with contextlib.suppress(OutOfBounds):
                return size, self.infer(cases, size)
        raise OutOfBounds


def read_cases(run: Run, left_out: Collection[int] = ()) -> list[bytes]:
    cases = manifest.Reference.read(run.reference, run.input_count).cases
    return [
        b"".join(
            manifest.input_file(run.reference, number, index).read_bytes()
            for index in range(len(case.inputs))
            if index not in left_out
        )
        for number, case in enumerate(cases)
    ]


def infer_cases(device: Device, run: Run) -> int:
    """Writes the outputs to the device's folder, and returns the least stack that gives them."""
    assert isinstance(run.built, BuiltLibrary)
    state = [each.input for each in files.read_json(run.built.metadata, Metadata).state]
    program = Program(device, run.built, state)
    stack_size, by_case = program.infer_in_least_ram(read_cases(run, state))
    for number, outputs in enumerate(by_case):
        for index, output in enumerate(outputs):
            manifest.output_file(device.scratch, number, index).write_bytes(output)
    return stack_size
