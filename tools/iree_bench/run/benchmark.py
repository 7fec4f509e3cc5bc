"""Puts a benchmark's result together, and judges its budgets and known failure."""

import math
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from iree_bench.base import files
from iree_bench.base.errors import Interruption, UserError, listing
from iree_bench.contracts.benchmark import Benchmark, Module, Plan
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.workload import AtShape, Generation, Workload, at_shape, size_of
from iree_bench.harness import presets
from iree_bench.harness.outcome import Outcome
from iree_bench.results.budgets import overruns
from iree_bench.results.compile_report import AssemblyReport, CompileReport
from iree_bench.results.measurements import Metric, measured
from iree_bench.results.schema import Kernel, Preset, Profile, Result, Status
from iree_bench.run import mismatch


def blank_result(plan: Plan, status: Status, reason: str | None = None) -> Result:
    """A result that holds all that is known before anything runs."""
    known = {name: getattr(plan, name) for name in Plan.__struct_fields__ if name != "skip_reason"}
    id_ = "/".join([plan.model, plan.platform, plan.variant, plan.device, plan.run_config])
    return Result(id=id_, status=status, reason=reason, **known)


def _outcome(benchmark: Benchmark, outputs: Path, deadline: float) -> Outcome:
    if benchmark.emulation:
        return files.read_json(benchmark.emulation.outcome, Outcome)
    if not benchmark.run:
        return Outcome()
    # Only here: importing numpy would be much of the time of a test that runs nothing.
    from iree_bench.run import timing

    try:
        return timing.measure(benchmark.run, outputs, deadline)
    except Interruption:
        raise
    except UserError as error:
        return Outcome(fault=Fault(error.cause, error.remedy, error.summary))


def budget_overruns(
    budgets: dict[str, float], metrics: dict[str, Metric], note: str | None = None
) -> str | None:
    """A budget that can't be judged fails too. `note` says why a metric is absent."""
    lines = [*overruns(budgets, {name: metric.median for name, metric in metrics.items()})]
    if lines:
        lines.append("Find what made it worse, or change the budget.")
    if absent := [name for name in budgets if name not in metrics]:
        lines += [
            f"There is a budget for {listing(absent)}, which this benchmark doesn't measure.",
            *filter(None, [note]),
            f"Remove that budget, or budget one of: {listing(metrics)}.",
        ]
    return "\n".join(lines) or None


def _apply_known_failure(result: Result, why: str) -> None:
    if result.status == "failed":
        result.known_failure = why
    else:
        result.status = "failed"
        result.reason = f"It passed, but is listed as a known failure ({why}).\nRemove the entry."


def _add_preset(module: Module, report: CompileReport) -> Preset | None:
    """Its time counts as part of the compile's."""
    if not module.preset:
        return None
    prepared = presets.report_of(module)
    if compile_time := report.metrics.get("compile_time"):
        compile_time.samples[0] += prepared.cpu_nanoseconds
    return Preset(module.preset, prepared.applied)


def _add_derived_metrics(benchmark: Benchmark, outcome: Outcome) -> None:
    """They come after the cached run, so that a new clock rate doesn't repeat it."""
    if outcome.estimate and (megahertz := benchmark.clock_mhz):
        outcome.estimate.clock_mhz = megahertz
        cycles = outcome.metrics["estimated_cycles"].median
        outcome.metrics |= measured(estimated_time=round(cycles * 1000 / megahertz))
    if benchmark.micro_arena:
        size = msgspec.json.decode(benchmark.micro_arena.read_bytes(), type=int | None)
        outcome.metrics |= measured(tflite_micro_arena=size)


def _add_assembly(outcome: Outcome, assembly: AssemblyReport) -> None:
    outcome.metrics |= assembly.metrics
    outcome.kernel_metrics |= assembly.kernel_metrics
    outcome.versions |= assembly.versions
    outcome.note = outcome.note or assembly.note


def _add_workload(result: Result, work: Workload, metadata: Metadata) -> None:
    if isinstance(work, AtShape):
        result.shape = [str(each.type) for each in at_shape(metadata.signature.inputs, work.shape)]
        result.size = size_of(metadata.signature.inputs, work.shape)
    elif isinstance(work, Generation):
        result.generate = asdict(work)
    result.add_rates()


def _profile(outcome: Outcome, layers_file: Path | None) -> Profile | None:
    costs = outcome.dispatch_times or outcome.dispatch_instructions
    if not (costs and layers_file):
        return None
    layers = files.read_json(layers_file, dict[str, list[str]])
    kernels = [Kernel(name, layers.get(name, []), cost) for name, cost in costs.items()]
    return Profile("ns" if outcome.dispatch_times else "count", kernels)


def run_benchmark(benchmark: Benchmark, outputs: Path, deadline: float = math.inf) -> Result:
    """A failure is a result too. A profile's files go in `outputs`.

    Fewer samples are taken if all would last past `deadline`, which is by time.monotonic().
    """
    module, runtime_version = benchmark.module, benchmark.runtime_version
    metadata, report = files.read_json(module.metadata, Metadata), CompileReport.read(module.report)
    preset = _add_preset(module, report)
    assembly = AssemblyReport()
    if module.assembly:
        assembly = files.read_json(module.assembly, AssemblyReport)
    unfit = report.failure or assembly.failure
    try:
        outcome = Outcome(fault=Fault(unfit)) if unfit else _outcome(benchmark, outputs, deadline)
    except Interruption as error:  # The device's fault, which is no known failure of the module.
        return blank_result(benchmark, "failed", str(error))
    if outcome.fault and runtime_version and not unfit:
        outcome.fault = mismatch.explained(outcome.fault, report.compiler, runtime_version)
    _add_derived_metrics(benchmark, outcome)
    if not outcome.failure:
        _add_assembly(outcome, assembly)

    found = {x: value for x, value in asdict(outcome).items() if x in Result.__struct_fields__}
    result = replace(blank_result(benchmark, "ok"), **found)
    if benchmark.run:
        _add_workload(result, benchmark.run.work, metadata)
    sizes = measured(parameter_size=metadata.parameter_size) | report.metrics
    result.metrics = {} if outcome.failure else result.metrics | sizes
    result.reason = outcome.failure or budget_overruns(
        benchmark.budgets, result.metrics, outcome.note
    )
    result.status, result.compiled_at = "failed" if result.reason else "ok", report.compiled_at
    result.repairs, result.preset = metadata.repairs + report.repairs, preset
    result.profile = _profile(outcome, benchmark.layers)
    result.digests = {"source": metadata.source_sha256, "module": files.sha256(module.vmfb)}
    if benchmark.run and not module.is_library:  # A local build keeps its version as it changes.
        result.digests["runtime"] = files.sha256(benchmark.run.module.benchmark_module)
    result.versions = {"importer": metadata.importer, "compiler": report.compiler}
    result.versions |= ({"runtime": runtime_version} if runtime_version else {}) | outcome.versions
    if benchmark.known_failure:
        _apply_known_failure(result, benchmark.known_failure)
    return result
