"""Builds a model's data set directory, with the framework's own answers."""

import hashlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import UserError
from iree_bench.check import labels, sample_order, samples
from iree_bench.check.dataset import Dataset
from iree_bench.formats import abilities, state
from iree_bench.formats.model import Inputs, Model

MAX_SAMPLES = 1_000_000
MAX_BYTES = 16 << 30
# A batch is one command line, and all of its inputs are in memory at once.
_MOST_VALUES_IN_BATCH, _MOST_BYTES_IN_BATCH = 100, 64 << 20
_REMEDY = "Remove dataset, or cut the model with outputs."


def _class_count(model: Model) -> int | None:
    """None if the output is the class itself."""
    output = model.signature.outputs[0]
    if not model.given_inputs():
        raise UserError("A data set needs a model that has inputs.", _REMEDY)
    if not output.type.is_static or sum(size != 1 for size in output.type.shape) > 1:
        raise UserError(
            f"The first output is {output}, and top-1 needs one sample's score for each class.",
            "Give the inputs a batch of 1, or put the scores first with outputs.",
        )
    is_score = arrays.is_float(arrays.dtype_of(output.type)) or 0 in model.ends.scales.outputs
    size = math.prod(output.type.static_shape)
    return size if size > 1 else 2 if is_score else None


def _threshold(model: Model, scores: Array) -> float:
    """One score is a probability if it stays between 0 and 1, and otherwise a logit."""
    quantization = model.ends.scales.outputs.get(0)
    scale, zero = (quantization.scale, quantization.zero_point) if quantization else (1, 0)
    real = (scores - zero) * scale
    return zero + (0.5 / scale if real.min() >= 0 and real.max() <= 1 else 0)


def _check_labels(given: labels.Labels, count: int, classes: int | None, origin: str) -> None:
    if len(given.values) != count or not count:
        raise UserError(
            f"{given.name} has {len(given.values)} labels, and {origin} has {count} samples.",
            "Give one label for each sample.",
        )
    values = given.values.astype(np.float64)
    is_wrong = values != np.round(values)
    if classes:
        is_wrong |= (values < 0) | (values >= classes)
    if is_wrong.any():
        known = f"the model's classes are 0 to {classes - 1}" if classes else "that is no class"
        raise UserError(
            f"{given.name} gives sample {is_wrong.argmax()} the label {values[is_wrong][0]:g},"
            f" and {known}.",
            "Give each class as its position in the model's output, counted from 0.",
        )


def _read(
    model: Model, paths: Sequence[Path], labels_file: Path, column: labels.Choice
) -> tuple[list[Array], list[int]]:
    classes = _class_count(model)
    given = labels.read(labels_file, model.scratch / "labels", column=column, classes=classes)
    paths = [each for each in paths if each != labels_file] or paths
    files = samples.find(paths, model.given_inputs(), model.scratch / "samples")
    if max(len(files), len(given.values)) > MAX_SAMPLES or (
        sum(each.path.stat().st_size for each in files) > MAX_BYTES
    ):
        raise UserError(
            f"The data set has more than {MAX_SAMPLES:,} samples, or {MAX_BYTES >> 30} GiB.",
            "Use a part of it.",
        )
    initial = state.initial_values(model.state, tensors := model.signature.inputs)
    stacks = samples.read(
        sample_order.in_order(given, files),
        model.given_inputs(),
        [model.ends.scales.inputs.get(i) for i in range(len(tensors)) if i not in initial],
        may_be_stacked=len(files) != len(given.values),
    )
    _check_labels(given, len(stacks[0]), classes, "dataset" if files[1:] else files[0].name)
    for index, values in sorted(initial.items()):  # Each sample starts from the initial state.
        stacks.insert(index, np.broadcast_to(values, (len(given.values), *values.shape)))
    return stacks, given.values.astype(np.int64).tolist()


def write_dataset(
    model: Model,
    paths: Sequence[Path],
    labels_file: Path,
    folder: Path,
    limited: Callable[[Inputs], Inputs] = iter,
    label_column: labels.Choice = None,
) -> None:
    """Every sample goes through `limited` just before the framework runs it."""
    stacks, expected = _read(model, paths, labels_file, label_column)
    by_bytes = _MOST_BYTES_IN_BATCH // max(sum(each[0].nbytes for each in stacks), 1)
    most = max(min(_MOST_VALUES_IN_BATCH // len(stacks), by_bytes), 1)
    size = math.ceil(len(expected) / math.ceil(len(expected) / most))
    types = [each.type for each in model.signature.inputs]
    digest = hashlib.sha256(b"".join(each.tobytes() for each in [*stacks, np.array(expected)]))
    dataset = Dataset(types, model.signature.outputs[0].type, size, expected, digest.hexdigest())
    folder.mkdir(exist_ok=True)
    for number, batch in enumerate(dataset.batches(folder)):
        places = range(number * size, (number + 1) * size)
        for path, stack in zip(batch, stacks, strict=True):
            arrays.write_raw(path, stack.take(places, axis=0, mode="clip"))

    model.prepare_to_run()
    cases = ([each[number, ...] for each in stacks] for number in range(len(expected)))
    if isinstance(model, abilities.RunsDatasets):
        scores = dataset.scores(model.run_dataset(limited(cases), dataset, folder))
    else:
        scores = dataset.scores(b"".join(each[0].tobytes() for each in model.run(limited(cases))))
    if scores.shape[1] == 1 and _class_count(model):
        dataset.threshold = _threshold(model, scores)
    dataset.reference = dataset.classes(scores).tolist()
    dataset.write(folder)
