"""Writes the bare commands that reproduce a module or a benchmark."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from iree_bench.base import files
from iree_bench.base.errors import UserError, shorten
from iree_bench.bazel.client import BENCHMARK_KIND, MODULE_KINDS, Bazel, plan_label, run_label
from iree_bench.contracts.benchmark import Benchmark, Module, locator
from iree_bench.contracts.model import Metadata
from iree_bench.contracts.running import Emulator, Run
from iree_bench.contracts.workload import Generation
from iree_bench.devices.device import loadable_name
from iree_bench.harness import generation, invocations, presets
from iree_bench.runtime import callers

_CALLER = Path("caller.vmfb")


def _comment(text: str) -> str:
    return "\n".join(f"# {line}" if line else "" for line in text.splitlines())


def _command(words: Sequence[str]) -> str:
    return " \\\n  ".join(shlex.quote(word) for word in words)


def _compile_steps(target: str, module: Module) -> Iterator[str]:
    metadata = files.read_json(module.metadata, Metadata)
    yield _comment(f"{target}\nCompile. {metadata.importer} made the input from the source.")
    yield from (_comment(f"  At import. {repair}.") for repair in metadata.repairs)
    if module.preset:
        applied = presets.report_of(module).applied
        yield from (_comment(f"  Preset {module.preset}. {each}.") for each in applied)
    linker = [f"--iree-llvmcpu-embedded-linker-path={module.linker}"] if module.linker else []
    command = [
        str(module.compiler),
        str(module.compiler_input),
        *linker,
        *metadata.flags_with(module.flags),
    ]
    if module.repairs:
        yield _comment("  If the result lists a repair made at compile time, this lacks it.")
    if module.is_library:
        yield _comment(
            "  This gives the library's kernels in a module. The rule links the library."
        )
    yield _command([*command, f"-o={Path(loadable_name(module.vmfb)).with_suffix('.vmfb')}"])


def _caller_steps(compiler: Path, generate: Generation) -> Iterator[str]:
    yield _comment("\nCompile a second module, which calls the first for each token.")
    command = _command([str(compiler), "-", *callers.FLAGS, f"-o={_CALLER}"])
    yield f"{command} <<'END'\n{generation.caller_source(callers.DEFAULT_MODULE, generate)}\nEND"


def _hardware_steps(run: Run, device: str) -> Iterator[str]:
    settings, module = run.hardware.settings, run.module
    if settings.kind != "host":
        yield _comment(f"\nThe rest runs on {device}, over {settings.kind}.")
    if settings.cores:
        yield _comment(f"\nThe benchmark pins what follows to its cores: {settings.cores}")
    yield _comment(f"\nCheck. The expected outputs have the same names in {run.reference}")
    for index, tensor in enumerate(files.read_json(module.metadata, Metadata).signature.outputs):
        yield _comment(f"  output{index} is {shorten(tensor)}")
    run = run.with_module(vmfb=Path(loadable_name(module.vmfb)), caller=_CALLER)
    cases = invocations.for_cases(run, Path())
    for invocation, outputs in cases:
        yield _command(invocation.run_command(module.run_module, outputs))
    for metric, timed in generation.timed(cases[0][0], run.work).items():
        divided = f", once it is divided by {timed.inferences}" * (timed.inferences > 1)
        yield _comment(f"\nMeasure. This gives one sample of the {metric}{divided}.")
        yield _command(timed.benchmark_command(module.benchmark_module))


def _benchmark_steps(benchmark: Benchmark, root: Path) -> Iterator[str]:
    yield from _compile_steps(benchmark.target, benchmark.module)
    if benchmark.skip_reason:
        yield _comment(f"\nThe rest is skipped here. {benchmark.skip_reason}")
    if emulation := benchmark.emulation:
        has_qemu = benchmark.run and isinstance(benchmark.run.place, Emulator)
        how = "under QEMU. Add --profile to see where the time goes" if has_qemu else "with no GPU"
        yield _comment(f"\nCheck and count {how}.")
        vmfb = Path(loadable_name(benchmark.module.vmfb))
        given = [f"--run={emulation.run}", f"--execution_root={root}"]
        given += [] if benchmark.module.is_library else [f"--vmfb={vmfb.name}"]
        yield _command([str(emulation.tool), *given, f"--outcome={vmfb.stem}.outcome.json"])
    elif benchmark.run:
        if isinstance(work := benchmark.run.work, Generation):
            yield from _caller_steps(benchmark.module.compiler, work)
        yield from _hardware_steps(benchmark.run, benchmark.device)


def _explainable(bazel: Bazel, pattern: str) -> list[str]:
    kinds = bazel.kinds(f'"{pattern}" + tests("{pattern}")')
    benchmarks = [label for label, kind in kinds.items() if kind == BENCHMARK_KIND]
    # Only its plan can be built for a skipped benchmark, and only its run knows of the device.
    labels = [*map(plan_label, benchmarks), *map(run_label, benchmarks)]
    labels += [label for label, kind in kinds.items() if kind in MODULE_KINDS]
    if not labels:
        raise UserError(
            f"{pattern} has nothing to explain.", "Name an iree_module, iree_benchmark or suite."
        )
    return labels


def scripts(bazel: Bazel, pattern: str) -> list[str]:
    """A shell script for each module and benchmark that the pattern names."""
    labels = _explainable(bazel, pattern)
    options = ["--output_groups=iree_explain", "--skip_incompatible_explicit_targets"]
    exit_code, built = bazel.build(labels, *options)
    if exit_code:
        raise UserError(f"The inputs of {pattern} can't be built.", "The error is above.")
    root, found = bazel.execution_root(), {}
    # A run's description replaces that of its plan, whose name sorts before it.
    for file in sorted(built.files, key=lambda file: file.name):
        if file.name.endswith(".module.json"):
            module = files.read_json(file, Module, locator(root))
            found[module.target] = _compile_steps(module.target, module)
        elif file.name.endswith((".plan.json", ".run.benchmark.json")):
            benchmark = files.read_json(file, Benchmark, locator(root))
            found[benchmark.target] = _benchmark_steps(benchmark, root)
    return ["\n".join(found[target]) for target in sorted(found)]
