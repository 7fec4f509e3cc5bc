"""rebuilt_model's action: writes a network in the format that it was published in."""

import tempfile
from pathlib import Path

import msgspec
from absl import app, flags

from architectures import keras_applications, savedmodel_export, tflite_export
from architectures.networks import Network
from architectures.weights import read_checkpoint
from iree_bench.base import files
from iree_bench.base.process import stderr_discarded
from iree_bench.base.signature import TensorType
from iree_bench.check.inputs import Range
from iree_bench.formats.xla import modules
from iree_bench.formats.xla.tensorflow import lowering
from iree_bench.formats.xla.tensorflow.setup import tf

_RECIPE = flags.DEFINE_string("recipe", None, "A Recipe, as JSON.", required=True)
_WEIGHTS = flags.DEFINE_string("weights", None, "Trained weights, in place of seeded ones.")
_OUTPUT = flags.DEFINE_string("output", None, "The file to write.", required=True)


class Recipe(msgspec.Struct):
    architecture: str
    encoding: str
    inputs: list[str]
    entry_function: str = "main"
    input_ranges: list[tuple[int | str, Range]] = []


def write(recipe: Recipe, weights: Path | None, path: Path, scratch: Path) -> None:
    if recipe.encoding == "keras":
        keras_applications.save(
            keras_applications.build(recipe.architecture, weights), path, scratch
        )
        return
    inputs = [TensorType.parse(text) for text in recipe.inputs]
    network = Network.named(
        recipe.architecture, inputs, read_checkpoint(weights) if weights else None
    )
    match recipe.encoding:
        case "savedmodel" | "savedmodel_v1":
            is_v1 = recipe.encoding == "savedmodel_v1"
            save = savedmodel_export.save_v1 if is_v1 else savedmodel_export.save_v2
            save(network, recipe.entry_function, scratch)
            savedmodel_export.pack(scratch, path)
        case "stablehlo":
            function, _ = network.trace(tf.Variable)
            name = recipe.entry_function
            module = lowering.to_stablehlo(function, network.specs, name)
            path.write_bytes(modules.serialize(module))
        case "tflite":
            path.write_bytes(tflite_export.as_float(network.trace(tf.constant)[0]))
        case "tflite_int8":
            function, _ = network.trace(tf.constant)
            ends = "uint8" if inputs[0].element == "ui8" else "int8"
            path.write_bytes(tflite_export.as_int8(function, recipe.input_ranges, ends=ends))
        case "tflite_uint8":
            path.write_bytes(tflite_export.as_uint8(network.trace(tf.constant)[0]))
        case unknown:
            raise ValueError(f"There is no encoding {unknown!r}.")


def main(_argv: list[str]) -> None:
    recipe = msgspec.json.decode(_RECIPE.value, type=Recipe)
    weights = Path(_WEIGHTS.value) if _WEIGHTS.value else None
    with (
        tempfile.TemporaryDirectory() as scratch,
        files.replacing(Path(_OUTPUT.value)) as partial,
        stderr_discarded(),
    ):
        write(recipe, weights, partial, Path(scratch))


if __name__ == "__main__":
    app.run(main)
