"""The source formats. To add one, add its row here, importers/NAME_importer.py, and its lock."""

from typing import NamedTuple

SAVED_MODEL = "saved_model.pb"
HUB_CONFIG = "config.json"
MLIR_BYTECODE = b"ML\xefR"
# The version that imports are written in. Later ones stamp each dialect with a version that older
# compilers refuse, and store an operation's attributes by position, which changes between releases.
PORTABLE_BYTECODE_VERSION = 0
# What IREE's runtime reads parameters from.
PARAMETER_SUFFIXES = [".irpa", ".safetensors", ".gguf"]
# How a transformers or timm model may store its matrices. The first is the default.
WEIGHT_TYPES = ["float32", "bfloat16", "int8"]
HDF5 = b"\x89HDF\r\n\x1a\n"


class Format(NamedTuple):
    name: str
    label: str
    suffixes: list[str]
    converter: str
    reference: str
    locks: list[str]  # The environments in tools/locks that its importer runs in.
    # A file is of this format if it passes any of these four tests.
    magic: bytes = b""  # A pattern for its first bytes.
    text: str = ""  # A pattern for the start of any line, if the file is text.
    zip_members: tuple[str, ...] = ()  # Patterns for members, all of which a zip file must have.
    file_name: str = ""
    mistaken_for: tuple[str | None, ...] = ()  # What the tests may take it for. None is nothing.
    reads_scripts: bool = False
    is_light: bool = False  # Whether to install it for a file whose name doesn't tell its format.
    peer: str = ""  # peers/PEER_peer.py runs it in its own framework.


# In the order in which a file is tested, so the surest test comes first.
_ROWS = [
    Format("tflite", "TFLite", [".tflite", ".lite"], "tosa-converter-for-tflite",
           "LiteRT's reference kernels", ["iree_compiler", "tflite"],
           magic=b".{4}TFL3", is_light=True, peer="tflite"),
    Format("keras", "Keras", [".keras", ".h5", ".hdf5"], "TensorFlow's XLA",
           "Keras on TensorFlow", ["tensorflow"],
           magic=HDF5, zip_members=(r"config\.json", r"model\.weights\.\w+"), peer="tensorflow"),
    Format("pytorch", "PyTorch", [".pt2"], "iree-turbine", "PyTorch",
           ["iree_compiler", "iree_runtime", "torch"],
           zip_members=("[^/]*/archive_format",), reads_scripts=True, peer="pytorch"),
    Format("stablehlo", "StableHLO", [".stablehlo"], "JAX's MLIR", "XLA", ["jax"],
           magic=MLIR_BYTECODE + b".{0,17}StableHLO_v", mistaken_for=("mlir",), peer="xla"),
    Format("savedmodel", "SavedModel", [SAVED_MODEL], "TensorFlow's XLA", "TensorFlow",
           ["tensorflow"], file_name=SAVED_MODEL, peer="tensorflow"),
    # What jax.export serializes has no magic number.
    Format("jax", "JAX", [".jax"], "JAX", "XLA", ["jax"], mistaken_for=(None,), reads_scripts=True,
           peer="xla"),
    # Many other things have a config.json, so it is never taken for one unasked.
    Format("huggingface", "Hugging Face", [], "iree-turbine", "transformers or timm",
           ["huggingface", "iree_compiler", "iree_runtime", "torch"], mistaken_for=(None,),
           peer="huggingface"),
    # ONNX has none either, but it begins with its version as protobuf field 1.
    Format("onnx", "ONNX", [".onnx"], "iree-import-onnx", "ONNX Runtime, unoptimized",
           ["iree_compiler", "onnx"], magic=rb"\x08[\x01-\x3f]", is_light=True, peer="onnx"),
    Format("mlir", "MLIR", [".mlir", ".mlirbc"], "iree-opt", "A plain host build by IREE",
           ["iree_compiler", "iree_runtime", "mlir"], magic=MLIR_BYTECODE, is_light=True,
           text=r'\s*(//|#\w+ = |!\w+ = |"?(builtin\.)?module\b|"?(func|util)\.\w+)'),
]  # fmt: skip

FORMATS = {row.name: row for row in _ROWS}
