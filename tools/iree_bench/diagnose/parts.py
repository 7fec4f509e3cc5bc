"""Tries runs of a model's nodes, each fed with the reference's own intermediate values."""

import dataclasses
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from iree_bench.base import files, process
from iree_bench.base.errors import UserError, say
from iree_bench.contracts.diagnosis import Source, Subject
from iree_bench.contracts.model import CheckSettings, Declaration, Metadata
from iree_bench.contracts.parts import Outline, PartFiles, location_label
from iree_bench.diagnose import stages
from iree_bench.diagnose.stages import Fault, Imported, Setup


@dataclasses.dataclass(frozen=True)
class Part:
    nodes: range
    source: Source
    imported: Imported


def _plain_source(importer: Path, src: Path, function: str | None, folder: Path) -> Source:
    """With the default tolerances, since a model's own are for its outputs."""
    source = Source(importer, src, folder / "declaration.json", folder / "check.json")
    files.write_json(source.declaration, Declaration(entry_function=function))
    files.write_json(source.check, CheckSettings())
    return source


def as_mlir(subject: Subject, folder: Path) -> Source:
    """The import, as a source of its own."""
    function = files.read_json(subject.module.metadata, Metadata).signature.function
    return _plain_source(subject.mlir_importer, subject.module.mlir, function, folder)


class Parts:
    def __init__(self, subject: Subject, source: Source, folder: Path) -> None:
        self._subject, self._source, self._folder = subject, source, folder
        self._is_source = source == subject.source
        self.faults: dict[range, tuple[Part, Fault] | None] = {}
        self.obstacle: str | None = None  # Why some part couldn't be tried.

    def _import_arguments(self) -> list[str]:
        module = self._subject.module
        flags = [f"--flag={flag}" for flag in module.import_flags] if self._is_source else []
        return [*flags, *([] if module.repairs else ["--norepairs"])]

    def outline(self, *, tries_import: bool = False) -> Outline:
        path, mlir = self._folder / "outline.json", self._folder / "tried.mlirbc"
        importing = [f"--mlir={mlir}", *self._import_arguments()] if tries_import else []
        stages.run_importer(self._source, f"--outline={path}", *importing)
        return files.read_json(path, Outline)

    def cut(self, nodes: range, first_case: int | None = None, *more_arguments: str) -> Part | None:
        """Imports these nodes. None if nothing reads what they compute.

        With `first_case`, it writes their reference too. Its inputs come from the target's own
        reference, which has to be built.
        """
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        selection = [f"--nodes={nodes.start},{nodes.stop}"]
        if first_case is not None:
            selection += [f"--inputs_of={self._subject.reference}", f"--first_case={first_case}"]
        stages.run_importer(self._source, f"--part={folder}", *selection)
        if not (folder / "part.json").exists():
            return None
        listed = files.read_json(folder / "part.json", PartFiles)
        function = (
            None
            if self._is_source
            else files.read_json(self._source.declaration, Declaration).entry_function
        )
        source = replace(
            _plain_source(self._source.importer, Path(listed.src), function, folder),
            data=[*map(Path, listed.data)],
            input_data=[*map(Path, listed.input_data)],
        )
        made = Imported(folder / "imported.mlirbc", folder / "metadata.json", folder / "reference")
        outputs = [f"--mlir={made.mlir}", f"--metadata={made.metadata}"]
        outputs += [] if first_case is None else [f"--reference={made.reference}"]
        stages.run_importer(source, *outputs, *self._import_arguments(), *more_arguments)
        self._rewrite(made.mlir, self._subject.module.rewrites if self._is_source else [])
        return Part(nodes, source, made)

    def import_whole(self, rewrites: Sequence[str]) -> Path:
        """With other rewrites than the target's."""
        mlir = self._folder / "whole.mlirbc"
        stages.run_importer(self._source, f"--mlir={mlir}", *self._import_arguments())
        self._rewrite(mlir, rewrites)
        return mlir

    def _rewrite(self, mlir: Path, rewrites: Sequence[str]) -> None:
        if rewrites:
            arguments = [
                f"--mlir={mlir}",
                f"--output={mlir}",
                *(f"--rewrite={x}" for x in rewrites),
            ]
            process.run([self._subject.rewriter, "--target=", *arguments], remedy="")

    def fails(self, nodes: range, setup: Setup, whole: Fault) -> bool:
        """Whether these nodes fail too, on the inputs with which the whole model does."""
        if nodes not in self.faults:
            try:
                self.faults[nodes] = self._attempt(nodes, setup, whole)
                outcome = "fail." if self.faults[nodes] else "pass."
            except UserError as error:
                if not error.repeatable:
                    raise
                self.faults[nodes], self.obstacle = None, error.cause
                outcome = f"can't be tried alone. {error.cause}"
            say(f"  Nodes {nodes.start + 1} to {nodes.stop} {outcome}")
        return self.faults[nodes] is not None

    def _attempt(self, nodes: range, setup: Setup, whole: Fault) -> tuple[Part, Fault] | None:
        if not (part := self.cut(nodes, whole.case if setup.run else None)):
            return None
        if not (fault := stages.attempt(self._subject, part.imported, setup)):
            shutil.rmtree(part.imported.mlir.parent)
            return None
        if fault.stage != whole.stage:  # The cut has brought out another fault.
            raise UserError(fault.message, "")
        return part, fault

    def dispatches(self, node_count: int, nodes: range, setup: Setup) -> list[str]:
        """The dispatches of the whole model that hold these nodes. The source has to be MLIR."""
        if not (whole := self.cut(range(node_count))):
            return []
        dumps = whole.imported.mlir.with_name("dispatches")
        options = ["--compile-to=executable-sources", "--mlir-print-debuginfo"]
        options += [f"--iree-hal-dump-executable-sources-to={dumps}", "--emit-mlir-bytecode"]
        flags = stages.compile_flags(whole.imported, setup)
        command = [self._subject.module.compiler, whole.imported.mlir, *flags, *options]
        process.run([*command, "-o", dumps.with_suffix(".mlirbc")], remedy="")  # type: ignore[list-item]
        texts = [path.read_text(errors="replace") for path in sorted(dumps.glob("*.mlir"))]
        holding = [x for x in texts if any(f'"{location_label(i)}"' in x for i in nodes)]
        return [name for text in holding for name in re.findall(r'export public @"?([\w$]+)', text)]
