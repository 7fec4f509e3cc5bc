"""Judges one of a module's outputs, over all the cases that ran."""

import dataclasses
import decimal
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.check import classes, manifest, strength, tolerance
from iree_bench.check.distance import Errors, excess_error
from iree_bench.results.checks import Mismatch, OutputCheck, Tolerance

# An atol is advised if it is at most this many times the present one, or the least default one.
_SMALL_CHANGE = 4


@dataclasses.dataclass(frozen=True)
class Finding:
    check: OutputCheck
    mismatch: Mismatch | None = None
    saturation: str | None = None
    fails_only_when_wide: bool = False
    passing_atol: float | None = None  # If a small change of atol would make it pass.


@dataclasses.dataclass(frozen=True)
class _Group:
    """The cases that share a tolerance, which are the ordinary ones or the wide ones."""

    first: int  # The first one's number.
    actual: Sequence[Array]
    expected: Sequence[Array]
    allowed: Tolerance

    def errors(self) -> Errors:
        return Errors.between(zip(self.actual, self.expected, strict=True), self.allowed.rtol)

    def describe(self, errors: Errors) -> Mismatch:
        """Its cause goes on from the words "differs from"."""
        allowed, pairs = self.allowed, zip(self.actual, self.expected, strict=True)
        for number, (actual, expected) in enumerate(pairs, self.first):
            excess = excess_error(actual, expected, allowed.rtol)
            if wrong := np.count_nonzero(excess > allowed.atol):
                worst = np.unravel_index(np.argmax(excess), excess.shape)
                cause = (
                    f" on input {number}: {wrong} of {excess.size} values are outside atol"
                    f" {allowed.atol:.3g}, rtol {allowed.rtol:.3g}. At {[int(i) for i in worst]} it"
                    f" is {actual[worst]!s}, not {expected[worst]!s}"
                )
                return Mismatch(cause, number)
        return Mismatch(self._describe_average(errors), self.first, is_on_average=True)

    def _describe_average(self, errors: Errors) -> str:
        allowed = self.allowed
        if allowed.bias is not None and abs(errors.bias) > allowed.bias:
            return (
                f": its mean error is {errors.bias:+.3g}, and a bias of {allowed.bias:.3g} is"
                " allowed"
            )
        if allowed.channel_bias is not None and errors.channel_bias > allowed.channel_bias:
            return (
                f": the mean error at one index of its last axis is {errors.channel_bias:.3g}, and"
                f" a bias of {allowed.channel_bias:.3g} is allowed"
            )
        if allowed.gain is not None and abs(errors.gain) > allowed.gain:
            return f": its values are about {1 + errors.gain:.3g} times the right ones"
        return f": its RMS error is {errors.rms:.3g}, and {allowed.rms:.3g} is allowed"


def _rounded_up(value: float) -> float:
    return float(decimal.Context(2, decimal.ROUND_UP).create_decimal_from_float(value))


class Output:
    def __init__(
        self, reference: manifest.Reference, index: int, expected_folder: Path, actual_folder: Path
    ) -> None:
        self._reference, self._index = reference, index
        self._tensor = reference.cases[0].outputs[index]
        self._ordinary_count = sum(not case.is_wide for case in reference.cases)
        self._expected = self._read(expected_folder)
        self._wrong_size = self._find_wrong_size(actual_folder)
        self._actual = [] if self._wrong_size else self._read(actual_folder)
        self._digests = [manifest.digest(case) for case in self._actual]
        self._ties = [
            classes.read_ties(manifest.ties_file(expected_folder, number, index))
            for number in range(len(reference.cases) if index in reference.tied_outputs else 0)
        ]

    def _read(self, folder: Path) -> list[Array]:
        return [
            arrays.read_raw(
                manifest.output_file(folder, number, self._index), case.outputs[self._index].type
            )
            for number, case in enumerate(self._reference.cases)
        ]

    def _find_wrong_size(self, folder: Path) -> Mismatch | None:
        for number, expected in enumerate(self._expected):
            size = manifest.output_file(folder, number, self._index).stat().st_size
            if size != expected.nbytes:
                cause = f" on input {number}: it has {size} bytes, not {expected.nbytes}"
                return Mismatch(cause, number)
        return None

    def equals(self, other: manifest.Implementation | None) -> bool:
        """Whether it is exactly the output of another implementation, or else of the first."""
        if other is None:
            return self._digests == [manifest.digest(case) for case in self._expected]
        return self._digests == [case[self._index] for case in other.digests[: len(self._expected)]]

    def _groups(self, *, is_exact: bool) -> list[_Group]:
        reference, count = self._reference, self._ordinary_count
        actual, expected = self._actual, self._expected
        if self._ties and actual:
            actual = [*map(classes.with_ties_settled, actual, expected, self._ties)]
        allowed = reference.tolerances[self._index]
        # A mean is noisier over fewer cases, and over frames, which pass their errors on.
        if count < reference.computed_count or reference.state_outputs:
            allowed = replace(allowed, channel_bias=None)
        if step := reference.steps.get(self._index):
            size = sum(case.size for case in expected[: 1 if reference.state_outputs else count])
            allowed = Tolerance(0, 0) if is_exact else tolerance.for_quantized(allowed, step, size)
        groups = [_Group(0, actual[:count], expected[:count], allowed)]
        if expected[count:]:
            wide = allowed if step and is_exact else reference.wide_tolerances[self._index]
            groups.append(_Group(count, actual[count:], expected[count:], wide))
        return groups

    def _moves(self, groups: Sequence[_Group], *, is_exact: bool) -> bool:
        """Whether a module that ignored its inputs would fail."""
        ordinary, *wide = groups
        if self._ties[1:] and not is_exact and classes.has_constant_answer(self._ties):
            return False
        if wide and strength.depends_on_input(
            [ordinary.expected[0], *wide[0].expected], wide[0].allowed
        ):
            return True
        # One case can't show that the output moves, so the cases that didn't run have to.
        is_known = len(ordinary.expected) > 1 or self._reference.input_dependent[self._index]
        return is_known and strength.depends_on_input(ordinary.expected, ordinary.allowed)

    def _is_loose(self, groups: Sequence[_Group]) -> bool:
        zero = self._reference.zero_points.get(self._index, 0)
        return any(
            all(strength.passes_when_scaled(x.expected, factor, zero, x.allowed) for x in groups)
            for factor in strength.WRONG_SCALES
        )

    def _passing_atol(self, ordinary: _Group, errors: Errors) -> float | None:
        """None for a class, an index or a count, which is right or wrong."""
        step = self._reference.steps.get(self._index)
        least = tolerance.choose(ordinary.expected, step=step).atol
        is_amount = step or arrays.is_float(ordinary.expected[0].dtype)
        is_near = errors.largest <= _SMALL_CHANGE * max(least, ordinary.allowed.atol)
        if not (is_amount and is_near) or self._index in self._reference.tied_outputs:
            return None
        advised = Tolerance(_rounded_up(errors.largest), ordinary.allowed.rtol)
        is_loose = self._is_loose([dataclasses.replace(ordinary, allowed=advised)])
        return None if is_loose else advised.atol

    def judge(self, *, is_exact: bool) -> Finding:
        ordinary, *wide = groups = self._groups(is_exact=is_exact)
        moves = self._moves(groups, is_exact=is_exact)
        is_weak = not moves or (not is_exact and self._is_loose(groups))
        check = OutputCheck(
            name=self._tensor.name,
            passed=not self._wrong_size,
            input_dependent=moves,
            max_abs_error=None if self._wrong_size else 0.0,
            tolerance=ordinary.allowed,
            wide_tolerance=wide[0].allowed if wide else None,
            weak=is_weak and self._index in self._reference.answers,
        )
        if self._wrong_size:
            return Finding(check, self._whole(self._wrong_size))
        errors = [] if is_exact else [each.errors() for each in groups]
        failed = [
            (x, y) for x, y in zip(groups, errors, strict=False) if not y.are_within(x.allowed)
        ]
        # Wide inputs give large outputs, whose errors would hide those of the ordinary ones.
        largest = max((x.largest_absolute for x in errors[:1] + [y for _, y in failed]), default=0)
        check.max_abs_error = largest if math.isfinite(largest) else None
        if not failed:
            saturation = self._saturation(ordinary)
            check.passed = not saturation
            return Finding(check, saturation=saturation)
        (group, found), check.passed = failed[0], False
        mismatch = self._whole(group.describe(found), is_wide=group is not ordinary)
        if group is not ordinary:
            return Finding(check, mismatch, fails_only_when_wide=True)
        atol = None if failed[1:] else self._passing_atol(ordinary, found)
        return Finding(check, mismatch, passing_atol=atol)

    def _whole(self, found: Mismatch, *, is_wide: bool = False) -> Mismatch:
        differs = f"{self} differs from {self._reference.origin}{found.cause}."
        return replace(found, cause=differs + " That input is wide." * is_wide)

    def _saturation(self, ordinary: _Group) -> str | None:
        """What is wrong, if too many of an integer output's values lie at its type's limits."""
        limit, dtype = self._reference.max_saturation, self._expected[0].dtype
        if limit is None or dtype.kind not in "iu" or self._index not in self._reference.answers:
            return None
        values = np.concatenate([case.ravel() for case in ordinary.actual])
        share = np.count_nonzero(np.isin(values, arrays.limits(dtype))) / max(values.size, 1)
        if share <= limit:
            return None
        return (
            f"{self} is saturated: {share:.0%} of its values are at their type's limits, and"
            f" max_saturation is {limit:g}."
        )

    def __str__(self) -> str:
        return f"Output {self._index}, {self._tensor},"
