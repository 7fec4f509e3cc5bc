"""Compares a module's outputs with the reference, and gives the verdict."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.check import manifest, tolerance
from iree_bench.check.distance import Errors, excess_error
from iree_bench.results.checks import Check, OutputCheck, Tolerance, Verdict

_WEAK = (
    "A module that ignored its inputs could pass too, so the match proves little. Give real inputs"
    " with input_data or input_ranges, or cut the graph before its softmax or argmax with outputs."
)
_WEAK_ON_ONE_INPUT = " Or check more than one input, with input_count."
_WEAK_BY_CHOICE = " If you set atol or rtol, lower it."
_INEXACT = (
    "The quantized outputs aren't exactly those of {origin}{others}, so they were checked against"
    " limits on their largest error, their RMS error and their bias."
)
_SATURATED = "Clipping hides errors. Narrow input_ranges, or quantize the output more coarsely."
_FAILED = (
    "`bench diagnose` on this target finds where it goes wrong. If the difference is acceptable,"
    " set atol on the model."
)
_MAX_MISMATCHES = 3


class _Output:
    """One of the module's outputs beside the reference's, in each case that ran."""

    def __init__(
        self, reference: manifest.Reference, index: int, expected_folder: Path, actual_folder: Path
    ) -> None:
        self._reference, self._index = reference, index
        self._tensor = reference.cases[0].outputs[index]
        self._expected = self._read(expected_folder)
        self._wrong_size = self._find_wrong_size(actual_folder)
        self._actual = [] if self._wrong_size else self._read(actual_folder)
        self._digests = [manifest.digest(case) for case in self._actual]

    def _read(self, folder: Path) -> list[Array]:
        return [
            arrays.read_raw(
                manifest.output_file(folder, number, self._index), case.outputs[self._index].type
            )
            for number, case in enumerate(self._reference.cases)
        ]

    def _find_wrong_size(self, folder: Path) -> str | None:
        for number, expected in enumerate(self._expected):
            size = manifest.output_file(folder, number, self._index).stat().st_size
            if size != expected.nbytes:
                return f" on input {number}: it has {size} bytes, not {expected.nbytes}"
        return None

    def equals(self, other: manifest.Implementation | None) -> bool:
        """Whether it is exactly the output of another implementation, or else of the first."""
        if other is None:
            return self._digests == [manifest.digest(case) for case in self._expected]
        return self._digests == [case[self._index] for case in other.digests[: len(self._expected)]]

    def check(self, *, is_exact: bool) -> tuple[OutputCheck, str | None]:
        """The result and, if it doesn't pass, what is wrong."""
        allowed = self._reference.tolerances[self._index]
        if len(self._expected) < self._reference.computed_count:
            allowed = replace(allowed, channel_bias=None)  # A mean over fewer cases is noisier.
        if step := self._reference.steps.get(self._index):
            count = sum(case.size for case in self._expected)
            allowed = Tolerance(0, 0) if is_exact else tolerance.for_quantized(allowed, step, count)
        error, mismatch = (0.0, None) if is_exact else self._compare(allowed)
        # One case can't show that the output moves, so the cases that didn't run have to.
        moves = len(self._expected) > 1 or self._reference.input_dependent[self._index]
        checked = OutputCheck(
            name=self._tensor.name,
            passed=not mismatch,
            input_dependent=moves and tolerance.depends_on_input(self._expected, allowed),
            max_abs_error=error if math.isfinite(error) else None,
            tolerance=allowed,
        )
        return checked, mismatch and f"{self} differs from {self._reference.origin}{mismatch}."

    def _compare(self, allowed: Tolerance) -> tuple[float, str | None]:
        if self._wrong_size:
            return math.inf, self._wrong_size
        pairs = list(zip(self._actual, self._expected, strict=True))
        errors = Errors.between(pairs, allowed.rtol)
        passes = errors.are_within(allowed)
        return errors.largest_absolute, None if passes else _describe(pairs, errors, allowed)

    def saturation(self) -> str | None:
        """What is wrong, if too many of an integer output's values lie at its type's limits."""
        limit, dtype = self._reference.max_saturation, self._expected[0].dtype
        if limit is None or dtype.kind not in "iu":
            return None
        values = np.concatenate([case.ravel() for case in self._actual])
        share = np.count_nonzero(np.isin(values, arrays.limits(dtype))) / max(values.size, 1)
        if share <= limit:
            return None
        return (
            f"{self} is saturated: {share:.0%} of its values are at their type's limits, and"
            f" max_saturation is {limit:g}."
        )

    def __str__(self) -> str:
        return f"Output {self._index}, {self._tensor},"


def _describe(pairs: Sequence[tuple[Array, Array]], errors: Errors, allowed: Tolerance) -> str:
    for number, (actual, expected) in enumerate(pairs):
        excess = excess_error(actual, expected, allowed.rtol)
        if wrong := np.count_nonzero(excess > allowed.atol):
            worst = np.unravel_index(np.argmax(excess), excess.shape)
            return (
                f" on input {number}: {wrong} of {excess.size} values are outside atol"
                f" {allowed.atol:.3g}, rtol {allowed.rtol:.3g}. At {[int(i) for i in worst]} it is"
                f" {actual[worst]!s}, not {expected[worst]!s}"
            )
    if allowed.bias is not None and abs(errors.bias) > allowed.bias:
        return (
            f": its mean error is {errors.bias:+.3g}, and a bias of {allowed.bias:.3g} is allowed"
        )
    if allowed.channel_bias is not None and errors.channel_bias > allowed.channel_bias:
        return (
            f": the mean error at one index of its last axis is {errors.channel_bias:.3g}, and a"
            f" bias of {allowed.channel_bias:.3g} is allowed"
        )
    return f": its RMS error is {errors.rms:.3g}, and {allowed.rms:.3g} is allowed"


def _failure(mismatches: Sequence[str], outputs: Sequence[_Output]) -> str | None:
    if mismatches:
        return "\n".join([*mismatches[:_MAX_MISMATCHES], _FAILED])
    saturated = [message for output in outputs if (message := output.saturation())]
    return "\n".join([*saturated[:_MAX_MISMATCHES], _SATURATED]) if saturated else None


def judge(reference_folder: Path, actual_folder: Path, input_count: int | None = None) -> Check:
    """`actual_folder` holds the module's outputs, under the same names as the reference's."""
    reference = manifest.Reference.read(reference_folder, input_count)
    outputs = [
        _Output(reference, index, reference_folder, actual_folder)
        for index in range(len(reference.tolerances))
    ]
    # Where several implementations have as many equal outputs, this is the first of them.
    nearest, are_exact = max(
        ((each, [output.equals(each) for output in outputs]) for each in [None, *reference.others]),
        key=lambda candidate: sum(candidate[1]),
    )
    results = [each.check(is_exact=exact) for each, exact in zip(outputs, are_exact, strict=True)]
    checks = [check for check, _ in results]

    verdict: Verdict = "verified" if reference.independent else "cross-checked"
    mismatches = [mismatch for _, mismatch in results if mismatch]
    if note := _failure(mismatches, outputs):
        verdict = "failed"
        for check, output in zip(checks, outputs, strict=True):
            check.passed = check.passed and bool(mismatches or not output.saturation())
    elif not any(check.input_dependent for check in checks):
        verdict = "weak"
        note = _WEAK + (_WEAK_ON_ONE_INPUT if len(reference.cases) == 1 else _WEAK_BY_CHOICE)
    elif not all(are_exact[index] for index in reference.steps):
        others = " or of its other implementations" if reference.others else ""
        note = _INEXACT.format(origin=reference.origin, others=others)
    errors = [check.max_abs_error for check in checks]
    return Check(
        verdict=verdict,
        max_abs_error=None if None in errors else max(error or 0.0 for error in errors),
        note=note,
        reference=nearest.name if nearest and all(are_exact) else reference.origin,
        input_count=len(reference.cases),
        outputs=checks,
        exact=all(are_exact),
    )
