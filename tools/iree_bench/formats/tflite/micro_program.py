"""Runs TensorFlow Lite Micro on cases in turn: MODEL ARENA_BYTES OUTPUT_COUNT CASE.npz ...

Each file's inputs are replaced by its outputs. With only the first two arguments, it prints how
much of the arena the model takes.

It is a program of its own because the interpreter aborts on much that it doesn't support.
"""

import sys

import numpy as np
from tflite_micro import runtime


def main(model: str, arena_bytes: str, *arguments: str) -> None:
    interpreter = runtime.Interpreter.from_file(model, arena_size=int(arena_bytes))
    if not arguments:
        interpreter.print_allocations()
        return
    output_count, *cases = arguments
    for path in cases:
        with np.load(path) as case:
            for index, array in enumerate(case.values()):
                interpreter.set_input(array, index)
        interpreter.invoke()
        np.savez(path, *(interpreter.get_output(index) for index in range(int(output_count))))


if __name__ == "__main__":
    main(*sys.argv[1:])
