"""Keras's .keras and .h5 files, with Keras on TensorFlow as the reference."""

import contextlib
from typing import Any

from iree_bench.base import signature
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.process import stderr_discarded
from iree_bench.formats import refusals, state
from iree_bench.formats.model import package_version
from iree_bench.formats.xla.tensorflow.model import TensorflowModel, by_name, describe
from iree_bench.formats.xla.tensorflow.setup import keras
from iree_bench.tables.formats import HDF5

_ENTRY = "serve"  # As Keras calls it when it exports.


def _cut(model: Any, names: list[str]) -> Any:
    layers = {layer.name: layer for layer in model.layers}
    for name in names:
        if name not in layers:
            raise refusals.unknown_output(name, list(layers))
    return keras.Model(model.input, [layers[name].output for name in names])


def _state_of(model: Any) -> dict[str, Any]:
    """The variables of its stateful layers, at any depth, by name."""
    layers = (each for each in model._flatten_layers() if getattr(each, "stateful", False))
    # A Bidirectional layer has its two directions' variables too.
    variables = {id(x): (layer, x) for layer in layers for x in keras.tree.flatten(layer.states)}
    return {f"{layer.name}/{i}": x for i, (layer, x) in enumerate(variables.values())}


class KerasModel(TensorflowModel):
    def read(self) -> None:
        self.framework = f"{package_version('keras')} on {package_version('tensorflow-cpu')}"
        signature.choose_function(self.declaration.entry_function, [_ENTRY])
        model = self._load()
        if isinstance(model, keras.Sequential):
            model = model._functional  # A loaded Sequential has no `input` of its own.
        if self.declaration.outputs:
            model = _cut(model, self.declaration.outputs)

        inputs, variables = {tensor.name: tensor for tensor in model.inputs}, _state_of(model)

        def call(*tensors: Any) -> dict[str, Any]:
            given = keras.tree.pack_sequence_as(model.input, tensors[: len(inputs)])
            before = zip(variables.values(), tensors[len(inputs) :], strict=True)
            # In the scope, a layer reads and assigns these tensors in place of its variables.
            scope = keras.StatelessScope([*before])
            with scope if variables else contextlib.nullcontext():
                outputs = by_name(model(given, training=False))
            after = {f"next_state/{x}": scope.get_current_value(y) for x, y in variables.items()}
            return outputs | after

        kept = [describe(f"state/{name}", variable) for name, variable in variables.items()]
        self._adopt(_ENTRY, call, inputs, state=kept)
        ends = len(inputs), len(self.signature.outputs) - len(variables)
        for number, variable in enumerate(variables.values()):
            self.state.append(state.starting_from(variable.numpy(), *(x + number for x in ends)))

    def _load(self) -> Any:
        # Keras goes by the suffix alone.
        with self.source.path.open("rb") as file:
            suffix = ".h5" if file.read(len(HDF5)) == HDF5 else ".keras"
        (link := self.scratch / f"model{suffix}").symlink_to(self.source.path.resolve())
        try:
            with stderr_discarded():
                model = keras.saving.load_model(link, compile=False)
            model.inputs  # noqa: B018 Only a model that is a graph of layers has them.
        except Exception as error:  # Keras raises whatever the layer at fault does.
            raise UserError(
                f"Keras can't load {self.source.name}: {shorten(error)}",
                "It must be a whole model of built-in layers, not weights alone. For any other,"
                " give the SavedModel that model.export writes.",
            ) from error
        return model
