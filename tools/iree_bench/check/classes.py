"""An output of class numbers is compared exactly, except where the reference's scores tie."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from iree_bench.base.arrays import Array
from iree_bench.check.distance import relative_allowance
from iree_bench.results.checks import Tolerance


def find_ties(classes: Array, scores: Array, axis: int, allowed: Tolerance) -> Array:
    """For each of the reference's classes, a row that marks the classes that tie with it.

    Two scores tie if errors within their tolerance could make them equal.
    """
    shape, count = [*scores.shape], scores.shape[axis]
    shape[axis] = classes.size * count // max(scores.size, 1)  # More than 1 for the top k.
    chosen = classes.astype(np.int64).reshape(shape).clip(0, count - 1)
    wide = scores.astype(np.float64)
    reach = allowed.atol + relative_allowance(scores, allowed.rtol)

    def beside_each_class(values: Array) -> tuple[Array, Array]:
        others = np.expand_dims(np.moveaxis(values, axis, -1), axis % scores.ndim)
        return np.take_along_axis(values, chosen, axis)[..., np.newaxis], others

    (own, others), reaches = beside_each_class(wide), beside_each_class(reach)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(own - others) <= sum(reaches)).reshape(classes.size, count)


def no_ties(classes: Array) -> Array:
    """For a model whose scores the framework can't compute."""
    return np.zeros((classes.size, 1), bool)


def write_ties(path: Path, ties: Array) -> None:
    np.save(path, np.packbits(ties, axis=1))


def read_ties(path: Path) -> Array:
    """The rows may be longer than they were, with classes that tie with none."""
    return np.unpackbits(np.load(path), axis=1).astype(bool)


def with_ties_settled(actual: Array, expected: Array, ties: Array) -> Array:
    """`actual`, with the reference's class in place of each that ties with it."""
    flat = actual.ravel()
    is_class = np.isin(flat, np.arange(ties.shape[1]))
    is_tie = is_class & ties[np.arange(flat.size), np.where(is_class, flat, 0).astype(np.int64)]
    return np.where(is_tie.reshape(actual.shape), expected, actual)


def has_constant_answer(ties: Sequence[Array]) -> bool:
    """Whether the same classes would pass in all of these cases."""
    if any(each.shape != ties[0].shape for each in ties):
        return False
    return bool(np.logical_and.reduce(ties).any(axis=1).all())
