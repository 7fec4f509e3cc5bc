"""MLIR as a source."""
