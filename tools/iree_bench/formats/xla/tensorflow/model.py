"""What SavedModel and Keras share: a function that XLA converts and TensorFlow runs."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from iree_bench.base import signature
from iree_bench.base.errors import UserError
from iree_bench.base.process import stderr_discarded
from iree_bench.base.signature import ELEMENTS, Signature, Tensor, TensorType
from iree_bench.check import perturbation
from iree_bench.formats import refusals
from iree_bench.formats.model import Cases, Inputs, Model, package_version
from iree_bench.formats.xla import modules, repairs
from iree_bench.formats.xla.tensorflow import lowering
from iree_bench.formats.xla.tensorflow.setup import tf


def describe(name: str, tensor: Any) -> Tensor:
    """A tensor, a spec or a Keras tensor."""
    return Tensor.from_numpy(name, tuple(tensor.shape), tf.as_dtype(tensor.dtype).name)


def by_name(outputs: Any) -> dict[str, Any]:
    """Flattens any nest of tensors. A dict's keys are the names."""
    if isinstance(outputs, Mapping) and not any(map(tf.nest.is_nested, outputs.values())):
        named = {name: outputs[name] for name in sorted(outputs)}
    else:
        named = {f"output{i}": each for i, each in enumerate(tf.nest.flatten(outputs))}
    return {name: each for name, each in named.items() if tf.is_tensor(each)}


class TensorflowModel(Model):
    def _adopt(
        self,
        name: str,
        call: Callable[..., dict[str, Any]],
        inputs: Mapping[str, Any],
        kept_outputs: Sequence[str] = (),
        state: Sequence[Tensor] = (),
    ) -> None:
        """`call` takes a tensor for each of `inputs` and of `state`, and returns them by name."""
        self.importer = f"XLA in {package_version('tensorflow-cpu')}"
        fixed = signature.fix_inputs(self._open_inputs(inputs), self.declaration.inputs)
        fixed += state
        self._specs = [
            tf.TensorSpec(each.type.shape, ELEMENTS[each.type.element]) for each in fixed
        ]

        def flat(*tensors: Any) -> list[Any]:
            outputs = call(*tensors)
            for kept in kept_outputs:
                if kept not in outputs:
                    raise refusals.unknown_output(kept, list(outputs))
            self._output_names = list(kept_outputs or outputs)
            return [outputs[name] for name in self._output_names]

        self._function = tf.function(flat, autograph=False)
        try:
            traced = self._function.get_concrete_function(*self._specs)
        except (TypeError, ValueError) as error:
            raise refusals.wrong_inputs(error) from error
        outputs = self._describe_outputs(traced.structured_outputs)
        # The runtime takes a dot in a function's name for the end of its module's.
        self.signature = Signature(re.sub(r"\W", "_", name, flags=re.ASCII), fixed, outputs)

    def _open_inputs(self, inputs: Mapping[str, Any]) -> list[Tensor]:
        declared, found = self.declaration.inputs, []
        for index, (name, spec) in enumerate(inputs.items()):
            if tf.TensorShape(spec.shape).rank is None:
                if index >= len(declared):
                    raise UserError(f"The input {name} has no shape.", "Give its type in inputs.")
                spec = tf.TensorSpec(TensorType.parse(declared[index]).shape, spec.dtype)
            found.append(describe(name, spec))
        return found if declared else signature.with_batch_of_one(found)

    def _describe_outputs(self, tensors: Sequence[Any]) -> list[Tensor]:
        if any(each.shape.rank is None for each in tensors):  # Then only a run can tell.
            tensors = self._function(*(tf.zeros(spec.shape, spec.dtype) for spec in self._specs))
        return [describe(*pair) for pair in zip(self._output_names, tensors, strict=True)]

    def write_mlir(self, path: Path, flags: Sequence[str]) -> None:
        refusals.refuse_flags(flags, self.source.format)
        name = self.signature.function
        with stderr_discarded():
            module = lowering.to_stablehlo(
                self._function, self._specs, name, names_layers=self.names_layers
            )
            self.repairs += repairs.repair(module) if self.works_around else []
            path.write_bytes(modules.serialize(module, names_layers=self.names_layers))

    def write_for_peer(self, folder: Path) -> None:
        concrete, saved = self._function.get_concrete_function(*self._specs), tf.Module()
        saved.weights = list(concrete.variables)
        saved.infer = tf.function(concrete.__call__, self._specs, autograph=False)
        with stderr_discarded():
            tf.saved_model.save(saved, str(folder / "model.savedmodel"))

    def run(self, cases: Inputs) -> Cases:
        # Grappler would copy the weights several times, to speed up three runs.
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
        try:
            with stderr_discarded():
                outputs = (self._function(*map(tf.constant, case)) for case in cases)
                return [[np.asarray(output) for output in case] for case in outputs]
        except tf.errors.OpError as error:
            raise refusals.cannot_run(self.framework, error) from error

    def run_perturbed(self, cases: Inputs, perturb: perturbation.Perturber) -> Cases:
        variables = self._function.get_concrete_function(*self._specs).variables
        weights = [
            (variable, variable.numpy())
            for variable in variables
            if variable.shape.is_fully_defined() and perturbation.is_weight(variable.shape)
        ]
        try:
            for variable, values in weights:
                variable.assign(perturb(values))
            return self.run(cases)
        finally:
            for variable, values in weights:
                variable.assign(values)
