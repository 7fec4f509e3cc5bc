"""Chooses the inputs that a model is checked on, and has the framework answer them."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, raise_unless_repeatable
from iree_bench.check import inputs, manifest, strength, tolerance, user_data, wide
from iree_bench.contracts.model import MAX_INPUT_COUNT, CheckSettings
from iree_bench.formats import abilities, state
from iree_bench.formats.model import Cases, Inputs, Model

DEFAULT_INPUT_COUNT = 3
_BOLD_CASE_COUNT = 8
_WIDE_FRAME_COUNT = 4  # So that the state takes wide values too, and passes them on.

# Every case goes through it just before the framework runs it.
Limiter = Callable[[Inputs], Inputs]


@dataclasses.dataclass
class Answered:
    """The ordinary cases come first, and then the wide ones."""

    inputs: Cases
    outputs: Cases
    ordinary_count: int
    checked_count: int  # Of the ordinary ones. The rest only show how the outputs move.

    @property
    def checked(self) -> list[int]:
        return [*range(self.checked_count), *range(self.ordinary_count, len(self.inputs))]

    def is_wide(self, case: int) -> bool:
        return case >= self.ordinary_count


def in_order(model: Model, run: Callable[[Inputs], Cases], cases: Inputs) -> Cases:
    """Calls an implementation so that each case leaves its state to the next."""
    if model.keeps_state or not model.state:
        return run(cases)
    outputs: Cases = []
    for frame in cases:  # Only the first frame's own state is used.
        outputs += run([state.following(frame, outputs[-1], model.state) if outputs else frame])
    return outputs


def completed(model: Model, cases: Inputs) -> Cases:
    return model.completed(cases) if isinstance(model, abilities.Generates) else list(cases)


def _tensor_reader(model: Model) -> Callable[[Path], tuple[str, Array] | None]:
    return model.read_tensor if isinstance(model, abilities.BringsData) else lambda _: None


def bundled_data(model: Model, settings: CheckSettings) -> tuple[list[Path], list[Path]]:
    """The data that came with the model, unless the declaration asks for other inputs."""
    asks_for_others = settings.input_ranges or settings.input_count or model.state
    if asks_for_others or not isinstance(model, abilities.BringsData):
        return [], []
    given, expected = model.bundled_data()
    if given and model.declaration.inputs:
        try:
            _given_inputs(model, settings, given)
        except UserError:
            return [], []
    return given, expected


def _given_inputs(model: Model, settings: CheckSettings, paths: Sequence[Path]) -> Cases:
    if settings.input_ranges:
        raise UserError("input_ranges has no effect beside input_data.", "Remove one of them.")
    cases = user_data.read_cases(paths, model.given_inputs(), "input", _tensor_reader(model))
    count = settings.input_count or len(cases)
    if not len(cases) >= count <= MAX_INPUT_COUNT:
        raise UserError(
            f"{count} cases can't be checked: input_data holds {len(cases)}.",
            f"Set input_count to at most {min(len(cases), MAX_INPUT_COUNT)}.",
        )
    tensors = model.signature.inputs
    return [state.with_initial(case, model.state, tensors) for case in cases[:MAX_INPUT_COUNT]]


class _Seeded:
    def __init__(self, model: Model, settings: CheckSettings) -> None:
        self._tensors = model.signature.inputs
        self._initial = state.initial_values(model.state, self._tensors)
        self._ranges, known = inputs.resolve_ranges(
            self._tensors, settings.input_ranges, model.ends.table_sizes, self._initial.keys()
        )
        # The positions of the inputs of whose values nothing is known.
        self.unbounded = [
            index
            for index, tensor in enumerate(self._tensors)
            if index not in known and not wide.is_setting(tensor, model.given_inputs())
        ]

    def case(self, number: int, *, is_bold: bool = False) -> list[Array]:
        values = inputs.seeded_case(self._tensors, self._ranges, number, is_bold=is_bold)
        return [self._initial.get(index, each) for index, each in enumerate(values)]


def ordinary_inputs(
    model: Model, settings: CheckSettings, input_data: Sequence[Path], *, can_repeat: bool = True
) -> tuple[Cases, int]:
    """The cases to compute, and how many of them to check."""
    least = manifest.MIN_FRAME_COUNT if model.state else DEFAULT_INPUT_COUNT
    if input_data:
        cases = _given_inputs(model, settings, input_data)
        if model.state and can_repeat:
            cases *= -(-least // len(cases))
        return cases, settings.input_count or len(cases)
    seeded = _Seeded(model, settings)
    if not model.signature.inputs:
        return [[]], 1
    # However few are checked, it takes several to see whether the outputs move.
    count = settings.input_count or least
    return [*map(seeded.case, range(max(count, DEFAULT_INPUT_COUNT)))], count


def _answer(model: Model, cases: Cases, limited: Limiter) -> Cases:
    answers = in_order(model, model.run, limited(cases))
    for case in answers:
        for array, output in zip(case, model.signature.outputs, strict=True):
            if arrays.is_float(array.dtype) and np.isnan(array).any():
                raise UserError(
                    f"{model.framework} gives NaN in the output {output}, so it can't be checked.",
                    "Give inputs that the model is meant for, with input_ranges or input_data.",
                )
    return answers


def _count_moving(outputs: Cases, steps: Sequence[float | None]) -> int:
    by_output = ([case[index] for case in outputs] for index in range(len(steps)))
    return sum(
        strength.depends_on_input(values, tolerance.choose(values, step=step))
        for values, step in zip(by_output, steps, strict=True)
    )


def _embolden(model: Model, seeded: _Seeded, found: Answered, limited: Limiter) -> None:
    """If an output is the same in all cases, replaces the second case by one that moves it."""
    steps = [model.ends.output_steps.get(index) for index in range(len(model.signature.outputs))]
    for number in range(_BOLD_CASE_COUNT):
        if (moving := _count_moving(found.outputs, steps)) == len(steps):
            return
        case = seeded.case(number, is_bold=True)
        with contextlib.suppress(UserError):
            (answer,) = _answer(model, [case], limited)
            if _count_moving([found.outputs[0], answer, *found.outputs[2:]], steps) > moving:
                found.inputs[1], found.outputs[1] = case, answer


class _Widener:
    """Widens the floats and then the integers, each as far as the reference stays finite."""

    def __init__(self, model: Model, seeded: _Seeded, found: Answered, limited: Limiter) -> None:
        self._model, self._unbounded, self._limited = model, seeded.unbounded, limited
        self._earlier = found.inputs if model.state else []
        # An output may be infinite by design, as a mask is.
        self._finite = [i for i, x in enumerate(found.outputs[0]) if not wide.has_overflowed(x)]
        self.inputs = found.inputs[:_WIDE_FRAME_COUNT] if model.state else found.inputs[:1]
        self.outputs: Cases = []

    def _changed(
        self, applies: Callable[[Array], bool], change: Callable[[Array, list[int]], Array]
    ) -> Cases:
        """The cases with these of their inputs changed, or no cases if there is no such input."""
        chosen = {index for index in self._unbounded if applies(self.inputs[0][index])}
        return [
            [change(x, [number, index]) if index in chosen else x for index, x in enumerate(case)]
            for number, case in enumerate(self.inputs if chosen else [])
        ]

    def _finite_answers(self, cases: Cases) -> Cases:
        try:
            answers = _answer(self._model, self._earlier + cases, self._limited) if cases else []
        except UserError as error:
            raise_unless_repeatable(error)
            return []
        answers = answers[len(self._earlier) :]
        has_overflowed = any(wide.has_overflowed(x[i]) for x in answers for i in self._finite)
        return [] if has_overflowed else answers

    def widen_floats(self) -> None:
        for bound in wide.FLOAT_BOUNDS:
            cases = self._changed(
                lambda x: arrays.is_float(x.dtype),
                lambda x, seed, bound=bound: wide.floats(x, bound, seed),  # type: ignore[misc]
            )
            if answers := self._finite_answers(cases):
                self.inputs, self.outputs = cases, answers
                return

    def widen_integers(self) -> None:
        cases = self._changed(lambda x: wide.is_wide_integer(x.dtype), wide.integers)
        if not (answers := self._finite_answers(cases)):
            return
        # Indices that the framework clamps give the same answers when they are halved.
        halved = self._changed(
            lambda x: wide.is_wide_integer(x.dtype), lambda x, seed: wide.integers(x, seed) // 2
        )
        others = self._finite_answers(halved)
        if others and not all(map(np.array_equal, answers[-1], others[-1])):
            self.inputs, self.outputs = cases, answers


def _add_wide_cases(model: Model, seeded: _Seeded, found: Answered, limited: Limiter) -> None:
    widener, outputs = _Widener(model, seeded, found, limited), model.signature.outputs
    described = model.ends.output_steps.keys() | model.ends.class_outputs.keys()
    # What a float becomes when it is cast to an integer that can't hold it is undefined.
    if all(i in described for i, x in enumerate(outputs) if x.type.element in wide.NARROW_INTEGERS):
        widener.widen_floats()
    # Where integers decide an output's size, large ones would fill the memory.
    if all(each.type.is_static for each in outputs):
        widener.widen_integers()
    if widener.outputs:
        found.inputs += widener.inputs
        found.outputs += widener.outputs


def _given_outputs(model: Model, paths: Sequence[Path], cases: Cases, limited: Limiter) -> Cases:
    outputs = model.signature.outputs
    wanted = manifest.answers(len(outputs), [each.output for each in model.state])
    given = user_data.read_cases(
        paths, [outputs[i] for i in wanted], "output", _tensor_reader(model)
    )
    if len(given) != len(cases):
        raise UserError(
            f"expected_outputs holds {len(given)} cases, and input_data {len(cases)}.",
            "Give the outputs for each case of input_data, in the same order.",
        )
    if len(wanted) == len(outputs):
        return given
    model.prepare_to_run()
    computed = in_order(model, model.run, limited(cases))
    for answer, case in zip(given, computed, strict=True):
        for index, array in zip(wanted, answer, strict=True):
            case[index] = array
    return computed


def choose(
    model: Model,
    settings: CheckSettings,
    input_data: Sequence[Path],
    expected_outputs: Sequence[Path],
    limited: Limiter,
) -> Answered:
    """Where the model has state, the cases are frames, and each holds the initial state."""
    if expected_outputs and model.given_inputs() and not input_data:
        raise UserError("expected_outputs has no inputs to go with.", "Give them in input_data.")
    cases, count = ordinary_inputs(model, settings, input_data, can_repeat=not expected_outputs)
    cases = completed(model, limited(cases))
    if expected_outputs:
        return Answered(
            cases, _given_outputs(model, expected_outputs, cases, limited), len(cases), count
        )
    model.prepare_to_run()
    found = Answered(cases, _answer(model, cases, limited), len(cases), count)
    if not input_data and len(cases) > 1:
        seeded = _Seeded(model, settings)
        if not model.state and model.signature.inputs:
            _embolden(model, seeded, found, limited)
        if count > 1 and (count == len(cases) or not model.state):
            _add_wide_cases(model, seeded, found, limited)
    return found
