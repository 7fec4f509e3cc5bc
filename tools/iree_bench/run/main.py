"""iree_benchmark's test."""

import os
import signal
import time
from pathlib import Path
from typing import NoReturn

from absl import app, flags

from iree_bench.base import files
from iree_bench.base.errors import Interruption
from iree_bench.contracts.benchmark import Benchmark
from iree_bench.results import schema
from iree_bench.results.units import format_value
from iree_bench.run.benchmark import run_benchmark

_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)
_BENCHMARK = flags.DEFINE_string("benchmark", None, "Its JSON description.", required=True)


def _print(result: schema.Result) -> None:
    print(f"{result.target}: {result.reason or result.status}")
    if result.known_failure:
        print(f"This is a known failure: {result.known_failure}")
    if (check := result.check) and check.verdict != "failed":
        error = "exact" if check.exact else f"error {check.max_abs_error:.3g}"
        inputs = f"{check.input_count} {'frame' if check.stream else 'input'}"
        inputs += f"{'s' * (check.input_count != 1)} ({check.wide_input_count or 'none'} wide)"
        print(f"  {check.verdict} against {check.reference}, {error}, on {inputs}")
        if check.note:
            print(f"  {check.note}")
    for note in filter(None, [result.note, result.approximation_note]):
        print(f"  {note}")
    for repair in result.repairs:
        print(f"  Repair: {repair}.")
    if preset := result.preset:
        for applied in preset.applied:
            print(f"  Preset {preset.name}. {applied}.")
    for warning in result.warnings:
        print(f"  Warning: {warning}")
    if machine := result.machine:
        print("  on", "; ".join([machine.name, *map(" ".join, machine.set_up.items())]))
    for name, metric in result.metrics.items():
        cached = " (cached)" if metric.cached else ""
        print(f"  {name}: {format_value(metric.median, metric.unit)}{cached}")
    if result.estimate:
        print(f"  {result.estimate.caveat}")
    if summary := result.peer_summary:
        print(f"  peer: {summary}")


def _stop(_signal: int, _frame: object) -> NoReturn:
    for each in _ENDING_SIGNALS:
        signal.signal(each, signal.SIG_IGN)  # Or a second one would cut the clean-up short.
    raise Interruption(
        "It was interrupted, or ran out of time.", "If it needs longer, raise the test's timeout."
    )


def main(_argv: list[str]) -> int:
    for each in _ENDING_SIGNALS:
        signal.signal(each, _stop)
    benchmark = files.read_json(Path(_BENCHMARK.value), Benchmark)
    outputs = os.environ.get("TEST_UNDECLARED_OUTPUTS_DIR")
    deadline = time.monotonic() + float(os.environ.get("TEST_TIMEOUT", "inf"))
    result = run_benchmark(benchmark, Path(outputs or "."), deadline)
    if outputs:
        schema.write_results(Path(outputs, "result.json"), [result])
    _print(result)
    return int(result.is_unexpected_failure)


if __name__ == "__main__":
    app.run(main)
