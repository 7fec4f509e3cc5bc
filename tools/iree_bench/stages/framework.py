"""The stages that take a model's own framework. Each format's importer is this program."""

import functools
import logging
import pkgutil
import sys
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from iree_bench.base import arrays, errors, files
from iree_bench.base.signature import TensorType
from iree_bench.contracts import importing
from iree_bench.contracts.model import PEER_FAILURE, CheckSettings
from iree_bench.contracts.workload import AtShape, Inference
from iree_bench.formats import abilities
from iree_bench.formats.model import Model
from iree_bench.mlir import parameters
from iree_bench.reference import dataset, time_limit, writing
from iree_bench.sources.source import Source, open_source
from iree_bench.stages import program
from iree_bench.tables.formats import FORMATS


def _files_in(paths: Iterable[Path]) -> list[Path]:
    """Another rule's output may be a folder."""
    listed = (sorted(path.rglob("*")) if path.is_dir() else [path] for path in paths)
    return [each for found in listed for each in found if not each.is_dir()]


def opened(source: importing.Source, scratch: Path) -> Source:
    member, data = source.declaration.member, _files_in(source.data)
    return open_source(source.src, scratch, member=member, data=data, expected=source.format)


def read(source: importing.Source, scratch: Path, *, repairs: bool = True) -> Model:
    if source.packages:  # Last, since the importer needs its own version of the framework.
        sys.path.append(str(source.packages.absolute()))
    found = opened(source, scratch)
    model_class = pkgutil.resolve_name(f"iree_bench.formats.{FORMATS[found.format].model}")
    model: Model = model_class(found, source.declaration, scratch, works_around=repairs)
    return model


@functools.singledispatch
def answer_with(request: importing.SourceRequest, model: Model) -> None:
    """`model` has been read from the request's source."""
    raise NotImplementedError


def _import_with_parameters(request: importing.Import, model: Model, mlir: Path) -> None:
    # The import that names the layers shares the archive of the first.
    archive = (request.archive or model.scratch / "unused.irpa").absolute()
    if isinstance(model, abilities.WritesParameters):
        model.write_with_parameters(mlir, request.flags, archive)
    elif model.archives:
        raise errors.UserError("It names parameters already.", "Remove external_parameters.")
    else:
        (folder := model.scratch / "whole").mkdir()
        model.write_mlir(whole := folder / "model.mlirbc", request.flags)
        assert request.compiler
        parameters.externalize(whole, model.compile_flags(), request.compiler, mlir, archive)
    model.archives = {archive: parameters.SCOPE}


@answer_with.register
def _import(request: importing.Import, model: Model) -> None:
    model.names_layers = request.names_layers
    if request.mlir:
        with files.replacing(request.mlir.absolute()) as partial:
            if request.archive or request.compiler:
                _import_with_parameters(request, model, partial)
            else:
                model.write_mlir(partial, request.flags)
    if request.metadata:
        files.write_json(request.metadata, model.metadata())


@answer_with.register
def _reference(request: importing.Reference, model: Model) -> None:
    inputs, settings = request.inputs, CheckSettings.of(request.inputs.check)
    with time_limit.on_each_case(request.target, settings, model.scratch) as limited:
        writing.write_reference(
            model.for_workload(request.workload),
            settings,
            request.output,
            input_data=_files_in(inputs.input_data),
            expected_outputs=_files_in(inputs.expected_outputs),
            limited=limited,
        )


@answer_with.register
def _dataset(request: importing.Dataset, model: Model) -> None:
    samples, settings = _files_in(request.samples), CheckSettings.of(request.check)
    with time_limit.on_each_case(request.target, settings, model.scratch) as limited:
        dataset.write_dataset(
            model, samples, request.labels, request.output, limited, request.label_column
        )


@answer_with.register
def _for_peer(request: importing.ForPeer, model: Model) -> None:
    request.output.mkdir(exist_ok=True)
    try:
        if isinstance(model, abilities.HasPeer):
            model.write_for_peer(request.output)
    except Exception as error:  # Whatever a framework can't save, IREE can still be timed.
        errors.raise_unless_repeatable(error)
        cause = f"{model.framework} can't save the model: {errors.shorten(error)}"
        files.write(request.output / PEER_FAILURE, cause.encode())


@answer_with.register
def _micro_arena(request: importing.MicroArena, model: Model) -> None:
    size = model.micro_arena_size() if isinstance(model, abilities.FitsMicro) else None
    files.write_json(request.output, size)


@answer_with.register
def _outline(request: importing.Outline, model: Model) -> None:
    files.write_json(request.output, model.nodes() if isinstance(model, abilities.Cuttable) else [])


@answer_with.register
def _part(request: importing.Part, model: Model) -> None:
    assert isinstance(model, abilities.Cuttable)
    if request.reference:
        cases = writing.read_inputs(request.reference, request.first_case)
    else:
        settings = CheckSettings.of(request.inputs.check)
        sized = model.for_workload(request.workload)
        cases = writing.some_inputs(sized, settings, _files_in(request.inputs.input_data))
    if not (part := model.write_part(range(*request.nodes), cases, request.output)):
        return
    # A model has one shape for each input, though a size may have depended on the data.
    shapes = [each.shape for each in part.cases[0]]
    fitting = [case for case in part.cases if case and [each.shape for each in case] == shapes]
    inputs = [request.output / f"inputs{number}.npz" for number in range(len(fitting))]
    for path, case in zip(inputs, fitting, strict=True):
        np.savez(path, *map(arrays.savable, case))
    listed = importing.PartFiles(part.path, [*part.side_files], inputs, [], Inference())
    if not all(each.type.is_static for each in part.inputs):
        sized_types = [
            TensorType(x, y.type.element) for x, y in zip(shapes, part.inputs, strict=True)
        ]
        listed.inputs = [str(each.type) for each in part.inputs]
        listed.workload = AtShape([*map(str, sized_types)])
    files.write_json(request.output / importing.PART_FILES, listed)


def answer(request: importing.SourceRequest) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        answer_with(request, read(request.source, Path(scratch), repairs=request.repairs))


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # Frameworks warn their own users of much.
    logging.disable(logging.WARNING)
    program.serve(importing.AnyRequest, answer)
