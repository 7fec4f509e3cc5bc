"""The source formats. To add one, add its row here, its `Model` in formats, and its lock."""

from typing import NamedTuple

SAVED_MODEL = "saved_model.pb"
HUB_CONFIG = "config.json"
MLIR_BYTECODE = b"ML\xefR"
PORTABLE_STABLEHLO = MLIR_BYTECODE + b".{0,17}StableHLO_v"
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
    model: str  # Its class in the package `formats`, as MODULE:NAME.
    locks: list[str]  # The environments in tools/locks that its importer runs in.
    # A file is of this format if it passes any of these four tests.
    magic: bytes = b""  # A pattern for its first bytes.
    text: str = ""  # A pattern for the start of any line, if the file is text.
    zip_members: tuple[str, ...] = ()  # Patterns for members, all of which a zip file must have.
    file_name: str = ""
    mistaken_for: tuple[str | None, ...] = ()  # What the tests may take it for. None is nothing.
    reads_scripts: bool = False
    is_light: bool = False  # Whether to install it for a file whose name doesn't tell its format.
    peer: str = ""  # The program in `formats` that runs it in its own framework.
    is_run_by_iree: bool = False  # Whether its reference is too, and so is not independent.
    can_be_cut: bool = False  # Whether `bench diagnose` cuts the source, and not its import.
    names_parameters: bool = False  # Whether its side files may be archives of parameters.
    has_micro_arena: bool = False  # Whether TensorFlow Lite Micro may run it.


# In the order in which a file is tested, so the surest test comes first.
_ROWS = [
    Format("tflite", "TFLite", [".tflite", ".lite"], "tosa-converter-for-tflite",
           "LiteRT's reference kernels", "tflite.model:TfliteModel", ["iree_compiler", "tflite"],
           magic=b".{4}TFL3", is_light=True, peer="tflite.peer", can_be_cut=True,
           has_micro_arena=True),
    Format("keras", "Keras", [".keras", ".h5", ".hdf5"], "TensorFlow's XLA",
           "Keras on TensorFlow", "xla.tensorflow.keras:KerasModel", ["tensorflow"], magic=HDF5,
           zip_members=(r"config\.json", r"model\.weights\.\w+"), peer="xla.tensorflow.peer"),
    Format("pytorch", "PyTorch", [".pt2"], "iree-turbine", "PyTorch", "torch.pytorch:PytorchModel",
           ["iree_compiler", "iree_runtime", "torch"],
           zip_members=("[^/]*/archive_format",), reads_scripts=True, peer="torch.peer"),
    Format("stablehlo", "StableHLO", [".stablehlo"], "JAX's MLIR", "XLA",
           "xla.stablehlo:StablehloModel", ["jax"],
           magic=PORTABLE_STABLEHLO, mistaken_for=("mlir",), peer="xla.peer"),
    Format("savedmodel", "SavedModel", [SAVED_MODEL], "TensorFlow's XLA", "TensorFlow",
           "xla.tensorflow.savedmodel.model:SavedModel", ["tensorflow"],
           file_name=SAVED_MODEL, peer="xla.tensorflow.peer"),
    # What jax.export serializes has no magic number.
    Format("jax", "JAX", [".jax"], "JAX", "XLA", "xla.jax:JaxModel", ["jax"],
           mistaken_for=(None,), reads_scripts=True, peer="xla.peer"),
    # Many other things have a config.json, so it is never taken for one unasked.
    Format("huggingface", "Hugging Face", [], "iree-turbine", "transformers or timm",
           "torch.huggingface.model:HuggingfaceModel",
           ["huggingface", "iree_compiler", "iree_runtime", "torch"],
           mistaken_for=(None,), peer="torch.huggingface.peer"),
    # ONNX has none either, but it begins with its version as protobuf field 1.
    Format("onnx", "ONNX", [".onnx"], "iree-import-onnx", "ONNX Runtime, unoptimized",
           "onnx.model:OnnxModel", ["iree_compiler", "onnx"],
           magic=rb"\x08[\x01-\x3f]", is_light=True, peer="onnx.peer", can_be_cut=True),
    Format("mlir", "MLIR", [".mlir", ".mlirbc"], "iree-opt", "A plain host build by IREE",
           "mlir.model:MlirModel", ["iree_compiler", "iree_runtime", "mlir"],
           magic=MLIR_BYTECODE, is_light=True, is_run_by_iree=True, names_parameters=True,
           text=r'\s*(//|#\w+ = |!\w+ = |"?(builtin\.)?module\b|"?(func|util)\.\w+)'),
]  # fmt: skip
FORMATS = {row.name: row for row in _ROWS}

# The formats that have a part of their own to play outside `formats`.
IMPORT_FORMAT = "mlir"  # What every import is.
SAVED_MODEL_FORMAT = "savedmodel"  # That of a folder that has SAVED_MODEL.
PRETRAINED_FORMAT = "huggingface"  # That of a folder that has only HUB_CONFIG, or a name on a hub.
SIDE_WEIGHTS_FORMAT = "onnx"  # Its file may name others that hold its weights.
HUB_FILE_SUFFIXES = (*FORMATS["onnx"].suffixes, *FORMATS["tflite"].suffixes)
