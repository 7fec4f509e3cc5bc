"""Compares a module's outputs with the reference, and gives the verdict."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from iree_bench.base.errors import listing
from iree_bench.check import manifest
from iree_bench.check.output import Finding, Output
from iree_bench.results.checks import Check, Mismatch, Verdict

_CONSTANT = (
    "A module that ignored its inputs could pass on {outputs}, so that match proves little. Give"
    " real inputs with input_data or input_ranges, or use outputs to cut the graph before its"
    " softmax or argmax, or to leave out an output that never changes."
)
_CONSTANT_ON_ONE_INPUT = " Or check more than one input, with input_count."
_CONSTANT_BY_CHOICE = " If you set atol or rtol, lower it."
_LOOSE = (
    "The tolerance of {outputs} is so wide that values a tenth too large or too small would pass."
    " Set a lower atol or rtol, or give real inputs with input_data."
)
_SHORT_STREAM = (
    "The model has state, and only {count} frames ran. Check at least {least}, with input_count or"
    " with more input_data."
)
_INEXACT = (
    "The quantized outputs aren't exactly those of {origin}{others}, so they were checked against"
    " limits on their largest error, their RMS error and their bias."
)
_SATURATED = "Clipping hides errors. Narrow input_ranges, or quantize the output more coarsely."
_DIAGNOSE = "`bench diagnose` on this target finds where it goes wrong."
_NEAR = " If the difference is acceptable, set atol = {atol} on the model."
_ONLY_WIDE = (
    " The module is right on the other inputs. If the model never gets values so large, say what"
    " it gets with input_ranges."
)
_MAX_MISMATCHES = 3


def _remedy(findings: Sequence[Finding]) -> str:
    if not (failed := [each for each in findings if each.mismatch]):
        return _SATURATED
    if all(each.fails_only_when_wide for each in failed):
        return _DIAGNOSE + _ONLY_WIDE
    if not all(each.passing_atol for each in failed):
        return _DIAGNOSE
    atols = [f"{each.passing_atol:g}" if each.passing_atol else "None" for each in findings]
    return _DIAGNOSE + _NEAR.format(atol=f"[{', '.join(atols)}]" if atols[1:] else atols[0])


def _mismatches(findings: Sequence[Finding]) -> list[Mismatch]:
    saturated = [Mismatch(each.saturation) for each in findings if each.saturation]
    return ([each.mismatch for each in findings if each.mismatch] or saturated)[:_MAX_MISMATCHES]


def _named(names: Sequence[str]) -> str:
    return f"the output{'s' * (len(names) > 1)} {listing(names)}"


def _weaknesses(reference: manifest.Reference, findings: Sequence[Finding]) -> Iterator[str]:
    weak = [each.check for each in findings if each.check.weak]
    if constant := [each.name for each in weak if not each.input_dependent]:
        more = _CONSTANT_ON_ONE_INPUT if len(reference.cases) == 1 else _CONSTANT_BY_CHOICE
        yield _CONSTANT.format(outputs=_named(constant)) + more
    if loose := [each.name for each in weak if each.input_dependent]:
        yield _LOOSE.format(outputs=_named(loose))
    if reference.state_outputs and len(reference.cases) < manifest.MIN_FRAME_COUNT:
        yield _SHORT_STREAM.format(count=len(reference.cases), least=manifest.MIN_FRAME_COUNT)


def judge(reference_folder: Path, actual_folder: Path, input_count: int | None = None) -> Check:
    """`actual_folder` holds the module's outputs, under the same names as the reference's."""
    reference = manifest.Reference.read(reference_folder, input_count)
    outputs = [
        Output(reference, index, reference_folder, actual_folder)
        for index in range(len(reference.tolerances))
    ]
    # Where several implementations have as many equal outputs, this is the first of them.
    nearest, are_exact = max(
        ((each, [output.equals(each) for output in outputs]) for each in [None, *reference.others]),
        key=lambda candidate: sum(candidate[1]),
    )
    findings = [each.judge(is_exact=exact) for each, exact in zip(outputs, are_exact, strict=True)]

    verdict: Verdict = "verified" if reference.independent else "cross-checked"
    if mismatches := _mismatches(findings):
        verdict, note = "failed", "\n".join([*(x.cause for x in mismatches), _remedy(findings)])
    elif note := " ".join(_weaknesses(reference, findings)):
        verdict = "weak"
    elif not all(are_exact[index] for index in reference.steps):
        others = " or of its other implementations" if reference.others else ""
        note = _INEXACT.format(origin=reference.origin, others=others)
    errors = [each.check.max_abs_error for each in findings]
    return Check(
        verdict=verdict,
        max_abs_error=None if None in errors else max(error or 0.0 for error in errors),
        note=note or None,
        reference=nearest.name if nearest and all(are_exact) else reference.origin,
        input_count=len(reference.cases),
        outputs=[each.check for each in findings],
        exact=all(are_exact),
        wide_input_count=sum(case.is_wide for case in reference.cases),
        stream=bool(reference.state_outputs),
        mismatches=mismatches,
    )
