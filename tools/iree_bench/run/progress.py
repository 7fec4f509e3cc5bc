"""How an action's progress reaches `bench run`."""

# Bazel shows an action's output only at its end, so `bench run` looks for these lines meanwhile.
PROGRESS_PREFIX = "Emulating "
