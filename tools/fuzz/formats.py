"""How to draw and to read a graph of each format."""

from typing import NamedTuple

from fuzz.drawing import Drawer
from fuzz.mlir_graphs import MlirDrawer
from fuzz.onnx_graphs import OnnxDrawer
from fuzz.tflite_graphs import TfliteDrawer
from iree_bench.importers.mlir_importer import MlirModel
from iree_bench.importers.model import Model
from iree_bench.importers.onnx_importer import OnnxModel
from iree_bench.importers.tflite_importer import TfliteModel


class Format(NamedTuple):
    drawer: type[Drawer]
    model: type[Model]


class _MlirCompiledOnce(MlirModel):
    _is_prepared = False

    def prepare_to_run(self) -> None:
        if not self._is_prepared:
            super().prepare_to_run()
        self._is_prepared = True


FORMATS = [
    Format(OnnxDrawer, OnnxModel),
    Format(TfliteDrawer, TfliteModel),
    Format(MlirDrawer, _MlirCompiledOnce),
]
