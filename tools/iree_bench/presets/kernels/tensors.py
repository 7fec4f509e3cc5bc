"""A tensor whose elements are an expression, and the views of it that cost nothing."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from iree_bench.presets.kernels.expressions import (
    Affine,
    Buffer,
    Expression,
    Loop,
    constant,
    load,
    reindexed,
    values_of,
    volume,
)


@dataclasses.dataclass(eq=False)
class Tensor:
    """Storing it replaces its expression with a load."""

    loops: Sequence[Loop]  # One for each axis.
    expression: Expression
    # Of the expression's reduction, or else of its last operation. A profile shows it.
    location: Any = None

    @classmethod
    def in_buffer(cls, buffer: Buffer, shape: Sequence[int]) -> "Tensor":
        loops = [*map(Loop.new, shape)]
        return cls(loops, load(buffer, Affine.row_major(loops)))

    def at(self, indices: Sequence[Affine]) -> Expression:
        return reindexed(self.expression, dict(zip(self.loops, indices, strict=True)))

    def sliced(
        self, offsets: Sequence[int], sizes: Sequence[int], strides: Sequence[int]
    ) -> "Tensor":
        loops = [*map(Loop.new, sizes)]
        indices = [
            Affine.of({loop: stride}, offset)
            for loop, offset, stride in zip(loops, offsets, strides, strict=True)
        ]
        return Tensor(loops, self.at(indices), self.location)

    def reshaped(self, shape: Sequence[int]) -> "Tensor | None":
        """None if axes that would become one aren't contiguous in all that it reads."""
        old = [loop for loop in self.loops if loop.extent > 1]
        loops = [*map(Loop.new, shape)]
        new = [loop for loop in loops if loop.extent > 1]
        indices: dict[Loop, Affine] = {}
        while old:
            joined, split = [old.pop(0)], [new.pop(0)]
            while volume(joined) != volume(split):
                if volume(joined) < volume(split):
                    joined.append(old.pop(0))
                else:
                    split.append(new.pop(0))
            for each, pair in itertools.product(self.expression.loads, itertools.pairwise(joined)):
                if not each.index.is_contiguous(*pair):
                    return None
            indices |= dict.fromkeys(joined, Affine()) | {joined[-1]: Affine.row_major(split)}
        return Tensor(loops, reindexed(self.expression, indices), self.location)

    def constant_in(self, shape: Sequence[int]) -> "Tensor":
        """A constant can take any shape, since it is copied now."""
        sizes = [loop.extent for loop in self.loops]
        values = np.broadcast_to(values_of(self.expression, self.loops), sizes).reshape(shape)
        loops = [*map(Loop.new, shape)]
        return Tensor(loops, constant(values, self.expression.type, loops))
