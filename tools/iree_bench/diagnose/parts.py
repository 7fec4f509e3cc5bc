"""Tries runs of a model's nodes, each fed with the reference's own intermediate values."""

import dataclasses
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from iree_bench.base import files, process
from iree_bench.base.errors import UserError, say
from iree_bench.contracts import importing
from iree_bench.contracts.building import Rewrite
from iree_bench.contracts.diagnosis import Subject
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.importing import Source
from iree_bench.contracts.model import Declaration, Metadata
from iree_bench.contracts.parts import Node, location_label
from iree_bench.contracts.workload import Inference, Workload
from iree_bench.diagnose import attempts
from iree_bench.diagnose.attempts import Failure, Imported, Setup
from iree_bench.runtime.stage_programs import as_program
from iree_bench.tables.formats import IMPORT_FORMAT


class Part(NamedTuple):
    nodes: range
    files: Sequence[Path]  # As a model of the source's format, if it is cut from the source.
    imported: Imported


@dataclasses.dataclass
class Parts:
    subject: Subject
    folder: Path
    is_from_source: bool = True  # Otherwise they are cut from the import.
    # The whole model's reference, if it is built, and the work for which it was made.
    reference: Path | None = None
    work: Workload = dataclasses.field(default_factory=Inference)
    failures: dict[range, tuple[Part, Failure] | None] = dataclasses.field(default_factory=dict)
    obstacle: str | None = None  # Why some part couldn't be tried.

    @property
    def _source(self) -> Source:
        if self.is_from_source:
            return self.subject.source
        signature = files.read_json(self.subject.module.metadata, Metadata).signature
        declared = Declaration(None, signature.function, [str(x.type) for x in signature.inputs])
        return Source(self.subject.module.mlir, IMPORT_FORMAT, declared)

    def _send(self, request: importing.SourceRequest) -> None:
        tools = self.subject.tools
        as_program(tools.importer if self.is_from_source else tools.mlir_importer)(request)

    def _import(self, source: Source, folder: Path, rewrites: Sequence[str], repairs: bool) -> Path:
        mlir, metadata = folder / "imported.mlirbc", folder / "metadata.json"
        flags = self.subject.module.import_flags if self.is_from_source else []
        self._send(
            importing.Import(
                source=source, repairs=repairs, flags=flags, mlir=mlir, metadata=metadata
            )
        )
        if rewrites and self.is_from_source:
            rewrite = as_program(self.subject.tools.rewrite)
            rewrite(Rewrite(names=[*rewrites], mlir=mlir, output=mlir))
        return mlir

    def import_whole(self, rewrites: Sequence[str] = ()) -> Path:
        return self._import(self._source, self.folder, rewrites, self.subject.module.repairs)

    def nodes(self) -> list[Node]:
        self._send(importing.Outline(source=self._source, output=self.folder / "nodes.json"))
        return files.read_json(self.folder / "nodes.json", list[Node])

    def cut(
        self, nodes: range, first_case: int | None = None, *, repairs: bool = True
    ) -> Part | None:
        """Imports these nodes. None if nothing reads what they compute.

        With `first_case`, it writes their reference too, from those cases of the whole model's.
        """
        folder, whole = Path(tempfile.mkdtemp(dir=self.folder)), self._source
        self._send(
            importing.Part(
                source=whole,
                output=folder,
                nodes=(nodes.start, nodes.stop),
                reference=None if first_case is None else self.reference,
                first_case=first_case or 0,
                inputs=self.subject.inputs if self.is_from_source else importing.Inputs(),
                workload=self.work,
            )
        )
        if not (folder / importing.PART_FILES).exists():
            return None
        listed, module = (
            files.read_json(folder / importing.PART_FILES, importing.PartFiles),
            self.subject.module,
        )
        function = None if self.is_from_source else whole.declaration.entry_function
        source = Source(
            listed.src, whole.format, Declaration(None, function, listed.inputs), listed.data
        )
        mlir = self._import(source, folder, module.rewrites, repairs and module.repairs)
        made = Imported(mlir, folder / "metadata.json", folder / "reference", listed.workload)
        if first_case is not None:
            # It has the default tolerances, since a model's own are for its outputs.
            inputs = importing.Inputs(input_data=listed.input_data)
            self._send(
                importing.Reference(
                    source=source, output=made.reference, inputs=inputs, workload=made.work
                )
            )
        return Part(nodes, [listed.src, *listed.data] * self.is_from_source, made)

    def fails(self, nodes: range, setup: Setup, whole: Failure) -> bool:
        """Whether these nodes fail too, on the inputs with which the whole model does."""
        if nodes not in self.failures:
            try:
                self.failures[nodes] = self._attempt(nodes, setup, whole)
                outcome = "fail." if self.failures[nodes] else "pass."
            except UserError as error:
                self.failures[nodes], self.obstacle = None, Fault.of(error).cause
                outcome = f"can't be tried alone. {error.cause}"
            say(f"  Nodes {nodes.start + 1} to {nodes.stop} {outcome}")
        return self.failures[nodes] is not None

    def _attempt(self, nodes: range, setup: Setup, whole: Failure) -> tuple[Part, Failure] | None:
        if not (part := self.cut(nodes, whole.case if setup.run else None)):
            return None
        if not (failure := attempts.attempt(part.imported, setup, self.folder)):
            shutil.rmtree(part.imported.mlir.parent)
            return None
        if failure.stage != whole.stage:  # The cut has brought out another fault.
            raise UserError(failure.fault.cause, "")
        return part, failure

    def dispatches(self, node_count: int, nodes: range, setup: Setup) -> list[str]:
        """The dispatches of the whole model that hold these nodes, which are cut from MLIR."""
        if not (whole := self.cut(range(node_count))):
            return []
        dumps = whole.imported.mlir.with_name("dispatches")
        options = ["--compile-to=executable-sources", "--mlir-print-debuginfo"]
        options += [f"--iree-hal-dump-executable-sources-to={dumps}", "--emit-mlir-bytecode"]
        asked = setup.recipe.request(whole.imported.mlir, whole.imported.metadata, dumps.parent)
        command: process.Command = [asked.compiler, asked.mlir, *asked.all_flags(), *options]
        process.run([*command, "-o", asked.output], remedy="")
        texts = [path.read_text(errors="replace") for path in sorted(dumps.glob("*.mlir"))]
        holding = [x for x in texts if any(f'"{location_label(i)}"' in x for i in nodes)]
        return [name for text in holding for name in re.findall(r'export public @"?([\w$]+)', text)]
