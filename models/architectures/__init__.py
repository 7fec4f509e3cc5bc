"""Rebuilds the catalog's models, for when their published files can't be had."""

# Before any module here imports TensorFlow.
from iree_bench.formats.xla.tensorflow import setup  # noqa: F401
