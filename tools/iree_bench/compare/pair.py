"""The two results of one benchmark, and the verdicts that need no statistics."""

from fractions import Fraction

from iree_bench.compare import differences, dispatches
from iree_bench.compare.intervals import Samples
from iree_bench.compare.latency import MIN_SAMPLES
from iree_bench.compare.verdicts import MetricVerdict, Moved, Verdict
from iree_bench.results.measurements import Metric
from iree_bench.results.merging import is_same_build
from iree_bench.results.schema import Result
from iree_bench.tables.metrics import JUDGED, SAMPLED, Unit, judged_as, kind_of

Finding = tuple[Verdict, str | None]


def exceeds(base: float, new: float, threshold: Fraction) -> bool:
    """Uses exact arithmetic, so that a change equal to the threshold never counts."""
    # Over a common denominator, since Fraction's own arithmetic is ten times slower.
    (before, of_before), (after, of_after) = base.as_integer_ratio(), new.as_integer_ratio()
    before, after = before * of_after, after * of_before
    return abs(after - before) * threshold.denominator > before * threshold.numerator


def lone(metric: Metric, verdict: Verdict) -> MetricVerdict:
    """The verdict for a metric that only one side has."""
    if verdict == "new":
        return MetricVerdict(verdict, metric.unit, new=metric.median)
    return MetricVerdict(verdict, metric.unit, base=metric.median)


class Pair:
    """Both results are ok. Without `shortcut`, identical builds are judged like any others."""

    def __init__(self, base: Result, new: Result, shortcut: bool = True) -> None:
        self.base, self.new = base, new
        self.identical = shortcut and is_same_build(base, new)
        self._other_weights = differences.other_weights(base, new)
        self._other_machine = differences.other_machine(base, new)

    def _obstacle(self, name: str) -> str | None:
        base, new = self.base.metrics[name], self.new.metrics[name]
        if base.unit != new.unit:
            return f"Other units: {base.unit} against {new.unit}."
        kind, sides = kind_of(name, base.unit), (self.base, self.new)
        if base.unit == "fraction" and len({each.versions.get("dataset") for each in sides}) > 1:
            return "Other data sets: the samples or their labels changed."
        if (self.base.shape, self.base.generate) != (self.new.shape, self.new.generate):
            return "Other inputs: the benchmark's shape or generate changed."
        if kind.is_estimate and len({x.estimate and x.estimate.basis(name) for x in sides}) > 1:
            return "Other estimates: the CPU, its clock rate or LLVM changed."
        return self._other_weights or (None if kind.is_exact else self._other_machine)

    def has_comparable(self, name: str) -> bool:
        in_both = name in self.base.metrics and name in self.new.metrics
        return in_both and not self._obstacle(name)

    def samples(self, name: str) -> Samples | None:
        """Both sides' samples of a time, or None if a statistical test can't use them."""
        if not self.has_comparable(name):
            return None
        base, new = self.base.metrics[name].samples, self.new.metrics[name].samples
        if min(len(base), len(new)) < MIN_SAMPLES:
            return None
        share_pairing = bool(self.base.pairing) and self.base.pairing == self.new.pairing
        return Samples(base, new, paired=share_pairing and len(base) == len(new))

    def _time_without_test(self, name: str, is_large: bool) -> Finding:
        base, new = self.base.metrics[name], self.new.metrics[name]
        if judged_as(name) in SAMPLED:
            if self.identical:
                return "unchanged", None
            counts = f"{len(base.samples)} against {len(new.samples)}"
            return "inconclusive", f"Too few samples: {counts}, and a test needs {MIN_SAMPLES}."
        same_compiler = self.base.versions.get("compiler") == self.new.versions.get("compiler")
        if not is_large or (self.identical and same_compiler):
            return "unchanged", None
        cached = ", and one is from an earlier build" if base.cached or new.cached else ""
        return "inconclusive", f"Too few samples: {name} is measured once{cached}."

    def _finding(self, name: str, base: float, new: float, threshold: Fraction) -> Finding:
        if obstacle := self._obstacle(name):
            return "inconclusive", obstacle
        is_large = exceeds(base, new, threshold)
        kind = kind_of(name, self.new.metrics[name].unit)
        # A process's memory depends on the machine, but moves little from run to run.
        if judged_as(name) in SAMPLED or not (kind.is_exact or name in JUDGED):
            return self._time_without_test(name, is_large)
        if not is_large:
            return "unchanged", None
        if self.identical:
            return "inconclusive", "The module is the same, so its inputs or the tools changed."
        return "regressed" if kind.cost(new) > kind.cost(base) else "improved", None

    def judge(self, name: str, threshold: Fraction) -> MetricVerdict:
        """A time that is fit for a test is the caller's to judge again."""
        if name not in self.base.metrics:
            return lone(self.new.metrics[name], "new")
        if name not in self.new.metrics:
            return lone(self.base.metrics[name], "missing")
        base, new = self.base.metrics[name].median, self.new.metrics[name].median
        verdict, reason = self._finding(name, base, new, threshold)
        change = new / base - 1 if base else None if new else 0.0
        found = MetricVerdict(verdict, self.new.metrics[name].unit, base, new, change)
        found.threshold, found.reason = float(threshold), reason
        if kind_of(name, found.unit).is_estimate and self.new.estimate and base != new:
            found.reason = reason or self.new.estimate.caveat
        if name == "kernel_instructions" and base != new:
            found.dispatches = self.moved_kernels(found.unit)
        elif base != new and name in self.new.kernel_metrics:
            found.dispatches = dispatches.moved(
                *(x.kernels_by(name) for x in (self.base, self.new))
            )
        return found

    def moved_kernels(self, unit: Unit) -> list[Moved]:
        base, new = self.base.kernel_costs, self.new.kernel_costs
        if base and new and base.unit == new.unit == unit:
            return dispatches.moved(base.kernels, new.kernels)
        return []
