"""Builds a model's reference directory."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing
from iree_bench.base.signature import Tensor
from iree_bench.check import inputs, manifest, tolerance, user_data
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.model import MAX_INPUT_COUNT, Bound, CheckSettings
from iree_bench.importers.model import Cases, Implementation, Inputs, Model

DEFAULT_INPUT_COUNT = 3
_BOLD_CASE_COUNT = 8

_Limiter = Callable[[Inputs], Inputs]


def _per_output(name: str, value: Bound | list[Bound], outputs: list[Tensor]) -> list[Bound]:
    if not isinstance(value, list):
        return [value] * len(outputs)
    if len(value) != len(outputs):
        raise UserError(
            f"{name} lists {len(value)} values, not {len(outputs)}.",
            f"Give one number, or one for each of: {listing(outputs)}.",
        )
    return value


def _without_state(model: Model, tensors: list[Tensor]) -> list[Tensor]:
    return tensors[: len(tensors) - model.state_count]


def _bundled_data(model: Model, settings: CheckSettings) -> tuple[list[Path], list[Path]]:
    """The data that came with the model, unless the declaration asks for other inputs."""
    given, expected = model.bundled_data()
    if settings.input_ranges or settings.input_count:
        return [], []
    if given and model.declaration.inputs:
        try:
            _input_cases(model, settings, given)
        except UserError:
            return [], []
    return given, expected


def _input_cases(
    model: Model, settings: CheckSettings, input_data: Sequence[Path]
) -> tuple[Cases, int]:
    """The cases to compute, and how many of them to check."""
    tensors = _without_state(model, model.signature.inputs)
    if input_data:
        if settings.input_ranges:
            raise UserError("input_ranges has no effect beside input_data.", "Remove one of them.")
        cases = user_data.read_cases(input_data, tensors, "input", model.read_tensor)
        count = settings.input_count or len(cases)
        if not len(cases) >= count <= MAX_INPUT_COUNT:
            raise UserError(
                f"{count} cases can't be checked: input_data holds {len(cases)}.",
                f"Set input_count to at most {min(len(cases), MAX_INPUT_COUNT)}.",
            )
        return cases[:MAX_INPUT_COUNT], count
    ranges = inputs.resolve_ranges(tensors, settings.input_ranges, model.table_sizes())
    if not model.signature.inputs:
        return [[]], 1
    # However few are checked, it takes several to see whether the outputs move.
    count = settings.input_count or DEFAULT_INPUT_COUNT
    computed = max(count, DEFAULT_INPUT_COUNT)
    return [inputs.seeded_case(tensors, ranges, case) for case in range(computed)], count


def _outputs_move(expected: Cases, steps: Sequence[float | None]) -> bool:
    by_output = ([case[index] for case in expected] for index in range(len(steps)))
    return any(
        tolerance.depends_on_input(values, tolerance.choose(values, step=step))
        for values, step in zip(by_output, steps, strict=True)
    )


def _embolden(
    model: Model, settings: CheckSettings, cases: Cases, expected: Cases, limited: _Limiter
) -> None:
    """If the seeded cases all get one answer, replaces the second by one that gets another."""
    tensors, steps = model.signature.inputs, _steps(model)
    if model.state_count or len(cases) < 2 or _outputs_move(expected, steps):
        return
    ranges = inputs.resolve_ranges(tensors, settings.input_ranges, model.table_sizes())
    for number in range(_BOLD_CASE_COUNT):
        case = inputs.seeded_case(tensors, ranges, number, is_bold=True)
        with contextlib.suppress(UserError):
            _refuse_nan(answer := model.run(limited([case])), model.signature.outputs, "")
            if _outputs_move([expected[0], *answer], steps):
                cases[1], expected[1] = case, answer[0]
                return


def _steps(model: Model) -> list[float | None]:
    """For each output, the distance between its values if it is quantized."""
    known = model.output_steps()
    return [
        known.get(output.name, 1.0 if output.type.element in ("i8", "ui8") else None)
        for output in model.signature.outputs
    ]


def _given_outputs(model: Model, paths: Sequence[Path], inputs: Cases) -> Cases:
    outputs = _without_state(model, model.signature.outputs)
    cases = user_data.read_cases(paths, outputs, "output", model.read_tensor)
    if len(cases) != len(inputs):
        raise UserError(
            f"expected_outputs holds {len(cases)} cases, and input_data {len(inputs)}.",
            "Give the outputs for each case of input_data, in the same order.",
        )
    if model.state_count:
        pairs = zip(cases, model.run(inputs), strict=True)
        return [given + computed[len(outputs) :] for given, computed in pairs]
    return cases


def _refuse_nan(expected: Cases, outputs: list[Tensor], origin: str) -> None:
    for case in expected:
        for array, output in zip(case, outputs, strict=True):
            if arrays.is_float(array.dtype) and np.isnan(array).any():
                raise UserError(
                    f"{origin} gives NaN in the output {output}, so it can't be checked.",
                    "Give inputs that the model is meant for, with input_ranges or input_data.",
                )


def _describe(tensors: list[Tensor], case: list[Array]) -> list[Tensor]:
    pairs = zip(tensors, case, strict=True)
    return [
        Tensor.from_numpy(tensor.name, array.shape, array.dtype.name) for tensor, array in pairs
    ]


def _run_others(
    model: Model, cases: Cases, limited: _Limiter
) -> list[tuple[Implementation, Cases]]:
    """The framework's other implementations, each with its outputs."""
    others = []
    for implementation in model.other_implementations():
        with contextlib.suppress(UserError):  # The check can do without any of them.
            others.append((implementation, implementation.run(limited(cases))))
    return others


def _digested(name: str, outputs: Cases) -> manifest.Implementation:
    return manifest.Implementation(name, [[*map(manifest.digest, case)] for case in outputs])


def _one_output(runs: Sequence[Cases], index: int) -> list[list[Array]]:
    return [[case[index] for case in run] for run in runs]


def _run_perturbed(model: Model, cases: Cases, limited: _Limiter) -> list[Cases]:
    """A run that shows how far rounding can move the outputs, if the model has floats."""
    tensors = [*model.signature.inputs, *model.signature.outputs]
    if any(arrays.is_float(arrays.dtype_of(tensor.type)) for tensor in tensors):
        perturb = Perturber()
        perturbed = ([perturb(array) for array in case] for case in cases)
        with contextlib.suppress(UserError):
            return [model.run_perturbed(limited(perturbed), perturb)]
    return []


def some_inputs(model: Model, settings: CheckSettings, input_data: Sequence[Path]) -> Cases:
    """Valid inputs, for when there is no reference to take them from."""
    cases, _ = _input_cases(model, settings, input_data or _bundled_data(model, settings)[0])
    return model.with_state(cases[:1])


def read_inputs(folder: Path, numbers: range) -> Cases:
    """Those of these cases that the reference has."""
    cases = manifest.Reference.read(folder).cases
    return [
        [
            arrays.read_raw(manifest.input_file(folder, number, index), tensor.type)
            for index, tensor in enumerate(cases[number].inputs)
        ]
        for number in numbers
        if number < len(cases)
    ]


def write_reference(
    model: Model,
    settings: CheckSettings,
    folder: Path,
    *,
    input_data: Sequence[Path] = (),
    expected_outputs: Sequence[Path] = (),
    limited: _Limiter = iter,
) -> None:
    """Every case goes through `limited` just before the framework runs it."""
    outputs = model.signature.outputs
    atols = _per_output("atol", settings.atol, outputs)
    rtols = _per_output("rtol", settings.rtol, outputs)
    origin = "expected_outputs"
    if not input_data and not expected_outputs:
        origin = "the model's own test data"
        input_data, expected_outputs = _bundled_data(model, settings)
    if expected_outputs and model.signature.inputs and not input_data:
        raise UserError("expected_outputs has no inputs to go with.", "Give them in input_data.")
    cases, count = _input_cases(model, settings, input_data)
    cases = model.with_state(limited(cases))
    if expected_outputs:
        expected = _given_outputs(model, expected_outputs, cases)
    else:
        model.prepare_to_run()
        origin, expected = model.framework, model.run(limited(cases))
        _refuse_nan(expected, outputs, origin)
        if not input_data:
            _embolden(model, settings, cases, expected, limited)
    others = [] if expected_outputs else _run_others(model, cases, limited)
    perturbed = [] if expected_outputs else _run_perturbed(model, cases, limited)

    reference = manifest.Reference(origin, bool(expected_outputs) or model.independent, [], [], [])
    reference.max_saturation, reference.computed_count = settings.max_saturation, len(cases)
    has_atol = any(atol is not None for atol in atols)
    reference.others = [
        _digested(other.name, run) for other, run in others if not (other.is_optimized and has_atol)
    ]
    noisy = [run for other, run in others if other.shows_noise] + perturbed
    for index, step in enumerate(_steps(model)):
        values = [case[index] for case in expected]
        by_others = _one_output([run for _, run in others], index)
        by_perturbing = _one_output(perturbed, index)
        reference.disagreements.append(tolerance.disagreement(values, by_others))
        reference.sensitivities.append(tolerance.disagreement(values, by_perturbing))
        chosen = tolerance.choose(
            values,
            noisy=_one_output(noisy, index),
            step=step,
            atol=atols[index],
            rtol=rtols[index],
        )
        reference.tolerances.append(chosen)
        if step and atols[index] is None:
            reference.steps[index] = step
            chosen = tolerance.for_quantized(chosen, step, sum(case.size for case in values))
        reference.input_dependent.append(tolerance.depends_on_input(values, chosen))

    folder.mkdir(exist_ok=True)
    for case in range(count):
        for index, array in enumerate(cases[case]):
            arrays.write_raw(manifest.input_file(folder, case, index), array)
        for index, array in enumerate(expected[case]):
            arrays.write_raw(manifest.output_file(folder, case, index), array)
        reference.cases.append(
            manifest.Case(
                _describe(model.signature.inputs, cases[case]), _describe(outputs, expected[case])
            )
        )
    reference.write(folder)
