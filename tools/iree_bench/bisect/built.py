"""What building and checking one revision gave."""

import copy

import msgspec

from iree_bench.ab.interleaving import Side
from iree_bench.contracts.running import Run
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import SAMPLED, judged_as


class Built(msgspec.Struct):
    """One revision's benchmarks, by target, since a new flag can change a benchmark's id."""

    results: dict[str, Result] = {}
    runs: dict[str, Run] = {}
    error: str | None = None  # Why it has no results at all.

    def result(self, target: str) -> Result:
        reason = self.error or f"It has no {target}."
        absent = Result(target, "", "", "failed", reason=reason, target=target)
        return self.results.get(target, absent)

    def side(self, ids: dict[str, str], metric: str | None) -> Side:
        """A copy to compare. `ids` are by target, and only `metric` is wanted, if there is one."""
        results = {id_: copy.deepcopy(self.result(target)) for target, id_ in ids.items()}
        for id_, result in results.items():
            result.id = id_
            if metric and result.metrics:  # Being over its budget doesn't spoil a measurement.
                result.status, result.reason, result.known_failure = "ok", None, None
            for name in [*result.metrics] if metric else ():
                if judged_as(name) in SAMPLED and judged_as(name) != metric:
                    del result.metrics[name]
        return Side.of(results, self.runs if metric in (None, *SAMPLED) else {})
