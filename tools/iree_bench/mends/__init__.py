"""Rewrites imported MLIR in ways that no compile flag does."""
