"""Builds one graph in several ways, and finds whose fault it is if a build goes wrong."""

import functools
import tempfile
import traceback
from collections.abc import Set
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from fuzz import builds, graphs
from fuzz.builds import Build, Outputs
from fuzz.formats import Format
from fuzz.graphs import Graph
from iree_bench.base import arrays
from iree_bench.base.arrays import Array
from iree_bench.base.errors import Interruption, UserError, shorten
from iree_bench.check import judge, manifest
from iree_bench.contracts import importing
from iree_bench.formats.model import Cases
from iree_bench.stages import framework

Kind = Literal["wrong", "refused", "stalled", "crashed"]

_CASE_COUNT = 2  # Of ordinary inputs, and again of extreme ones.


class Problem(NamedTuple):
    kind: Kind  # "crashed" is an exception in our own Python.
    detail: str
    outputs: Set[int] = frozenset()  # Those that are wrong.

    def is_part_of(self, other: "Problem") -> bool:
        return self.kind == other.kind and self.outputs <= other.outputs


class Finding(NamedTuple):
    build: Build  # The plainest one that has the problem.
    problem: Problem

    @property
    def is_ours(self) -> bool:
        return not self.build.is_stock or self.problem.kind == "crashed"


def _is_finite(outputs: list[Array]) -> bool:
    return all(np.isfinite(each.astype(np.float64)).all() for each in outputs)


class Trial:
    """Making one raises a UserError if the framework can't run the graph."""

    def __init__(self, format_: Format, graph: Graph, folder: Path) -> None:
        self._graph, self._folder = graph, folder
        (path := folder / f"graph.{format_.name}").write_bytes(format_.drawer.serialize(graph))
        self._source = importing.Source(path, format_.name)
        self._model = framework.read(self._source, self._new_folder())
        self._model.prepare_to_run()
        kinds = ["ordinary"] * _CASE_COUNT + ["extreme"] * _CASE_COUNT
        cases = [graphs.case_for(graph, n, is_extreme=x == "extreme") for n, x in enumerate(kinds)]
        answers = self._model.run(cases)
        kept = [number for number, answer in enumerate(answers) if _is_finite(answer)]
        if not kept:
            raise UserError("Its outputs are never finite.", "")
        self._kinds = [kinds[number] for number in kept]
        self._cases: Cases = [cases[number] for number in kept]
        self._expected = [[each.tobytes() for each in answers[number]] for number in kept]
        self._references: dict[str, Path] = {}
        self._answers: dict[Build, Outputs | Problem | None] = {}

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    @functools.cached_property
    def _imported(self) -> tuple[Path, Path] | UserError:
        mlir, metadata = self._folder / "imported.mlirbc", self._folder / "metadata.json"
        try:
            request = importing.Import(source=self._source, mlir=mlir, metadata=metadata)
            framework.answer_with(request, self._model)
        except UserError as error:
            return error
        return mlir, metadata

    def _build_and_run(self, build: Build) -> Outputs | Problem | None:
        folder, is_built = self._new_folder(), False
        try:
            if isinstance(imported := self._imported, UserError):
                raise imported
            compiled = builds.recipe(build).build(*imported, folder)
            if not build.can_run:
                return None
            is_built = True
            return builds.run(compiled, build, self._model.signature, self._cases)
        except UserError as error:
            kind: Kind = "stalled" if isinstance(error, Interruption) else "refused"
            return Problem("wrong" if is_built else kind, shorten(error.cause))
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            return Problem(
                "crashed", f"{Path(frame.filename).name}:{frame.lineno}: {shorten(repr(error))}"
            )

    def _answer(self, build: Build) -> Outputs | Problem | None:
        """None if it compiles, and can't be run here."""
        if build not in self._answers:
            self._answers[build] = self._build_and_run(build)
        return self._answers[build]

    def _numbers(self, kind: str) -> list[int]:
        return [number for number, each in enumerate(self._kinds) if each == kind]

    def _reference(self, kind: str) -> Path:
        """Each kind of input has its own, or the extreme ones would widen the others' tolerance."""
        if kind not in self._references:
            folder, paths = self._new_folder(), []
            for number in self._numbers(kind):
                paths.append(folder / f"{number}.npz")
                np.savez(paths[-1], *map(arrays.savable, self._cases[number]))
            output = self._references[kind] = folder / "reference"
            inputs = importing.Inputs(input_data=paths)
            request = importing.Reference(source=self._source, output=output, inputs=inputs)
            framework.answer_with(request, self._model)
        return self._references[kind]

    def _against_framework(self, answers: Outputs) -> Problem | None:
        wrong, notes = set(), []
        for kind in dict.fromkeys(self._kinds):
            numbers, folder = self._numbers(kind), self._new_folder()
            if all(answers[number] == self._expected[number] for number in numbers):
                continue
            for case, number in enumerate(numbers):
                for index, output in enumerate(answers[number]):
                    manifest.output_file(folder, case, index).write_bytes(output)
            check = judge.judge(self._reference(kind), folder)
            if check.verdict == "failed":
                wrong |= {index for index, each in enumerate(check.outputs) if not each.passed}
                notes.append(f"On {kind} inputs: {check.mismatches[0].cause}")
        return Problem("wrong", notes[0], wrong) if notes else None

    def _differing(self, answers: Outputs, others: Outputs) -> set[int]:
        """The outputs whose integers should be the same in both, and aren't."""
        return {
            index
            for index, output in enumerate(self._graph.outputs)
            if output.is_exact and not output.is_float
            if any(x[index] != y[index] for x, y in zip(answers, others, strict=True))
        }

    def _against_default(self, build: Build, answers: Outputs) -> Problem | None:
        """The check lets quantized values be a step away, but a preset must change no integer."""
        if build.is_stock or not (inexact := self._differing(answers, self._expected)):
            return None
        default = self._answer(_host_default())
        if isinstance(default, list) and (wrong := inexact & self._differing(answers, default)):
            detail = f"Output {min(wrong)} equals neither the framework's nor the default module's."
            return Problem("wrong", detail, wrong)
        return None

    def _problem(self, build: Build) -> Problem | None:
        answers = self._answer(build)
        if not isinstance(answers, list):
            return answers
        return self._against_framework(answers) or self._against_default(build, answers)

    def examine(self, build: Build) -> Finding | None:
        if not (problem := self._problem(build)):
            return None
        finding = Finding(build, problem)
        for plainer in build._replace(preset=None), Build(build.platform), _host_default():
            if other := self._problem(plainer):
                finding = Finding(plainer, other) if problem.is_part_of(other) else finding
            elif plainer.can_run or problem.kind != "wrong":
                break
        return finding


def _host_default() -> Build:
    runnable = [each for each in builds.platforms() if each.is_native] or builds.platforms()
    return Build(runnable[0])
