"""Puts the content, the scripts and the style in one file."""

import string
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from iree_bench.compare.verdicts import Comparison
from iree_bench.history.series import Series
from iree_bench.report.content import content
from iree_bench.results.schema import Result

_SCRIPTS = ["view", "dom", "charts", "comparison", "matrix", "lists", "kernels", "details", "main"]


def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text(encoding="utf-8")


def render(
    results: Mapping[str, Result],
    base: Mapping[str, Result],
    comparison: Comparison | None,
    trends: Mapping[str, Sequence[Series]] = {},
) -> str:
    data = msgspec.json.encode(content(results, base, comparison, trends))
    return string.Template(_read("static/page.html")).substitute(
        # Only a < could end the element that holds it.
        data=data.replace(b"<", rb"\u003c").decode(),
        plotly=_read("plotly.min.js"),
        script="\n".join(_read(f"static/{name}.js") for name in _SCRIPTS),
        style=_read("static/page.css"),
    )
