"""Builds a model's reference directory."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing
from iree_bench.base.signature import Tensor
from iree_bench.check import classes, manifest, strength, tolerance
from iree_bench.contracts.model import Bound, CheckSettings
from iree_bench.formats import abilities, state
from iree_bench.formats.model import Cases, Model
from iree_bench.reference import cases
from iree_bench.reference.cases import DEFAULT_INPUT_COUNT, Answered, Limiter
from iree_bench.reference.noise import Bounds, Noise, try_running
from iree_bench.results.checks import Tolerance
from iree_bench.tables.formats import FORMATS


def _per_output(name: str, value: Bound | list[Bound], model: Model) -> list[Bound]:
    outputs = model.signature.outputs
    if not isinstance(value, list):
        return [value] * len(outputs)
    answers = manifest.answers(len(outputs), [each.output for each in model.state])
    if len(value) not in (len(answers), len(outputs)):
        raise UserError(
            f"{name} lists {len(value)} values, not {len(answers)}.",
            f"Give one number, or one for each of: {listing(outputs[i] for i in answers)}.",
        )
    given = dict(
        enumerate(value) if len(value) == len(outputs) else zip(answers, value, strict=True)
    )
    return [*map(given.get, range(len(outputs)))]


def _write_ties(
    model: Model, found: Answered, bounds: Sequence[Bounds], folder: Path, limited: Limiter
) -> None:
    """For each output of classes. Its `bounds` apply to the scores."""
    assert isinstance(model, abilities.Ranks)
    scoring = model.with_scores()
    scores = try_running(scoring, scoring.run, limited(found.inputs))
    noise = scores and Noise.measure(scoring, dataclasses.replace(found, outputs=scores), limited)
    for index, axis in model.ends.class_outputs.items():
        allowed = noise.tolerances(index, bounds[index]) if noise else None
        for number, case in enumerate(found.checked):
            ties = classes.no_ties(chosen := found.outputs[case][index])
            if scores and allowed and axis is not None:
                own = allowed[found.is_wide(case)]
                ties = classes.find_ties(chosen, scores[case][index], axis, own)
            classes.write_ties(manifest.ties_file(folder, number, index), ties)


def _describe(tensors: list[Tensor], case: list[Array]) -> list[Tensor]:
    pairs = zip(tensors, case, strict=True)
    return [
        Tensor.from_numpy(tensor.name, array.shape, array.dtype.name) for tensor, array in pairs
    ]


def _write_cases(model: Model, found: Answered, folder: Path) -> list[manifest.Case]:
    """A frame's inputs have the reference's own state, so that each can also be run alone."""
    written, signature = [], model.signature
    for number, case in enumerate(found.checked):
        inputs, outputs = found.inputs[case], found.outputs[case]
        if case:
            inputs = state.following(inputs, found.outputs[case - 1], model.state)
        for index, array in enumerate(inputs):
            arrays.write_raw(manifest.input_file(folder, number, index), array)
        for index, array in enumerate(outputs):
            arrays.write_raw(manifest.output_file(folder, number, index), array)
        described = _describe(signature.inputs, inputs), _describe(signature.outputs, outputs)
        written.append(manifest.Case(*described, is_wide=found.is_wide(case)))
    return written


def _add_output(reference: manifest.Reference, noise: Noise, bounds: Bounds) -> None:
    index, found = len(reference.tolerances), noise.found
    values = [case[index] for case in found.outputs[: found.ordinary_count]]
    disagreement, sensitivity = noise.largest(index)
    reference.disagreements.append(disagreement)
    reference.sensitivities.append(sensitivity)
    step, chosen, wide = None, Tolerance(0, 0), Tolerance(0, 0)
    if index not in reference.tied_outputs:
        step, (chosen, wide) = noise.step(index), noise.tolerances(index, bounds)
    reference.tolerances.append(chosen)
    reference.wide_tolerances.append(wide)
    if step and bounds.atol is None:
        reference.steps[index] = step
        chosen = tolerance.for_quantized(chosen, step, sum(case.size for case in values))
    reference.input_dependent.append(strength.depends_on_input(values, chosen))


def some_inputs(model: Model, settings: CheckSettings, input_data: Sequence[Path]) -> Cases:
    """Valid inputs, for when there is no reference to take them from."""
    given = input_data or cases.bundled_data(model, settings)[0]
    return cases.completed(model, cases.ordinary_inputs(model, settings, given)[0][:1])


def read_inputs(folder: Path, first: int) -> Cases:
    """A few of the reference's cases, which are wide only if the first is."""
    listed = manifest.Reference.read(folder).cases
    return [
        [
            arrays.read_raw(manifest.input_file(folder, number, index), tensor.type)
            for index, tensor in enumerate(listed[number].inputs)
        ]
        for number in range(first, min(first + DEFAULT_INPUT_COUNT, len(listed)))
        if listed[number].is_wide == listed[first].is_wide
    ]


def write_reference(
    model: Model,
    settings: CheckSettings,
    folder: Path,
    *,
    input_data: Sequence[Path] = (),
    expected_outputs: Sequence[Path] = (),
    limited: Limiter = iter,
) -> None:
    atols = _per_output("atol", settings.atol, model)
    bounds = [*map(Bounds, atols, _per_output("rtol", settings.rtol, model))]
    origin = "expected_outputs"
    if not input_data and not expected_outputs:
        origin = "the model's own test data"
        input_data, expected_outputs = cases.bundled_data(model, settings)
    found = cases.choose(model, settings, input_data, expected_outputs, limited)
    noise = state_noise = Noise(model, found)
    if not expected_outputs:
        noise = state_noise = Noise.measure(model, found, limited)
    elif model.state:  # It is the framework's even where the other outputs are given.
        state_noise = Noise.measure(model, found, limited)

    folder.mkdir(exist_ok=True)
    has_atol = any(atol is not None for atol in atols)
    reference = manifest.Reference(
        origin=origin if expected_outputs else model.framework,
        independent=bool(expected_outputs) or not FORMATS[model.source.format].is_run_by_iree,
        cases=_write_cases(model, found, folder),
        tolerances=[],
        input_dependent=[],
        max_saturation=settings.max_saturation,
        others=[
            manifest.Implementation.of(other.name, [run[case] for case in found.checked])
            for other, run in noise.others
            if not (other.is_optimized and has_atol)
        ],
        computed_count=found.ordinary_count,
        zero_points={index: each.zero_point for index, each in model.ends.scales.outputs.items()},
        tied_outputs=[*model.ends.class_outputs],
        state_outputs=[each.output for each in model.state],
    )
    answers = manifest.answers(len(bounds), reference.state_outputs)
    for index, each in enumerate(bounds):
        if index in answers:
            _add_output(reference, noise, each)
        else:
            _add_output(reference, state_noise, state_noise.for_state(index, each))
    if reference.tied_outputs:
        _write_ties(model, found, bounds, folder, limited)
    reference.write(folder)
