"""A generated case for each of TFLite's builtin operators, in each type that LiteRT runs it in."""

import sys
from pathlib import Path

from conformance import tflite_operands, tflite_operators
from conformance.trial import Case
from iree_bench.base import process


def cases(folder: Path) -> list[Case]:
    """Writes the models into `folder`."""
    found = []
    for operator, operation in tflite_operators.operations().items():
        for dtype, (contents, ranges) in tflite_operands.models(operator, operation).items():
            (src := folder / f"{operator.lower()}_{dtype}.tflite").write_bytes(contents)
            check = {"input_ranges": list(enumerate(ranges))}
            found.append(Case(src.stem, operator, src, check=check))
    return found


def convert_barely(case: Case, mlir: Path) -> None:
    converter = [sys.executable, "-m", "tosa_converter_for_tflite.cli"]
    process.run([*converter, case.src, "--bytecode", "-o", mlir], remedy="")
