"""Runs the framework in other ways, to learn how far rounding can move each output."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import raise_unless_repeatable
from iree_bench.check import tolerance
from iree_bench.check.perturbation import Perturber
from iree_bench.contracts.model import Bound
from iree_bench.formats.model import Cases, Implementation, Inputs, Model
from iree_bench.reference.cases import Answered, Limiter, in_order
from iree_bench.results.checks import Tolerance

_RUNS_OF_ONE_WIDE_CASE = 3  # A single run could be quiet by chance.


class Bounds(NamedTuple):
    """What the user set for one output."""

    atol: Bound
    rtol: Bound


def try_running(model: Model, run: Callable[[Inputs], Cases], given: Inputs) -> Cases | None:
    """The check can do without any run but the reference's own, however that run fails."""
    try:
        return in_order(model, run, given)
    except Exception as error:
        raise_unless_repeatable(error)
        return None


def _run_perturbed(model: Model, found: Answered, limited: Limiter) -> list[Cases]:
    count, perturb = len(found.inputs), Perturber()
    repeats = _RUNS_OF_ONE_WIDE_CASE - 1 if count == found.ordinary_count + 1 else 0
    perturbed = ([*map(perturb, case)] for case in found.inputs + found.inputs[-1:] * repeats)
    # A new perturber gives the same weights, however many calls a stream takes.
    outputs = try_running(model, lambda x: model.run_perturbed(x, Perturber()), limited(perturbed))
    return [[*outputs[: count - 1], last] for last in outputs[count - 1 :]] if outputs else []


def _of_output(runs: Sequence[Cases], index: int, part: slice) -> list[list[Array]]:
    return [[case[index] for case in run[part]] for run in runs]


@dataclasses.dataclass
class Noise:
    """The reference's outputs, and those of runs that differ from it only by rounding."""

    model: Model
    found: Answered
    others: list[tuple[Implementation, Cases]] = dataclasses.field(default_factory=list)
    perturbed: list[Cases] = dataclasses.field(default_factory=list)

    @classmethod
    def measure(cls, model: Model, found: Answered, limited: Limiter) -> "Noise":
        noise = cls(model, found)
        for other in model.other_implementations():
            if outputs := try_running(model, other.run, limited(found.inputs)):
                noise.others.append((other, outputs))
        tensors = [*model.signature.inputs, *model.signature.outputs]
        if any(arrays.is_float(arrays.dtype_of(tensor.type)) for tensor in tensors):
            noise.perturbed = _run_perturbed(model, found, limited)
        return noise

    def largest(self, index: int) -> tuple[float, float]:
        """On the ordinary cases: that of the other implementations, and that of perturbing."""
        ordinary, others = slice(self.found.ordinary_count), [run for _, run in self.others]
        (values,) = _of_output([self.found.outputs], index, ordinary)
        return (
            tolerance.disagreement(values, _of_output(others, index, ordinary)),
            tolerance.disagreement(values, _of_output(self.perturbed, index, ordinary)),
        )

    def step(self, index: int) -> float | None:
        """The distance between an output's values, if it is quantized."""
        if step := self.model.ends.output_steps.get(index):
            return step
        # Some formats don't say. A perturbed run shows how often rounding changes such an output.
        is_byte = self.found.outputs[0][index].dtype.name in ("int8", "uint8")
        return 1.0 if is_byte and not self.perturbed else None

    def tolerances(self, index: int, bounds: Bounds) -> tuple[Tolerance, Tolerance]:
        """One output's, for the ordinary cases and for the wide ones."""
        found, step, runs = self.found, self.step(index), self.perturbed
        # Only a rounding error in a float can change an integer that isn't quantized.
        if step or arrays.is_float(found.outputs[0][index].dtype):
            runs = [run for other, run in self.others if other.shows_noise] + runs
        usual, *noisy = _of_output([found.outputs, *runs], index, slice(found.ordinary_count))
        chosen = tolerance.choose(usual, noisy=noisy, step=step, atol=bounds.atol, rtol=bounds.rtol)
        wide, *noisy = _of_output([found.outputs, *runs], index, slice(found.ordinary_count, None))
        if not wide:
            return chosen, chosen
        own = tolerance.choose(wide, noisy=noisy, step=step, rtol=bounds.rtol)
        return chosen, tolerance.for_wide(own, wide, chosen, usual)

    def for_state(self, index: int, given: Bounds) -> Bounds:
        """A user's atol is meant for the other outputs, so it can only loosen that of state."""
        default = given._replace(atol=None)
        return given if (given.atol or 0) > self.tolerances(index, default)[0].atol else default
