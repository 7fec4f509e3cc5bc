"""Rewrites imported MLIR to make it faster, in ways that no compile flag does."""
