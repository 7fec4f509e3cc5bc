"""Writes each kernel's MLIR and assembly, for people to read."""
