"""Rewrites linalg, which every format is lowered to, as vector kernels that IREE then compiles.

`reading` turns an operation into an expression, and `fusion` decides which expressions are stored.
`schedule` tiles each of those, `packing` lays out its weights, `emitting` writes it as MLIR, and
`dispatches` calls it.
"""
