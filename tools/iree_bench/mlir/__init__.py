"""Reads, converts and evaluates MLIR, for every stage that handles it."""
