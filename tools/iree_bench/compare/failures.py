"""Tells whether two results failed in the same way."""

import re

from iree_bench.compare.verdicts import FailureAge
from iree_bench.results.schema import Result

# Paths, labels, hashes and line numbers differ between two builds that have one fault.
_INCIDENTAL = re.compile(r"\S*/\S*|\b[0-9a-f]*\d[0-9a-f]*\b|\d+")


def _signature(result: Result) -> str:
    if result.check and result.check.verdict == "failed":
        return "a wrong output"
    # A tool's own message is indented under the first line. The remedy follows.
    first, _, rest = (result.reason or "").partition("\n")
    quoted = rest.partition("\n")[0] if rest.startswith(" ") else ""
    return "a budget" if result.metrics else _INCIDENTAL.sub("", first + quoted)


def are_alike(first: Result, second: Result) -> bool:
    return _signature(first) == _signature(second)


def age(base: Result | None, new: Result) -> FailureAge:
    if base is None or base.status != "failed":
        return "new"
    return "old" if are_alike(base, new) else "different"
