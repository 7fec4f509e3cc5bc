"""Checks a module, then measures it."""

import dataclasses
import functools
import tempfile
from pathlib import Path

import msgspec

from iree_bench import files
from iree_bench.check import judge, manifest
from iree_bench.compile.report import CompileReport
from iree_bench.errors import UserError, listing
from iree_bench.importers.metadata import Metadata
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Result
from iree_bench.run import machine, runtime
from iree_bench.run.plan import Plan

# Rank tests need about nine samples a side.
LATENCY_SAMPLES = 10


@dataclasses.dataclass(frozen=True)
class Files:
    """What a benchmark reads."""

    plan: Path
    metadata: Path
    reference: Path
    vmfb: Path
    report: Path
    run_module: Path
    benchmark_module: Path


def _check_then_measure(
    plan: Plan, given: Files, metadata: Metadata, result: Result, scratch: Path
) -> None:
    signature = metadata.signature
    invocations = plan.invocations(given.vmfb, signature.function, given.reference)
    outputs = functools.partial(manifest.output_files, scratch, count=len(signature.outputs))
    timed = invocations[0]
    runtime.check_timing_flags(given.benchmark_module, timed)
    for case, invocation in enumerate(invocations):
        runtime.infer(given.run_module, invocation, outputs(case))
    result.check = judge.judge(given.reference, scratch)
    if result.check.verdict == "failed":
        result.status, result.reason = "failed", result.check.note
        return
    samples = [runtime.latency(given.benchmark_module, timed) for _ in range(LATENCY_SAMPLES)]
    peak = runtime.peak_memory(given.run_module, timed, outputs(0))
    result.metrics = {"latency": Metric("ns", [*samples]), "peak_memory": Metric("bytes", [peak])}


def enforce_budgets(budgets: dict[str, float], metrics: dict[str, Metric]) -> None:
    overruns = []
    for name, limit in budgets.items():
        if name not in metrics:
            raise UserError(
                f"There is a budget for {name}, which this benchmark doesn't measure.",
                f"Budget one of: {listing(metrics)}.",
            )
        metric = metrics[name]
        if metric.median > limit:
            overruns.append(
                f"{name} is {metric.median:.15g} ({metric.unit}), over its budget of {limit:.15g}."
            )
    if overruns:
        raise UserError("\n".join(overruns), "Find what made it grow, or raise the budget.")


def _apply_known_failure(result: Result, why: str) -> None:
    if result.status == "failed":
        result.known_failure = why
    else:
        result.status = "failed"
        result.reason = f"It passed, but is listed as a known failure ({why}).\nRemove the entry."


def run_benchmark(given: Files) -> Result:
    """A failure is a result too."""
    plan = Plan.read(given.plan)
    metadata = Metadata.read(given.metadata)
    report = msgspec.json.decode(given.report.read_bytes(), type=CompileReport)
    result = plan.result("failed" if report.failure else "ok", report.failure)
    result.machine = machine.this_machine()
    result.digests = {"source": metadata.source_sha256}
    result.versions = {
        "importer": metadata.importer,
        "compiler": report.compiler,
        "runtime": plan.runtime_version,
    }
    try:
        if result.status == "ok":
            result.digests["module"] = files.sha256(given.vmfb)
            with tempfile.TemporaryDirectory() as scratch:
                _check_then_measure(plan, given, metadata, result, Path(scratch))
        if result.status == "ok":
            result.metrics |= report.metrics
            enforce_budgets(plan.budgets, result.metrics)
    except UserError as error:
        result.status, result.reason = "failed", str(error)
    if plan.known_failure:
        _apply_known_failure(result, plan.known_failure)
    return result
