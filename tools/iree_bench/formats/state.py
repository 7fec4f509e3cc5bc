"""State is an output that is an input of the next inference."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.base.signature import Signature, Tensor
from iree_bench.contracts.model import Scales, State

_FIXED_SIZE = "State must keep its shape, so export the model with a cache of a fixed size."


def starting_from(values: Array, input_: int, output: int) -> State:
    first = values.ravel()[:1].tobytes()
    is_uniform = values.tobytes() == first * values.size
    return State(input_, output, first if is_uniform else values.tobytes())


def _position(name: str, tensors: Sequence[Tensor], side: str) -> int:
    if name not in (names := [each.name for each in tensors]):
        raise UserError(
            f"state names {shorten(name)!r}, which is no {side}.",
            f'Write it like {{"OUTPUT": "INPUT"}}. The model\'s {side}s are: {listing(tensors)}.',
        )
    return names.index(name)


def declared(pairs: Mapping[str, str], signature: Signature, scales: Scales) -> list[State]:
    """iree_model's `state`, which starts from real values of zero."""
    found: list[State] = []
    for output_name, input_name in pairs.items():
        output = _position(output_name, signature.outputs, "output")
        input_ = _position(input_name, signature.inputs, "input")
        left, taken = signature.outputs[output], signature.inputs[input_]
        feeds = f"state feeds {left} to {taken}"
        if any(each.input == input_ for each in found):
            raise UserError(f"{feeds}, which another output feeds too.", "Keep one of them.")
        if not taken.type.is_static:
            raise UserError(f"{feeds}, whose shape is dynamic.", "Give its sizes in inputs.")
        if left.type.element != taken.type.element or not left.type.admits(taken.type.shape):
            raise UserError(f"{feeds}, and their types differ.", f"Check the names. {_FIXED_SIZE}")
        scale, other = scales.inputs.get(input_), scales.outputs.get(output)
        if scale and other and scale != other:
            raise UserError(
                f"{feeds}, and they are quantized differently.",
                "Export the model with one scale and one zero point for both, or with float state.",
            )
        zero = np.array(scale.zero_point if scale else 0, arrays.dtype_of(taken.type))
        found.append(starting_from(zero, input_, output))
    return found


def initial_values(state: Sequence[State], inputs: Sequence[Tensor]) -> dict[int, Array]:
    """By the position of each input that is state."""
    types = {each: inputs[each.input].type for each in state}
    return {
        each.input: np.resize(np.frombuffer(each.initial, arrays.dtype_of(x)), x.static_shape)
        for each, x in types.items()
    }


def with_initial(
    given: Iterable[Array], state: Sequence[State], inputs: Sequence[Tensor]
) -> list[Array]:
    """All the inputs of a first inference, from those that aren't state."""
    initial, rest = initial_values(state, inputs), iter(given)
    return [initial[i] if i in initial else next(rest) for i in range(len(inputs))]


def following(
    frame: Sequence[Array], before: Sequence[Array], state: Sequence[State]
) -> list[Array]:
    """A frame's inputs, with the state that is among the outputs of the frame before it."""
    inputs = [*frame]
    for each in state:
        if (left := before[each.output]).shape != inputs[each.input].shape:
            raise UserError(
                f"Output {each.output} is state, and has the shape {left.shape}, but its input has"
                f" {inputs[each.input].shape}.",
                _FIXED_SIZE,
            )
        inputs[each.input] = left
    return inputs
