"""Compiles MLIR to a module, and takes its statistics."""
