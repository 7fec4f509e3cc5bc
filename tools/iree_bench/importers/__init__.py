"""Converts each source format to MLIR, and runs it in its own framework."""
