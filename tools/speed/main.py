"""Measures the rules against their speed goals, and exits with 1 if one is missed."""

import tempfile
from pathlib import Path

from absl import app, flags, logging
from rich import box
from rich.console import Console
from rich.table import Column, Table

from iree_bench.base import errors
from iree_bench.bazel.client import workspace_root
from speed import cached, overhead, reports, scaling
from speed.figure import Figure

_PARTS = {"overhead": overhead, "cached": cached, "scaling": scaling, "reports": reports}
_PART = flags.DEFINE_multi_enum("part", list(_PARTS), _PARTS, "What to measure.")


def _row(figure: Figure) -> list[str]:
    unit = "x" if figure.baseline else f" {figure.unit}"
    return [
        figure.name,
        f"{figure.measured:.1f} {figure.unit}",
        f"{figure.baseline:.1f} {figure.unit}" if figure.baseline else "",
        f"{figure.value:.3g}x" if figure.baseline else "",
        f"{figure.goal:g}{unit} {'MISSED' if figure.missed else 'met'}" if figure.goal else "",
    ]


def main(_argv: list[str]) -> int:
    figures: list[Figure] = []
    with errors.reported_for("speed", 2), tempfile.TemporaryDirectory() as scratch:
        for part in _PART.value:
            logging.info("Measuring: %s", part)
            figures += _PARTS[part].measure(workspace_root(), Path(scratch))
    numbers = [Column(name, justify="right") for name in ("Measured", "Against", "Ratio", "Goal")]
    table = Table("", *numbers, box=box.SIMPLE_HEAD, show_edge=False)
    for figure in figures:
        table.add_row(*_row(figure))
    Console(width=120).print(table)
    return int(any(figure.missed for figure in figures))


if __name__ == "__main__":
    app.run(main)
