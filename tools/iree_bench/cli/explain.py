"""bench explain"""

import argparse
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from iree_bench.cli.bazel import BENCHMARK_KIND, MODULE_KINDS, Bazel, plan_label, run_label
from iree_bench.errors import UserError, shorten
from iree_bench.importers.metadata import Metadata
from iree_bench.run import cases
from iree_bench.run.plan import Plan

HELP = "Print the bare commands that reproduce a module or a benchmark."


class _Compile(msgspec.Struct):
    compiler: str
    flags: list[str]
    metadata: str
    linker: str | None
    mlir: str
    vmfb: str


class _Run(msgspec.Struct):
    benchmark_module: str
    plan: str
    reference: str
    run_module: str


class _Emulate(msgspec.Struct):
    tool: str
    files: list[tuple[str, str]]
    settings: list[tuple[str, str]]


class _Steps(msgspec.Struct):
    """The rules' iree_explain output group. Paths are from the execution root."""

    target: str
    compile: _Compile
    run: _Run | None = None
    emulate: _Emulate | None = None


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", help="An iree_module, an iree_benchmark or a suite.")


def _comment(text: str) -> str:
    return "\n".join(f"# {line}" if line else "" for line in text.splitlines())


def _command(words: Sequence[str]) -> str:
    return " \\\n  ".join(shlex.quote(word) for word in words)


def _script(steps: _Steps, locate: Callable[[str], Path]) -> Iterator[str]:
    metadata = Metadata.read(locate(steps.compile.metadata))
    vmfb = Path(steps.compile.vmfb)
    yield _comment(f"{steps.target}\nCompile. {metadata.importer} made the input from the source.")
    compiler, mlir = locate(steps.compile.compiler), locate(steps.compile.mlir)
    flags = steps.compile.flags
    if steps.compile.linker:
        flags = [f"--iree-llvmcpu-embedded-linker-path={locate(steps.compile.linker)}", *flags]
    yield _command([str(compiler), str(mlir), *flags, f"-o={vmfb}"])
    if steps.run is None:
        return

    plan, reference = Plan.read(locate(steps.run.plan)), locate(steps.run.reference)
    if plan.skip_reason:
        yield _comment(f"\nThe rest is skipped here. {plan.skip_reason}")
    if steps.emulate:
        yield _comment("\nCheck and count under QEMU. Add --profile to see where the time goes.")
        arguments = (f"--{name}={value}" for name, value in steps.emulate.settings)
        files = (f"--{name}={locate(path)}" for name, path in steps.emulate.files)
        own = [f"--vmfb={vmfb}", f"--outcome={vmfb.stem}.outcome.json"]
        yield _command([str(locate(steps.emulate.tool)), *arguments, *files, *own])
        return

    if plan.hardware.kind != "host":
        yield _comment(f"\nThe rest runs on {plan.device}, over {plan.hardware.kind}.")
    if plan.hardware.cores:
        yield _comment(f"\nThe benchmark pins what follows to its cores: {plan.hardware.cores}")
    base = plan.invocation(vmfb, metadata.signature.function)
    runs = cases.runs(base, reference, Path(), plan.input_count)
    yield _comment(f"\nCheck. The expected outputs have the same names in {reference}")
    for index, tensor in enumerate(metadata.signature.outputs):
        yield _comment(f"  output{index} is {shorten(tensor)}")
    for invocation, outputs in runs:
        yield _command(invocation.run_command(locate(steps.run.run_module), outputs))
    yield _comment("\nMeasure. This gives one sample of the latency.")
    yield _command(runs[0][0].benchmark_command(locate(steps.run.benchmark_module)))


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


def main(arguments: argparse.Namespace, bazel: Bazel) -> int:
    labels = _explainable(bazel, arguments.target)
    options = ["--output_groups=iree_explain", "--skip_incompatible_explicit_targets"]
    exit_code, built = bazel.build(labels, *options)
    if exit_code:
        raise UserError(f"The inputs of {arguments.target} can't be built.", "The error is above.")
    locate = bazel.locator()
    files = [path for path in built.files if path.name.endswith(".explain.json")]
    files.sort(key=lambda path: path.name.endswith(".run.explain.json"))
    found = [msgspec.json.decode(file.read_bytes(), type=_Steps) for file in files]
    found.sort(key=lambda steps: steps.target)
    for steps in {steps.target: steps for steps in found}.values():
        print(*_script(steps, locate), "", sep="\n")
    return 0
