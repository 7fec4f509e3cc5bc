"""How to draw and to read a graph of each format."""

from typing import NamedTuple

from fuzz.drawing import Drawer
from fuzz.mlir_graphs import MlirDrawer
from fuzz.onnx_graphs import OnnxDrawer
from fuzz.tflite_graphs import TfliteDrawer
from iree_bench.formats.mlir.model import MlirModel
from iree_bench.formats.model import Model
from iree_bench.formats.onnx.model import OnnxModel
from iree_bench.formats.tflite.model import TfliteModel


class Format(NamedTuple):
    name: str
    drawer: type[Drawer]
    model: type[Model]  # Importing it here loads its framework once, for all graphs.


FORMATS = [
    Format("onnx", OnnxDrawer, OnnxModel),
    Format("tflite", TfliteDrawer, TfliteModel),
    Format("mlir", MlirDrawer, MlirModel),
]
