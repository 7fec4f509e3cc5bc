"""What iree_cc_library leaves beside its library, for the benchmark that runs it."""

import msgspec

# IREE's kernels assume it of every buffer.
ALIGNMENT = 64


class Place(msgspec.Struct, frozen=True):
    """Of an input or an output in the arena."""

    offset: int
    size: int


class Call(msgspec.Struct, frozen=True):
    """One step of an inference."""

    kernel: str
    layer: str
    multiply_accumulates: int = 0


class Layout(msgspec.Struct, frozen=True):
    arena_size: int
    data_size: int  # Of the image's own writable data.
    inputs: list[Place]
    outputs: list[Place]
    calls: list[Call]
    # In the image: the library's code, and the function that makes each call.
    code: tuple[int, int]
    caller: int
