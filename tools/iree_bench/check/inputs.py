"""Seeded inputs."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing
from iree_bench.base.signature import Tensor
from iree_bench.check import sequences

Range = tuple[float, float]

MAX_ELEMENTS = 1 << 30

# A trained network gives nearly one answer to all white noise, so the cases differ in smoothness.
# Each is this many random points per axis, interpolated. None is white noise.
_POINTS_PER_AXIS = (8, None, 3, 24)
_BOLD_POINTS_PER_AXIS = 3


def _default_range(tensor: Tensor, table_size: int | None) -> Range:
    dtype = arrays.dtype_of(tensor.type)
    if table_size is not None:
        return 0, min(table_size - 1, arrays.limits(dtype)[1])
    if arrays.is_float(dtype):
        return -1, 1
    # Narrow integers are quantized values. For wider ones, 0 and 1 are valid as ids and as masks.
    return arrays.limits(dtype) if dtype.itemsize <= 2 else (0, 1)


def resolve_ranges(
    inputs: Sequence[Tensor],
    declared: Sequence[tuple[int | str, Range]],
    table_sizes: Mapping[str, int],
    state: Collection[int] = (),
) -> tuple[list[Range | sequences.Role], set[int]]:
    """Each input's range or its role in a sequence, and the inputs for which that is no guess.

    `table_sizes` names the inputs that index a table, such as token ids. `state` has the positions
    of those that are state.
    """
    ranges = [_default_range(tensor, table_sizes.get(tensor.name)) for tensor in inputs]
    known = {i for i, tensor in enumerate(inputs) if tensor.name in table_sizes}
    indices: dict[int | str, int] = {i: i for i in range(len(inputs))}
    indices |= {tensor.name: i for i, tensor in enumerate(inputs)}
    for key, (low, high) in declared:
        if key not in indices:
            raise UserError(
                f"input_ranges names {key!r}, which is no input.",
                f"Use an index from 0, or the name of one of: {listing(inputs)}.",
            )
        tensor = inputs[indices[key]]
        if indices[key] in state:
            raise UserError(f"input_ranges names {tensor}, which is state.", "Remove that range.")
        dtype = arrays.dtype_of(tensor.type)
        lowest, highest = arrays.limits(dtype)
        whole = arrays.is_float(dtype) or (low % 1 == 0 and high % 1 == 0)
        if not (whole and lowest <= low <= high <= highest):
            raise UserError(
                f"input_ranges gives ({low:g}, {high:g}) for {tensor}.",
                "Give (lowest, highest), both values of that type.",
            )
        ranges[indices[key]] = (low, high)
        known.add(indices[key])
    ids = [
        inputs[i] for i in known if inputs[i].type.element in ("i32", "i64") and ranges[i][1] > 1
    ]
    given = [tensor for i, tensor in enumerate(inputs) if i not in state]
    roles = {
        i: role
        for i, tensor in enumerate(inputs)
        if i not in known and (role := sequences.role_of(tensor, given, ids))
    }
    return [roles.get(i, each) for i, each in enumerate(ranges)], {*known, *roles, *state}


def _field(rng: np.random.Generator, shape: tuple[int, ...], points: int | None) -> Array:
    """Values in [0, 1), interpolated between at most `points` random ones along each axis."""
    field = rng.random([min(size, points or size) for size in shape])
    for axis, size in enumerate(shape):
        known = field.shape[axis]
        if known < size:
            position = np.linspace(0, known - 1, size)
            left = np.minimum(position.astype(int), known - 2)
            weight = (position - left).reshape([-1] + [1] * (len(shape) - axis - 1))
            field = field.take(left, axis) * (1 - weight) + field.take(left + 1, axis) * weight
    return field


def _seeded(
    tensor: Tensor, range_: Range | sequences.Role, case: int, index: int, is_bold: bool
) -> Array:
    shape, dtype = tensor.type.static_shape, arrays.dtype_of(tensor.type)
    if math.prod(shape) > MAX_ELEMENTS:
        raise UserError(
            f"The input {tensor} has more than {MAX_ELEMENTS} elements.", "Use a smaller batch."
        )
    if isinstance(range_, sequences.Role):
        return range_.values(shape, dtype, case)
    rng = np.random.default_rng([case, index])
    low, high = range_
    if not arrays.is_float(dtype) and (dtype.itemsize > 2 or dtype == np.bool_):
        return np.asarray(rng.integers(int(low), int(high), shape, dtype, endpoint=True))
    points = _BOLD_POINTS_PER_AXIS if is_bold else _POINTS_PER_AXIS[case % len(_POINTS_PER_AXIS)]
    field = _field(rng, shape, points)
    if is_bold:
        field = np.where(field < 0.5, 0, 1 - 2**-20)
    if arrays.is_float(dtype):
        return np.asarray(low + field * (high - low)).astype(dtype)
    return np.asarray(np.floor(low + field * (high - low + 1))).astype(dtype)


def seeded_case(
    inputs: Sequence[Tensor],
    ranges: Sequence[Range | sequences.Role],
    case: int,
    *,
    is_bold: bool = False,
) -> list[Array]:
    """The inputs of one inference. They depend on nothing but the arguments.

    A bold case has a few large patches, each at one end of the range.
    """
    return [
        _seeded(tensor, ranges[index], case, index, is_bold) for index, tensor in enumerate(inputs)
    ]
