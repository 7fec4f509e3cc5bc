"""StableHLO, portable or not."""

from typing import Any

from jaxlib.mlir import ir

from iree_bench.formats.model import clean_mlir
from iree_bench.formats.xla import modules
from iree_bench.formats.xla.model import XlaModel
from iree_bench.mlir import unreadable


class StablehloModel(XlaModel):
    def _load(self) -> tuple[Any, str | None]:
        mlir = clean_mlir(self)
        try:
            return modules.parse(mlir.read_bytes()), self.declaration.entry_function
        except ir.MLIRError as error:
            remedy = 'If IREE takes that dialect, set format = "mlir". Or convert it to StableHLO.'
            readers = modules.versions()
            raise unreadable.explain(self.source.name, mlir, error, readers, remedy) from error
