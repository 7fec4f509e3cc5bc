"""Gives every benchmark and metric its verdict."""

from collections.abc import Mapping

from iree_bench.compare import failures, latency
from iree_bench.compare.differences import differences
from iree_bench.compare.pair import Finding, Pair, lone
from iree_bench.compare.thresholds import Thresholds, in_usual_order
from iree_bench.compare.verdicts import CHANGES, VERDICTS, BenchmarkVerdict, Comparison
from iree_bench.results.merging import describe_commit
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import LATENCY, RATES, SAMPLED

FORMAT_VERSION = 1
_COUNT = "kernel_instructions"


def _why_no_numbers(result: Result) -> str:
    return f"{result.outcome.capitalize()}: {result.known_failure or result.reason or 'no reason'}"


def _lacks_counts(result: Result) -> bool:
    return bool(result.emulated_cpu) and _COUNT not in result.metrics


def _no_counts(side: str, result: Result) -> str:
    return f"The {side} side has no {_COUNT}, so its speed is unknown. {result.note or ''}".strip()


def _status_finding(base: Result | None, new: Result | None) -> Finding:
    """The verdict for a benchmark that lacks numbers on one side or both."""
    had_numbers = base is not None and base.status == "ok"
    if new is None:
        return "missing", None
    if new.status == "ok" and _lacks_counts(new):
        return "missing", _no_counts("new", new)
    if new.status == "ok":
        return "new", f"The base has no numbers. {_why_no_numbers(base)}" if base else None
    if new.is_unexpected_failure:
        return "failed", new.reason
    if had_numbers:
        return "failed" if new.status == "failed" else "missing", _why_no_numbers(new)
    return "inconclusive", _why_no_numbers(new)


def _unpaired(id_: str, base: Result | None, new: Result | None) -> BenchmarkVerdict:
    verdict, reason = _status_finding(base, new)
    found = BenchmarkVerdict(id_, verdict, reason=reason)
    if new and verdict == "failed":
        found.failure = failures.age(base, new)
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
    found = BenchmarkVerdict(
        id_,
        "new",  # The mildest verdict. The worst of its metrics' replaces it.
        {name: pair.judge(name, thresholds.of(id_, name)) for name in names},
        identical=pair.identical,
        differences=differences(pair.base, pair.new),
        target=pair.new.target,
    )
    if _lacks_counts(pair.new):
        found.verdict, found.reason = "missing", _no_counts("new", pair.new)
    elif _lacks_counts(pair.base):
        found.verdict, found.reason = "inconclusive", _no_counts("base", pair.base)
    return found


def _matched(results: Mapping[str, Result], others: Mapping[str, Result]) -> dict[str, Result]:
    """Gives a benchmark that failed before it had an id the id that it has on the other side."""
    ids = {other.target: id_ for id_, other in others.items() if not other.is_unanalysed}
    unanalysed = {id_: result for id_, result in results.items() if result.is_unanalysed}
    matched = {id_: result for id_, result in results.items() if id_ not in unanalysed}
    return matched | {ids.get(id_, id_): result for id_, result in unanalysed.items()}


def _inverse(change: float) -> float:
    return 1 / (1 + change) - 1


def _judge_rates(benchmark: BenchmarkVerdict) -> None:
    time = benchmark.metrics.get(LATENCY)
    for rate in filter(None, map(benchmark.metrics.get, RATES)):
        if time and time.interval and time.change is not None and rate.change is not None:
            rate.verdict, rate.reason, rate.change = (
                time.verdict,
                time.reason,
                _inverse(time.change),
            )
            rate.interval = _inverse(time.interval[1]), _inverse(time.interval[0])


def _test_times(pairs: Mapping[str, Pair], found: Mapping[str, BenchmarkVerdict]) -> bool:
    """Returns whether all the samples that were tested had been taken in pairs."""
    keys = [(id_, name) for id_ in pairs for name in SAMPLED]
    fit = {(id_, name): each for id_, name in keys if (each := pairs[id_].samples(name))}
    controls = [found[id_].metrics[name] for id_, name in fit if pairs[id_].identical]
    drift = latency.drift([metric.change or 0 for metric in controls])
    tested = {key: samples for key, samples in fit.items() if not pairs[key[0]].identical}
    for (id_, name), interval in latency.intervals(tested, len(tested)).items():
        metric = found[id_].metrics[name]
        # Drift reaches both sides of a pair alike.
        limits = metric.threshold or 0, 0 if tested[id_, name].paired else drift
        metric.verdict, metric.reason = latency.judge(interval, *limits)
        metric.change, metric.interval = interval.change, (interval.low, interval.high)
        if name == LATENCY and metric.verdict in CHANGES:  # Otherwise the list would be of noise.
            metric.dispatches = pairs[id_].moved_kernels(metric.unit)
        _judge_rates(found[id_])
    return all(samples.paired for samples in tested.values())


def _worst_first(benchmark: BenchmarkVerdict) -> tuple[int, bool, str]:
    return VERDICTS.index(benchmark.verdict), benchmark.failure == "old", benchmark.id


def compare(
    base: Mapping[str, Result],
    new: Mapping[str, Result],
    thresholds: Thresholds,
    *,
    shortcut: bool = True,
) -> Comparison:
    """Takes results by id. Without `shortcut`, identical builds are judged like any others."""
    names = [describe_commit(next(iter(side.values()))) for side in (base, new)]
    base, new = _matched(base, new), _matched(new, base)
    # A change that repairs a BUILD file must be able to pass.
    base = {id_: result for id_, result in base.items() if id_ in new or not result.is_unanalysed}
    pairs = {
        id_: Pair(base[id_], result, shortcut)
        for id_, result in new.items()
        if id_ in base and base[id_].status == result.status == "ok"
    }
    found = {id_: _paired(pair, thresholds) for id_, pair in pairs.items()}
    is_paired = _test_times(pairs, found)
    for benchmark in found.values():
        verdicts = [metric.verdict for metric in benchmark.metrics.values()]
        benchmark.verdict = min([benchmark.verdict, *verdicts], key=VERDICTS.index)
    for id_ in (base.keys() | new.keys()) - pairs.keys():
        found[id_] = _unpaired(id_, base.get(id_), new.get(id_))
    ordered = sorted(found.values(), key=_worst_first)
    confidence = 1 - latency.ERROR_RATE
    return Comparison(FORMAT_VERSION, names[0], names[1], confidence, ordered, is_paired)
