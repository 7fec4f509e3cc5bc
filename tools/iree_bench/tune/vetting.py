"""Asks a compiler which flags it takes, before anything is spent on them."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from iree_bench import process
from iree_bench.tune.space import Space


def refusals(compiler: Path, space: Space) -> Iterator[tuple[str, str, str]]:
    """The knob, the choice and the compiler's words, for each choice that it won't parse."""
    with tempfile.NamedTemporaryFile(suffix=".mlir") as empty:
        for knob_name, knob in space.items():
            for name, choice in knob.choices.items():
                command = [str(compiler), empty.name, "--compile-to=input", *choice.flags]
                try:
                    process.run([*command, "-o", os.devnull], remedy="")
                except process.ToolError as error:
                    yield knob_name, name, " ".join(error.summary)
