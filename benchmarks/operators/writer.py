"""The program that writes one group of cases: OPERATOR DTYPE PATH."""

from collections.abc import Callable
from pathlib import Path

from absl import app

from iree_bench.base import files


def run(build: Callable[[str, str], bytes]) -> None:
    def main(argv: list[str]) -> None:
        _, operator, dtype, path = argv
        with files.replacing(Path(path)) as partial:
            partial.write_bytes(build(operator, dtype))

    app.run(main)
