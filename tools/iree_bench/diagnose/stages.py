"""Takes a model, or a part of one, through the stages that its target's actions run."""

import contextlib
import dataclasses
import enum
import os
import platform
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from iree_bench.base import files, process
from iree_bench.base.errors import UserError
from iree_bench.compile.compiler import FlagError, compile_module
from iree_bench.contracts.benchmark import Run
from iree_bench.contracts.diagnosis import Source, Subject
from iree_bench.contracts.model import Metadata
from iree_bench.devices import features, kinds
from iree_bench.devices.device import Unlocked
from iree_bench.devices.facts import Facts
from iree_bench.emulator import emulation
from iree_bench.harness import checking, generation, setup
from iree_bench.results.checks import Check
from iree_bench.tables.architectures import features_of_target

HOST_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]


class Stage(enum.Enum):
    """Each value completes "The model ..."."""

    IMPORT = "doesn't import"
    COMPILE = "doesn't compile"
    RUN = "fails as it runs"
    CHECK = "gives wrong numbers"


class Imported(NamedTuple):
    mlir: Path
    metadata: Path
    reference: Path


@dataclasses.dataclass(frozen=True)
class Fault:
    stage: Stage
    message: str
    check: Check | None = None
    is_of_flags: bool = False  # Whether any model would have it.

    @property
    def case(self) -> int:
        """The first of the inputs that shows it."""
        found = re.search(r" on input (\d+):", self.message)
        return int(found[1]) if found else 0


@dataclasses.dataclass(frozen=True)
class Setup:
    """How to compile and run."""

    flags: Sequence[str]
    run: Run | None  # None only compiles.


def is_for_host(subject: Subject) -> bool:
    return subject.module.architecture == platform.machine() and "android" not in subject.platform


def describe_cpu(subject: Subject, scratch: Path) -> Path:
    """Like a platform's `cpu_target`, but a module's own flags may choose another CPU."""
    used = set()
    # The search tries it with and without those flags.
    for flags in subject.platform_flags, subject.module.flags:
        command: process.Command = [subject.module.compiler, os.devnull, *flags]
        with contextlib.suppress(process.ToolError):  # The search finds a wrong flag by itself.
            listed = process.run([*command, "--compile-to=preprocessing"], remedy="").stdout
            used |= features_of_target(listed)
    path = scratch / "cpu_target"
    path.write_text('cpu_features = "{}"'.format(",".join(f"+{each}" for each in used)))
    return path


def host_lacks(cpu_target: Path) -> list[str]:
    """The CPU features without which this machine can't run such code."""
    host = Facts.parse(Path("/proc/cpuinfo").read_text())
    return features.missing(features_of_target(cpu_target.read_text()), host)


def on_host(subject: Subject, like: Run | None = None) -> Run:
    """With the same inputs as `like`."""
    module = subject.module
    paths = module.vmfb, module.metadata, subject.reference
    run = Run(module.target, *paths, subject.run_module, subject.benchmark_module, "local-sync")
    run = replace(run, parameters=subject.parameters)
    return replace(run, shape=like.shape, generate=like.generate) if like else run


def run_importer(source: Source, *arguments: str) -> None:
    """Raises a UserError with the importer's own message."""
    command = [
        source.importer,
        "--target=",
        f"--src={source.src}",
        f"--declaration={source.declaration}",
        f"--check={source.check}",
        *(f"--data={path}" for path in source.data),
        *(f"--input_data={path}" for path in source.input_data),
        *([f"--packages={source.packages}"] if source.packages else []),
    ]
    try:
        process.run([*command, *arguments], remedy="")  # type: ignore[list-item]
    except process.ToolError as error:
        if error.status != 1:
            raise
        cause, _, remedy = error.stderr.strip().removeprefix(": ").rpartition("\n")
        raise UserError(cause or remedy, cause and remedy) from error


def _check(run: Run, scratch: Path) -> Check:
    if run.emulator:
        return checking.check(emulation.make_runner(run, scratch), run)
    if not run.cpu_target and run.hardware.kind == "host" and run.driver == "local-sync":
        return checking.check(Unlocked(scratch), run)
    cpu_features = features_of_target(run.cpu_target.read_text()) if run.cpu_target else set()
    with kinds.holding(run.hardware, cpu_features) as device:
        return checking.check(device, run, lambda *given: setup.set_up(device, *given)[0])


def _fault(stage: Stage, error: UserError) -> Fault:
    if not error.repeatable:
        raise error
    return Fault(stage, error.cause, is_of_flags=isinstance(error, FlagError))


def compile_flags(imported: Imported, setup_: Setup) -> list[str]:
    return files.read_json(imported.metadata, Metadata).flags_with(setup_.flags)


def attempt(subject: Subject, imported: Imported, setup_: Setup) -> Fault | None:
    """Compiles and checks."""
    linker = subject.module.linker if setup_.flags != HOST_FLAGS else None
    flags = compile_flags(imported, setup_)
    flags += [f"--iree-llvmcpu-embedded-linker-path={linker}"] if linker else []
    with tempfile.TemporaryDirectory() as scratch:
        vmfb = Path(scratch, "module.vmfb")
        try:
            compile_module(subject.module.compiler, imported.mlir, flags, vmfb)
        except UserError as error:
            return _fault(Stage.COMPILE, error)
        if not setup_.run:
            return None
        run = replace(
            setup_.run, vmfb=vmfb, metadata=imported.metadata, reference=imported.reference
        )
        if generate := run.generate:
            run = replace(run, caller=(caller := Path(scratch, "caller.vmfb")))
            generation.compile_caller(subject.module.compiler, vmfb, generate, caller)
        try:
            check = _check(run, Path(scratch))
        except UserError as error:
            return _fault(Stage.RUN, error)
    if check.verdict != "failed":
        return None
    return Fault(Stage.CHECK, str(check.note).rpartition("\n")[0], check)
