"""Takes one case through the stages that the rules' actions run, or through IREE's tools alone."""

import contextlib
import dataclasses
import platform
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgspec

from iree_bench.base.errors import UserError
from iree_bench.contracts.building import Compile
from iree_bench.contracts.faults import FaultError
from iree_bench.contracts.importing import Import, Inputs, Reference, Source
from iree_bench.contracts.model import Declaration
from iree_bench.contracts.running import BuiltModule, GpuEmulator, OnHardware, Run
from iree_bench.formats.abilities import BringsData
from iree_bench.formats.model import Model
from iree_bench.mlir import iree_wheel
from iree_bench.stages import framework, pipeline
from iree_bench.stages.pipeline import Recipe
from iree_bench.tables.backends import BACKENDS

_CPU = {"x86_64": "x86-64-v3"}.get(platform.machine(), "generic")
_COMPILER = iree_wheel.compiler_tool("iree-compile")
_RUN_TOOLS = "iree-run-module", "iree-benchmark-module"


class Platform(NamedTuple):
    flags: list[str]
    place: GpuEmulator | OnHardware


HOST = Platform([*BACKENDS["llvm-cpu"].flags, f"--iree-llvmcpu-target-cpu={_CPU}"], OnHardware())


def emulated_cuda(driver: Path, translator: Path) -> Platform:
    flags = [*BACKENDS["cuda"].flags, "--iree-cuda-target=sm_80"]
    return Platform(flags, GpuEmulator(driver, translator))


# A weak case matches, but so would a module that ignored its inputs. A disputed one doesn't match
# the test's own outputs, but does match those that the framework computes from the test's inputs.
Status = Literal["verified", "weak", "disputed", "refused", "failed"]


class Outcome(msgspec.Struct, frozen=True):
    status: Status
    detail: str = ""
    repairs: list[str] = []


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    operator: str
    src: Path
    declaration: Declaration = dataclasses.field(default_factory=Declaration)
    check: dict[str, Any] = dataclasses.field(default_factory=dict)


def _checked(source: Source, model: Model, case: Case, compiled: Compile, on: Platform) -> Outcome:
    def judged(input_data: Sequence[Path] = ()) -> Outcome:
        folder, inputs = model.scratch / "reference", Inputs(case.check, [*input_data])
        framework.answer_with(Reference(source=source, output=folder, inputs=inputs), model)
        run_module, benchmark_module = map(iree_wheel.runtime_tool, _RUN_TOOLS)
        driver = "cuda" if isinstance(on.place, GpuEmulator) else "local-sync"
        built = BuiltModule(
            compiled.output, compiled.metadata, run_module, benchmark_module, driver
        )
        check = pipeline.check(Run(built, folder, place=on.place), model.scratch)
        status: Status = "verified" if check.verdict == "cross-checked" else check.verdict
        return Outcome(status, check.note or "", model.metadata().repairs)

    outcome = judged()
    if outcome.status == "failed" and isinstance(model, BringsData):
        inputs, outputs = model.bundled_data()
        with contextlib.suppress(UserError):
            if outputs and judged(inputs).status == "verified":
                return msgspec.structs.replace(outcome, status="disputed")
    return outcome


def through(
    format_: str, case: Case, on: Platform, convert: Callable[[Case, Path], None] | None = None
) -> Outcome:
    """In place of the import, `convert` may write the MLIR as IREE's documents say to."""
    source = Source(case.src, format_, case.declaration)
    recipe = Recipe(_COMPILER, on.flags, repairs=not convert)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        mlir, metadata = folder / "imported.mlir", folder / "metadata.json"
        try:
            if convert:
                convert(case, mlir)
            model = framework.read(source, folder, repairs=not convert)
            imported = Import(source=source, mlir=None if convert else mlir, metadata=metadata)
            framework.answer_with(imported, model)
            return _checked(source, model, case, recipe.build(mlir, metadata, folder), on)
        except UserError as error:
            is_refused = isinstance(error, FaultError) and error.fault.is_unsupported
            return Outcome("refused" if is_refused and not convert else "failed", error.cause)
