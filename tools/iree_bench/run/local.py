"""Checks a module on this machine, then measures it."""

import dataclasses
import tempfile
from pathlib import Path

from iree_bench.check import judge
from iree_bench.results.measurements import Metric
from iree_bench.run import cases
from iree_bench.run.commands import LATENCY_SAMPLES, Invocation
from iree_bench.run.outcome import Outcome
from iree_bench.run.runtime import Runtime, memory_metrics


def measure(
    runtime: Runtime, invocation: Invocation, reference: Path, input_count: int | None
) -> Outcome:
    runtime.check_timing_flags(invocation)
    with tempfile.TemporaryDirectory() as scratch:
        runs = cases.runs(invocation, reference, Path(scratch), input_count)
        for run in runs:
            runtime.infer(*run)
        outcome = Outcome(check=judge.judge(reference, Path(scratch), input_count))
        if outcome.failure:
            return outcome

        timed, outputs = runs[0]
        samples = [runtime.latency(timed) for _ in range(LATENCY_SAMPLES)]
        counted = timed.counting_memory()
        if not counted.shows_all_memory:
            counted = dataclasses.replace(counted, driver="local-sync")
        memory = memory_metrics(runtime.infer(counted, outputs))
    outcome.metrics = {"latency": Metric("ns", [*samples]), **memory}
    return outcome
