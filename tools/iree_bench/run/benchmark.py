"""Puts a benchmark's result together, and judges its budgets and known failure."""

import dataclasses
from pathlib import Path

import msgspec

from iree_bench import files
from iree_bench.compile.report import CompileReport
from iree_bench.devices import features
from iree_bench.errors import Interruption, UserError, listing
from iree_bench.importers.metadata import Metadata
from iree_bench.results.measurements import Metric
from iree_bench.results.schema import Machine, Peer, Result
from iree_bench.run import mismatch
from iree_bench.run.outcome import Outcome
from iree_bench.run.plan import Plan
from iree_bench.run.runtime import Runtime
from iree_bench.run.setting_up import Skip


@dataclasses.dataclass(frozen=True)
class Files:
    """What a benchmark reads."""

    plan: Path
    metadata: Path
    vmfb: Path
    report: Path
    # One that only compiles has none of the rest.
    reference: Path | None = None
    run_module: Path | None = None
    benchmark_module: Path | None = None
    emulation: Path | None = None  # The outcome of the action that ran it already.
    cpu_target: Path | None = None  # It lists the platform's CPU features.
    peer: Path | None = None
    peer_model: Path | None = None
    tracy_benchmark_module: Path | None = None
    tracy_capture: Path | None = None


def _outcome(
    plan: Plan, given: Files, metadata: Metadata, outputs: Path
) -> tuple[Outcome, Machine | None, Peer | None]:
    if given.emulation:
        return msgspec.json.decode(given.emulation.read_bytes(), type=Outcome), None, None
    if not (given.reference and given.run_module and given.benchmark_module):
        return Outcome(), None, None
    # Only here: importing numpy would be much of the time of a test that runs nothing.
    from iree_bench.run import profiling, timing
    from iree_bench.run.peer import PeerTimer

    invocation = plan.invocation(given.vmfb, metadata.signature.function)
    runtime = Runtime(given.run_module, given.benchmark_module)
    needed = features.of_target(given.cpu_target.read_text()) if given.cpu_target else set()
    tracy = given.tracy_benchmark_module, given.tracy_capture
    profiler = profiling.Profiler(outputs, *tracy) if plan.profile else None
    peer = None
    if plan.peer:
        peer = PeerTimer(given.peer, given.peer_model, given.reference, plan.input_count)
    try:
        outcome, machine = timing.measure(
            plan, runtime, invocation, given.reference, needed, profiler, peer
        )
        return outcome, machine, peer.result() if peer else None
    except Interruption:
        raise
    except UserError as error:
        return Outcome(error=str(error)), None, None


def _budget_overruns(budgets: dict[str, float], metrics: dict[str, Metric]) -> str | None:
    overruns = []
    for name, limit in budgets.items():
        if name not in metrics:
            return (
                f"There is a budget for {name}, which this benchmark doesn't measure.\n"
                f"Budget one of: {listing(metrics)}."
            )
        metric = metrics[name]
        if metric.median > limit:
            overruns.append(
                f"{name} is {metric.median:.15g} ({metric.unit}), over its budget of {limit:.15g}."
            )
    return (
        "\n".join([*overruns, "Find what made it grow, or raise the budget."]) if overruns else None
    )


def _apply_known_failure(result: Result, why: str) -> None:
    if result.status == "failed":
        result.known_failure = why
    else:
        result.status = "failed"
        result.reason = f"It passed, but is listed as a known failure ({why}).\nRemove the entry."


def run_benchmark(given: Files, outputs: Path) -> Result:
    """A failure is a result too. A profile's files go in `outputs`."""
    plan = Plan.read(given.plan)
    metadata = Metadata.read(given.metadata)
    report = CompileReport.read(given.report)
    outcome, machine, peer = Outcome(error=report.failure), None, None
    try:
        if not report.failure:
            outcome, machine, peer = _outcome(plan, given, metadata, outputs)
    except Skip as skip:
        return plan.result("skipped", str(skip))
    except Interruption as error:  # The device's fault, which is no known failure of the module.
        return plan.result("failed", str(error))
    if outcome.error and plan.runtime_version and not report.failure:
        outcome.error = mismatch.explained(outcome.error, report.compiler, plan.runtime_version)
    metrics = {} if outcome.failure else outcome.metrics | report.metrics
    failure = outcome.failure or _budget_overruns(plan.budgets, metrics)
    result = msgspec.structs.replace(
        plan.result("failed" if failure else "ok", failure),
        check=outcome.check,
        metrics=metrics,
        dispatch_instructions=outcome.dispatch_instructions,
        peer=peer,
        note=outcome.note,
        warnings=outcome.warnings,
        digests={
            "source": metadata.source_sha256,
            "module": files.sha256(given.vmfb),
            # A local build keeps its version as it changes.
            **({"runtime": files.sha256(given.benchmark_module)} if given.benchmark_module else {}),
        },
        versions={
            "importer": metadata.importer,
            "compiler": report.compiler,
            **({"runtime": plan.runtime_version} if plan.runtime_version else {}),
            **outcome.versions,
        },
        compiled_at=report.compiled_at,
        machine=machine,
        emulated_cpu=outcome.emulated_cpu,
    )
    if plan.known_failure:
        _apply_known_failure(result, plan.known_failure)
    return result
