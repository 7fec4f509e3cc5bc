"""Runs TensorFlow Lite Micro on one case: MODEL ARENA_BYTES OUTPUT_COUNT INPUTS.npz OUTPUTS.npz.

Without the last three, it prints how much of the arena the model takes.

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
    output_count, inputs, outputs = arguments
    with np.load(inputs) as case:
        for index, array in enumerate(case.values()):
            interpreter.set_input(array, index)
    interpreter.invoke()
    np.savez(outputs, *(interpreter.get_output(index) for index in range(int(output_count))))


if __name__ == "__main__":
    main(*sys.argv[1:])
