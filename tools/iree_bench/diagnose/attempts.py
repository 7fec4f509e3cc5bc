"""Takes a model, or a part of one, through the stages that its target's actions run."""

import contextlib
import dataclasses
import enum
import os
import platform
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from iree_bench.base import process
from iree_bench.base.errors import UserError
from iree_bench.contracts.building import Compile
from iree_bench.contracts.diagnosis import Subject
from iree_bench.contracts.faults import Fault
from iree_bench.contracts.running import BuiltModule, Run
from iree_bench.contracts.workload import Workload
from iree_bench.devices import features
from iree_bench.devices.facts import Facts
from iree_bench.results.checks import Check
from iree_bench.runtime.stage_programs import as_program
from iree_bench.stages import pipeline
from iree_bench.stages.pipeline import Recipe
from iree_bench.tables.architectures import features_of_target

HOST_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
]


class Stage(enum.Enum):
    """Each value completes "The model ..."."""

    COMPILE = "doesn't compile"
    RUN = "fails as it runs"
    CHECK = "gives wrong numbers"


class Imported(NamedTuple):
    mlir: Path
    metadata: Path
    reference: Path
    work: Workload


@dataclasses.dataclass(frozen=True)
class Failure:
    stage: Stage
    fault: Fault
    compiled: Compile | None = None  # None if the preset failed.
    check: Check | None = None

    @property
    def case(self) -> int:
        """The first of the inputs that shows it."""
        return self.check.mismatches[0].input if self.check else 0


class Setup(NamedTuple):
    recipe: Recipe
    run: Run | None  # None only compiles.


def recipe_of(subject: Subject) -> Recipe:
    module, tools, preset, library = subject.module, subject.tools, None, None
    if module.preset and tools.preset:
        stage = as_program(tools.preset)
        preset = pipeline.PresetStep(stage, module.preset, module.architecture, subject.cpu_target)
    if tools.library and subject.builtins:
        library = pipeline.LibraryStep(as_program(tools.library), subject.builtins)
    flags = subject.platform_flags, subject.own_flags
    return Recipe(module.compiler, *flags, module.linker, preset, library, module.repairs)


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


def on_host(subject: Subject) -> Run:
    tools = subject.run_module, subject.benchmark_module
    built = BuiltModule(Path(), subject.module.metadata, *tools, parameters=subject.parameters)
    return Run(built, subject.reference, target=subject.module.target)


def attempt(imported: Imported, setup: Setup, scratch: Path) -> Failure | None:
    """Builds and checks. The files of a failure stay in `scratch`."""
    folder, stage, compiled = Path(tempfile.mkdtemp(dir=scratch)), Stage.COMPILE, None
    try:
        compiled = setup.recipe.request(imported.mlir, imported.metadata, folder)
        setup.recipe.compile(compiled)
        if setup.run:
            stage, run = (
                Stage.RUN,
                replace(setup.run, reference=imported.reference, work=imported.work),
            )
            if (check := pipeline.check(pipeline.running(compiled, run), folder)).mismatches:
                cause = "\n".join(each.cause for each in check.mismatches)
                return Failure(Stage.CHECK, Fault(cause), compiled, check)
    except UserError as error:
        return Failure(stage, Fault.of(error), compiled)
    shutil.rmtree(folder)
    return None
