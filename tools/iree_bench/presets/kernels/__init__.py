"""Rewrites linalg, which every format is lowered to, as vector kernels that IREE then compiles.

A matmul with a bias, y[i, j] = b[j] + sum(x[i, k] * w[k, j] for k), goes through these steps:

1. `reading` makes an expression of each operation. Here that is a Reduction over the Loop k of
   the product of two Loads, each of which has an Affine index such as 64 * i + k.
2. `fusion` leaves the sum as an expression, so the addition of b becomes part of it. When y must be
   stored, it hands the loops i and j, the expression and y's index to `dispatches` as a Nest.
3. `schedule` chooses the loop to make vectors of, say j, and the Tile that stays in registers, say
   6 rows of 2 vectors. For bytes, it first has `dot_products` use one of `instructions`.
4. `packing` copies w so that each step of k reads one tile's weights in order.
5. `emitting` writes the loops as text, with `code`, and `dispatches` calls that kernel.

So a faster form of arithmetic is a function from one expression to another, as in `rescaling`. A
new way to tile is one more Tile that `schedule` offers and `emitting` writes. Another algorithm
for a whole operator is a pass in `presets.passes`.
"""
