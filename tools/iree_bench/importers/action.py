"""iree_model's actions, for any format: the import, the reference, the data set and the peer."""

import contextlib
import functools
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
from absl import app, flags

from iree_bench.base import errors, files
from iree_bench.contracts.model import PEER_FAILURE, CheckSettings, Declaration
from iree_bench.contracts.workload import Workload
from iree_bench.importers import dataset, parameters, parts, reference, time_limit
from iree_bench.importers.model import Cases, Inputs, Model
from iree_bench.sources.source import Source, open_source

TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_SRC = flags.DEFINE_string("src", None, "The model's file.", required=True)
_DECLARATION = flags.DEFINE_string("declaration", None, "A JSON file.", required=True)
_DATA = flags.DEFINE_multi_string("data", [], "A side file.")

_METADATA = flags.DEFINE_string("metadata", None, "The JSON file to write.")
_MLIR = flags.DEFINE_string("mlir", None, "Import: the bytecode to write.")
_FLAGS = flags.DEFINE_multi_string("flag", [], "Import: for the converter.")
_REPAIRS = flags.DEFINE_bool("repairs", True, "Import: whether to work around IREE's faults.")
_NAME_LAYERS = flags.DEFINE_bool("name_layers", False, "Import: for a profile.")
_PARAMETERS = flags.DEFINE_string("parameters", None, "Import: the archive of weights to write.")
_COMPILER = flags.DEFINE_string("compiler", None, "Import: keeps the weights out of the MLIR.")

_REFERENCE = flags.DEFINE_string("reference", None, "Reference: the directory to write.")
_CHECK = flags.DEFINE_string("check", None, "Reference: a JSON file of settings.")
_WORKLOAD = flags.DEFINE_string("workload", "{}", "Reference: a benchmark's, as JSON.")
_INPUT_DATA = flags.DEFINE_multi_string("input_data", [], "Reference: a .npy or .npz file.")
_EXPECTED = flags.DEFINE_multi_string("expected_outputs", [], "Reference: a .npy or .npz file.")

_DATASET = flags.DEFINE_string("dataset", None, "Data set: the directory to write.")
_SAMPLES = flags.DEFINE_string("samples", None, "Data set: a file that lists those of the samples.")
_LABELS = flags.DEFINE_string("labels", None, "Data set: the file of labels.")
_LABEL_COLUMN = flags.DEFINE_string("label_column", "null", "Data set: its column, as JSON.")

_MICRO_ARENA = flags.DEFINE_string("micro_arena", None, "The JSON file to write.")
_PEER = flags.DEFINE_string("peer", None, "Peer: the directory to write.")

_OUTLINE = flags.DEFINE_string("outline", None, "Diagnose: the JSON file of nodes to write.")
_PART = flags.DEFINE_string("part", None, "Diagnose: the directory to write some nodes to.")
_NODES = flags.DEFINE_list("nodes", [], "Diagnose: the first of those, and the one after the last.")
_INPUTS_OF = flags.DEFINE_string("inputs_of", None, "Diagnose: the whole model's reference.")
_FIRST_CASE = flags.DEFINE_integer("first_case", 0, "Diagnose: the first of its cases to use.")

_PACKAGES = flags.DEFINE_string("packages", None, "A folder of more packages for a script.")

_DEFAULT_REFERENCE_TIMEOUT = 600


def _declaration() -> Declaration:
    return files.read_json(Path(_DECLARATION.value), Declaration)


def declared_source(scratch: Path, expected: str | None) -> Source:
    data = [Path(path) for path in _DATA.value]
    member = _declaration().member
    return open_source(Path(_SRC.value), scratch, member=member, data=data, expected=expected)


@contextlib.contextmanager
def _time_limit(model: Model, settings: CheckSettings) -> Iterator[Callable[[Inputs], Inputs]]:
    seconds = settings.reference_timeout or _DEFAULT_REFERENCE_TIMEOUT
    with time_limit.ending_program(TARGET.value, seconds, model.scratch) as limit:
        yield limit.for_each


def _write_dataset(model: Model, check: Path, folder: Path) -> None:
    assert _SAMPLES.value
    assert _LABELS.value
    paths = [*map(Path, Path(_SAMPLES.value).read_text().splitlines())]
    column = msgspec.json.decode(_LABEL_COLUMN.value)
    with _time_limit(model, CheckSettings.read(check)) as limited:
        dataset.write_dataset(model, paths, Path(_LABELS.value), folder, limited, column)


def _write_import(model: Model, path: Path) -> None:
    model.names_layers = _NAME_LAYERS.value
    with files.replacing(path) as partial:
        if not (_COMPILER.value or _PARAMETERS.value):
            model.write_mlir(partial, _FLAGS.value)
            return
        # The import that names the layers shares the archive of the first.
        archive = Path(_PARAMETERS.value or model.scratch / "unused.irpa").absolute()
        model.write_with_parameters(
            partial, _FLAGS.value, archive, Path(_COMPILER.value or "iree-compile")
        )
        model.archives = {archive: parameters.SCOPE}


def _write_reference(model: Model, check: Path, folder: Path) -> None:
    model.take_workload(msgspec.json.decode(_WORKLOAD.value, type=Workload))
    with _time_limit(model, settings := CheckSettings.read(check)) as limited:
        reference.write_reference(
            model,
            settings,
            folder,
            input_data=[Path(path) for path in _INPUT_DATA.value],
            expected_outputs=[Path(path) for path in _EXPECTED.value],
            limited=limited,
        )


def _inputs_for_part(model: Model, check: Path) -> Cases:
    if _INPUTS_OF.value:
        return reference.read_inputs(Path(_INPUTS_OF.value), _FIRST_CASE.value)
    return reference.some_inputs(model, CheckSettings.read(check), [*map(Path, _INPUT_DATA.value)])


def _write_for_peer(model: Model, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    try:
        model.write_for_peer(folder)
    except (MemoryError, OSError):
        raise
    except Exception as error:  # Whatever a framework can't save, IREE can still be timed.
        cause = f"{model.framework} can't save the model: {errors.shorten(error)}"
        files.write(folder / PEER_FAILURE, cause.encode())


def _act(model: Model) -> None:
    if not model.signature.outputs:
        raise errors.UserError(
            f"{model.signature.function} has no outputs, so nothing could be checked.",
            "Return what it computes.",
        )
    if _MLIR.value:
        _write_import(model, Path(_MLIR.value).absolute())
    if _METADATA.value:
        files.write_json(Path(_METADATA.value), model.metadata())
    if _PEER.value:
        _write_for_peer(model, Path(_PEER.value))
    if _REFERENCE.value and _CHECK.value:
        _write_reference(model, Path(_CHECK.value), Path(_REFERENCE.value))
    if _DATASET.value and _CHECK.value:
        _write_dataset(model, Path(_CHECK.value), Path(_DATASET.value))
    if _MICRO_ARENA.value:
        files.write_json(Path(_MICRO_ARENA.value), model.micro_arena_size())
    if _PART.value and _CHECK.value:
        cases = _inputs_for_part(model, Path(_CHECK.value))
        parts.write(model, range(*map(int, _NODES.value)), cases, Path(_PART.value))


def run(model_class: type[Model]) -> None:
    """An importer's whole program."""

    def main(_argv: list[str]) -> None:
        if _PACKAGES.value:  # Last, since the importer needs its own version of the framework.
            sys.path.append(str(Path(_PACKAGES.value).absolute()))
        with errors.reported_for(TARGET.value), tempfile.TemporaryDirectory() as scratch:
            source = declared_source(Path(scratch), model_class.format)
            read = functools.partial(
                model_class, source, _declaration(), Path(scratch), works_around=_REPAIRS.value
            )
            if _OUTLINE.value:
                mlir = Path(_MLIR.value) if _MLIR.value else None
                outline = parts.outline(model_class.format, read, mlir, _FLAGS.value)
                files.write_json(Path(_OUTLINE.value), outline)
            else:
                _act(read())

    app.run(main)
