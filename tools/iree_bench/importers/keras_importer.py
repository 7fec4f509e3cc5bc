"""Keras's .keras and .h5 files, with Keras on TensorFlow as the reference."""

from typing import Any

from iree_bench.base import signature
from iree_bench.base.errors import UserError, shorten
from iree_bench.base.process import stderr_discarded
from iree_bench.importers import action, refusals
from iree_bench.importers.model import package_version
from iree_bench.importers.tensorflow_model import TensorflowModel
from iree_bench.importers.tensorflow_setup import keras
from iree_bench.tables.formats import HDF5

_ENTRY = "serve"  # As Keras calls it when it exports.


def _cut(model: Any, names: list[str]) -> Any:
    layers = {layer.name: layer for layer in model.layers}
    for name in names:
        if name not in layers:
            raise refusals.unknown_output(name, list(layers))
    return keras.Model(model.input, [layers[name].output for name in names])


class KerasModel(TensorflowModel):
    format = "keras"

    def read(self) -> None:
        self.framework = f"{package_version('keras')} on {package_version('tensorflow-cpu')}"
        signature.choose_function(self.declaration.entry_function, [_ENTRY])
        model = self._load()
        if isinstance(model, keras.Sequential):
            model = model._functional  # A loaded Sequential has no `input` of its own.
        if self.declaration.outputs:
            model = _cut(model, self.declaration.outputs)

        def call(*tensors: Any) -> Any:
            return model(keras.tree.pack_sequence_as(model.input, tensors), training=False)

        self._adopt(_ENTRY, call, {tensor.name: tensor for tensor in model.inputs})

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


if __name__ == "__main__":
    action.run(KerasModel)
