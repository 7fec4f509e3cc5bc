"""Judges metrics against a benchmark's budgets."""

from collections.abc import Iterator, Mapping

from iree_bench.tables.metrics import METRICS


def overruns(budgets: Mapping[str, float], medians: Mapping[str, float]) -> Iterator[str]:
    """A sentence for each budget that is broken."""
    for name in filter(medians.__contains__, budgets):
        kind, value, limit = METRICS[name], medians[name], budgets[name]
        if kind.cost(value) > kind.cost(limit):
            side = "under" if kind.higher_is_better else "over"
            yield f"{name} is {value:.15g} ({kind.unit}), {side} its budget of {limit:.15g}."
