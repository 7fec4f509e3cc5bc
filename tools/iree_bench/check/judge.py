"""Compares a module's outputs with the reference, and gives the verdict."""

import math
from pathlib import Path

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.signature import Tensor
from iree_bench.check import manifest, tolerance
from iree_bench.results.checks import Check, OutputCheck, Tolerance, Verdict

_WEAK = (
    "The reference hardly moves between inputs, so the match proves little. Give real inputs with"
    " input_data or input_ranges, or cut the graph before its softmax or argmax with outputs."
)
_SATURATED = "Clipping hides errors. Narrow input_ranges, or quantize the output more coarsely."
_FAILED = "If the difference is acceptable, set atol on the model. If not, suspect the compiler."


def _describe_mismatch(actual: Array, expected: Array, allowed: Tolerance) -> str:
    excess = tolerance.excess_error(actual, expected, allowed.rtol)
    wrong = int(np.count_nonzero(excess > allowed.atol))
    if not wrong:
        return f"its RMS error is {tolerance.rms(excess):.3g}, and {allowed.rms:.3g} is allowed"
    worst = np.unravel_index(np.argmax(excess), excess.shape)
    return (
        f"{wrong} of {excess.size} values are outside atol {allowed.atol:.3g}, rtol"
        f" {allowed.rtol:.3g}. At {[int(i) for i in worst]} it is {actual[worst]!s},"
        f" not {expected[worst]!s}"
    )


def _compare(
    actual_file: Path, expected_file: Path, tensor: Tensor, allowed: Tolerance
) -> tuple[float, str | None]:
    """The largest error and, if it doesn't pass, what is wrong."""
    expected = arrays.read_raw(expected_file, tensor.type)
    try:
        actual = arrays.read_raw(actual_file, tensor.type)
    except ValueError:
        return math.inf, f"it has {actual_file.stat().st_size} bytes, not {expected.nbytes}"
    error = float(tolerance.absolute_error(actual, expected).max(initial=0))
    if tolerance.within(actual, expected, allowed):
        return error, None
    return error, _describe_mismatch(actual, expected, allowed)


def _saturation(files: list[Path], tensors: list[Tensor]) -> float:
    """The share of an integer output's values, in all cases, that lie at its type's limits."""
    values = np.concatenate(
        [
            arrays.read_raw(file, each.type).ravel()
            for file, each in zip(files, tensors, strict=True)
        ]
    )
    if values.dtype.kind not in "iu" or not values.size:
        return 0
    return float(np.isin(values, arrays.limits(values.dtype)).mean())


def _saturated_outputs(reference: manifest.Reference, actual_folder: Path) -> dict[int, str]:
    saturated: dict[int, str] = {}
    if reference.max_saturation is None:
        return saturated
    for index, tensor in enumerate(reference.cases[0].outputs):
        files = [manifest.output_file(actual_folder, n, index) for n in range(len(reference.cases))]
        share = _saturation(files, [case.outputs[index] for case in reference.cases])
        if share > reference.max_saturation:
            saturated[index] = (
                f"Output {index}, {tensor}, is saturated: {share:.0%} of its values are at their"
                f" type's limits, and max_saturation is {reference.max_saturation:g}."
            )
    return saturated


def _finite(error: float) -> float | None:
    return error if math.isfinite(error) else None


def judge(reference_folder: Path, actual_folder: Path, input_count: int | None = None) -> Check:
    """`actual_folder` holds the module's outputs, under the same names as the reference's."""
    reference = manifest.Reference.read(reference_folder, input_count)
    errors = [0.0] * len(reference.tolerances)
    mismatches: dict[int, str] = {}
    for number, case in enumerate(reference.cases):
        for index, tensor in enumerate(case.outputs):
            error, mismatch = _compare(
                manifest.output_file(actual_folder, number, index),
                manifest.output_file(reference_folder, number, index),
                tensor,
                reference.tolerances[index],
            )
            errors[index] = max(errors[index], error)
            if mismatch and index not in mismatches:
                mismatches[index] = (
                    f"Output {index}, {tensor}, differs from {reference.origin}"
                    f" on input {number}: {mismatch}."
                )

    verdict: Verdict = "verified" if reference.independent else "cross-checked"
    note = None
    if mismatches:
        verdict, note = "failed", "\n".join([*list(mismatches.values())[:3], _FAILED])
    elif mismatches := _saturated_outputs(reference, actual_folder):
        verdict, note = "failed", "\n".join([*list(mismatches.values())[:3], _SATURATED])
    elif not any(reference.input_dependent):
        verdict, note = "weak", _WEAK
    return Check(
        verdict=verdict,
        max_abs_error=_finite(max(errors)),
        note=note,
        reference=reference.origin,
        input_count=len(reference.cases),
        outputs=[
            OutputCheck(
                name=tensor.name,
                passed=index not in mismatches,
                input_dependent=reference.input_dependent[index],
                max_abs_error=_finite(errors[index]),
                tolerance=reference.tolerances[index],
            )
            for index, tensor in enumerate(reference.cases[0].outputs)
        ],
    )
