"""Seeded masks, lengths and positions. Random numbers would make nonsense of them."""

import dataclasses
import math
import re
from collections.abc import Collection, Sequence

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.signature import Tensor

# How much of a sequence is real, and not padding, from one case to the next.
_FILLED = (1, 3 / 4, 1 / 2, 7 / 8)

_MASK_WORDS = {"mask", "masks"}
_PADDING_WORDS = {"pad", "padding", "paddings"}
_LENGTH_WORDS = {"len", "lens", "length", "lengths", "seqlen", "seqlens"}
_POSITION_WORDS = {"pos", "position", "positions"}


def _lengths(case: int, rows: int, size: int) -> Array:
    """The first case has no padding. In the others, the rows of a batch differ."""
    filled = np.take(_FILLED, case + np.arange(rows) * bool(case), mode="wrap")
    return np.asarray(np.ceil(filled * size))


@dataclasses.dataclass(frozen=True)
class Mask:
    """Marks the start of the last axis, or else the padding at its end."""

    marks_padding: bool = False

    def values(self, shape: tuple[int, ...], dtype: np.dtype[np.generic], case: int) -> Array:
        lengths = _lengths(case, shape[0] if len(shape) > 1 else 1, shape[-1])
        if dtype == np.bool_ and not self.marks_padding:
            # In some models True hides a position, and hiding all of them gives NaN.
            lengths = np.minimum(lengths, shape[-1] - 1)
        is_real = np.arange(shape[-1]) < lengths.reshape(-1, *[1] * (len(shape) - 1))
        return np.broadcast_to(is_real != self.marks_padding, shape).astype(dtype)


@dataclasses.dataclass(frozen=True)
class Length:
    """How much of each row of a sequence of this size is real."""

    size: int

    def values(self, shape: tuple[int, ...], dtype: np.dtype[np.generic], case: int) -> Array:
        return _lengths(case, math.prod(shape), self.size).reshape(shape).astype(dtype)


@dataclasses.dataclass(frozen=True)
class Positions:
    """Counts along the last axis."""

    def values(self, shape: tuple[int, ...], dtype: np.dtype[np.generic], case: int) -> Array:
        if not shape or shape[-1] == 1:  # One step of decoding, which has a past.
            return np.full(shape, 1 + case % 3, dtype)
        return np.broadcast_to(np.arange(shape[-1]), shape).astype(dtype)


Role = Mask | Length | Positions


def _words(tensor: Tensor) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", tensor.name)}


def _sequence_size(length: Tensor, inputs: Sequence[Tensor]) -> int | None:
    """The size that `length` is a part of, in the input whose name is most like its own."""
    batch, candidates = math.prod(length.type.static_shape), []
    for other in inputs:
        sizes = list(other.type.static_shape)
        if batch in sizes:
            sizes.remove(batch)
        sizes = [size for size in sizes if size > 1]
        if sizes and not _words(other) & _LENGTH_WORDS:
            # Any of these axes may be time, and the shortest is a valid length for them all.
            candidates.append((len(_words(other) & _words(length)), min(sizes)))
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None


def role_of(tensor: Tensor, inputs: Sequence[Tensor], ids: Collection[Tensor]) -> Role | None:
    """What an input is to a sequence, if anything. `ids` are the inputs that hold token ids."""
    words, shape, dtype = _words(tensor), tensor.type.static_shape, arrays.dtype_of(tensor.type)
    is_integer = dtype.kind in "iu"
    if is_integer and dtype.itemsize <= 2:  # Quantized, so 1 doesn't mean one.
        return None
    can_mask = bool(shape) and shape[-1] > 1
    if words & _MASK_WORDS:
        return Mask(marks_padding=bool(words & _PADDING_WORDS)) if can_mask else None
    if is_integer and words & _LENGTH_WORDS and (size := _sequence_size(tensor, inputs)):
        return Length(size)
    if is_integer and words & _POSITION_WORDS:
        return Positions()
    # Some formats keep no names. What goes with token ids is a mask, or segment ids like one.
    goes_with_ids = any(each.type.shape == tensor.type.shape for each in ids)
    return Mask() if can_mask and goes_with_ids and not arrays.is_float(dtype) else None
