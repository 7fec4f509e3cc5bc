"""The least change that counts, by metric and benchmark."""

import dataclasses
import fnmatch
import re
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction

from iree_bench.base.errors import UserError, listing, shorten
from iree_bench.tables.metrics import METRICS, judged_as

_DEFAULTS = {name: Fraction(row.threshold_percent) / 100 for name, row in METRICS.items()}
_SYNTAX = re.compile(r"(?:(.+):)? *(\w+) *= *([0-9]{1,9}(?:\.[0-9]{1,9})?) *%")


@dataclasses.dataclass(frozen=True)
class _Rule:
    pattern: str
    metric: str
    fraction: Fraction


def _parse(text: str) -> _Rule:
    match = _SYNTAX.fullmatch(text.strip())
    if not match:
        raise UserError(
            f"{shorten(text)!r} isn't a threshold.",
            "Write METRIC=N% or PATTERN:METRIC=N%, as in 'kws/*:latency=2.5%'.",
        )
    if match[2] not in _DEFAULTS:
        raise UserError(f"{shorten(match[2])} is no metric.", f"Use one of {listing(_DEFAULTS)}.")
    return _Rule(match[1] or "*", judged_as(match[2]), Fraction(match[3]) / 100)


def in_usual_order(metrics: Collection[str]) -> list[str]:
    """Speed first, whatever order a file has them in."""
    known = [metric for metric in _DEFAULTS if metric in metrics]
    return known + sorted(metric for metric in metrics if metric not in _DEFAULTS)


def matches(benchmark: str, pattern: str) -> bool:
    """An id with brackets in it matches itself, too."""
    return benchmark == pattern or fnmatch.fnmatchcase(benchmark, pattern)


class Thresholds:
    """The last rule that matches wins."""

    def __init__(self, rules: Iterable[str] = ()) -> None:
        self._rules = [_parse(text) for text in rules][::-1]

    def __repr__(self) -> str:
        return f"Thresholds({self._rules})"

    def of(self, benchmark: str, metric: str) -> Fraction:
        for rule in self._rules:
            if rule.metric == judged_as(metric) and matches(benchmark, rule.pattern):
                return rule.fraction
        return _DEFAULTS.get(metric) or Fraction(0)

    def arguments(self, benchmark: str, metric: str) -> list[str]:
        """What gives another command the same threshold."""
        if (fraction := self.of(benchmark, metric)) == _DEFAULTS.get(metric, fraction):
            return []
        return [f"--threshold={metric}={f'{float(100 * fraction):.9f}'.rstrip('0').rstrip('.')}%"]

    def unused_patterns(self, benchmarks: Sequence[str]) -> list[str]:
        patterns = dict.fromkeys(rule.pattern for rule in self._rules)
        return [each for each in patterns if not any(matches(id_, each) for id_ in benchmarks)]
