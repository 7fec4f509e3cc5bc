"""Gathers an ONNX model's weights into one file of ours."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import onnx
from onnx import external_data_helper, numpy_helper

from iree_bench.base.errors import UserError, listing
from iree_bench.check import perturbation
from iree_bench.sources.archives import member_path
from iree_bench.sources.source import Source

_GATHERED = "gathered.weights"
_PERTURBED = "perturbed.weights"
_FLOATS = (onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16)


def _find_side_file(location: str, source: Source) -> Path:
    wanted = member_path(location)
    searches: list[Sequence[Path]] = [
        [path for path in source.side_files if path == source.path.parent / wanted],
        # A generated or downloaded side file isn't in the model's folder.
        [path for path in source.side_files if path.parts[-len(wanted.parts) :] == wanted.parts],
        [path for path in source.side_files if path.name == wanted.name],
    ]
    for found in searches:
        if len(found) == 1:
            return found[0]
    raise UserError(
        f"{source.name} keeps weights in {location}, which wasn't given.",
        f"Add that one file to data. Given: {listing(path.name for path in source.side_files)}.",
    )


def gather(model: onnx.ModelProto, source: Source, folder: Path) -> list[Path]:
    """Moves the large tensors to a file in `folder`. Returns the side files that were read.

    What is left is small, so it can be copied and edited however large the model is.
    """
    copies: dict[Path, str] = {}
    for tensor in external_data_helper._get_all_tensors(model):
        if external_data_helper.uses_external_data(tensor):
            for entry in tensor.external_data:
                if entry.key == "location":
                    path = _find_side_file(entry.value, source)
                    entry.value = copies.setdefault(path, f"side{len(copies)}")
    # onnx refuses links, which is what a sandbox is made of.
    for path, name in copies.items():
        shutil.copyfile(path, folder / name)
    external_data_helper.load_external_data_for_model(model, str(folder))
    external_data_helper.convert_model_to_external_data(
        model, location=_GATHERED, convert_attribute=True
    )
    external_data_helper.write_external_data_tensors(model, str(folder))
    return list(copies)


def copy_gathered(folder: Path, to: Path) -> None:
    if (folder / _GATHERED).exists():
        shutil.copyfile(folder / _GATHERED, to / _GATHERED)


def perturb_all(model: onnx.ModelProto, folder: Path, perturb: perturbation.Perturber) -> None:
    """The model's weights were gathered in `folder`. Its new weights go there too."""
    (folder / _PERTURBED).unlink(missing_ok=True)
    for tensor in external_data_helper._get_all_tensors(model):
        if tensor.data_type in _FLOATS and perturbation.is_weight(tensor.dims):
            values = perturb(numpy_helper.to_array(tensor, str(folder)))
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
            external_data_helper.set_external_data(tensor, _PERTURBED)
            external_data_helper.save_external_data(tensor, str(folder))
            tensor.ClearField("raw_data")
