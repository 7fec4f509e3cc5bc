"""Compiles a model to a C library that needs no runtime.

With static shapes, an inference is a fixed list of kernel calls. `unrolling` finds that list in the
compiler's IR, `arena` places its buffers, `sources` writes it as C, and `linking` joins that with
IREE's kernels. `library` does all of those in turn.
"""
