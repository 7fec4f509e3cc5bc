"""Loads what is slow to load, once, in the process from which each graph's own is forked."""

import importlib

from iree.compiler._mlir_libs import _mlir

from iree_bench.runtime import onnx_session

# Only generic operations are used, and loading each dialect's classes takes a second.
_mlir.globals.dialect_search_modules = []
for name in "fuzz.search", "iree.compiler.extras.onnx_importer", "ml_dtypes":
    importlib.import_module(name)
onnx_session.load()
