"""Gives every benchmark and metric its verdict."""

from collections.abc import Mapping

from iree_bench.compare import latency
from iree_bench.compare.differences import differences
from iree_bench.compare.pair import Finding, Pair, lone
from iree_bench.compare.thresholds import Thresholds, in_usual_order
from iree_bench.compare.verdicts import VERDICTS, BenchmarkVerdict, Comparison
from iree_bench.results.merging import describe_commit
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import LATENCY

FORMAT_VERSION = 1


def _why_no_numbers(result: Result) -> str:
    return f"{result.outcome.capitalize()}: {result.known_failure or result.reason or 'no reason'}"


def _status_finding(base: Result | None, new: Result | None) -> Finding:
    """The verdict for a benchmark that lacks numbers on one side or both."""
    had_numbers = base is not None and base.status == "ok"
    if new is None:
        return "missing", None
    if new.status == "ok":
        return "new", f"The base has no numbers. {_why_no_numbers(base)}" if base else None
    if new.is_unexpected_failure:
        return "failed", new.reason
    if had_numbers:
        return "failed" if new.status == "failed" else "missing", _why_no_numbers(new)
    return "inconclusive" if base else "new", _why_no_numbers(new)


def _unpaired(id_: str, base: Result | None, new: Result | None) -> BenchmarkVerdict:
    verdict, reason = _status_finding(base, new)
    found = BenchmarkVerdict(id_, verdict, reason=reason)
    for result in filter(None, (base, new)):
        found.target = result.target
        if result.status == "ok":
            names = in_usual_order(result.metrics)
            found.metrics = {name: lone(result.metrics[name], verdict) for name in names}
    if base and new and base.versions and new.versions:
        found.differences = differences(base, new)
    return found


def _paired(pair: Pair, thresholds: Thresholds) -> BenchmarkVerdict:
    id_ = pair.new.id
    names = in_usual_order(pair.new.metrics | pair.base.metrics)
    return BenchmarkVerdict(
        id_,
        "unchanged",  # Until its latency is known.
        {name: pair.judge(name, thresholds.of(id_, name)) for name in names},
        identical=pair.identical,
        differences=differences(pair.base, pair.new),
        target=pair.new.target,
    )


def _test_latencies(pairs: Mapping[str, Pair], found: Mapping[str, BenchmarkVerdict]) -> None:
    fit = {id_: samples for id_, pair in pairs.items() if (samples := pair.latency_samples())}
    controls = [id_ for id_ in fit if pairs[id_].identical]
    drift = latency.drift([found[id_].metrics[LATENCY].change or 0 for id_ in controls])
    tested = {id_: samples for id_, samples in fit.items() if not pairs[id_].identical}
    for id_, interval in latency.intervals(tested, len(tested)).items():
        metric = found[id_].metrics[LATENCY]
        # Drift reaches both sides of a pair alike.
        limits = metric.threshold or 0, 0 if tested[id_].paired else drift
        metric.verdict, metric.reason = latency.judge(interval, *limits)
        metric.change, metric.interval = interval.change, (interval.low, interval.high)


def compare(
    base: Mapping[str, Result],
    new: Mapping[str, Result],
    thresholds: Thresholds,
    *,
    shortcut: bool = True,
) -> Comparison:
    """Takes results by id. Without `shortcut`, identical builds are judged like any others."""
    pairs = {
        id_: Pair(base[id_], result, shortcut)
        for id_, result in new.items()
        if id_ in base and base[id_].status == result.status == "ok"
    }
    found = {id_: _paired(pair, thresholds) for id_, pair in pairs.items()}
    _test_latencies(pairs, found)
    for benchmark in found.values():
        verdicts = [metric.verdict for metric in benchmark.metrics.values()]
        benchmark.verdict = min(verdicts, key=VERDICTS.index)
    for id_ in (base.keys() | new.keys()) - pairs.keys():
        found[id_] = _unpaired(id_, base.get(id_), new.get(id_))
    ordered = sorted(found.values(), key=lambda each: (VERDICTS.index(each.verdict), each.id))
    names = [describe_commit(next(iter(side.values()))) for side in (base, new)]
    return Comparison(FORMAT_VERSION, names[0], names[1], 1 - latency.ERROR_RATE, ordered)
