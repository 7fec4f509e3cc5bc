"""Takes one case through the stages that the rules' actions run, or through IREE's tools alone."""

import contextlib
import dataclasses
import platform
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from iree_bench.base import files
from iree_bench.base.errors import UserError
from iree_bench.compile.compiler import compile_module
from iree_bench.contracts.benchmark import Run
from iree_bench.contracts.model import CheckSettings, Declaration
from iree_bench.devices.device import Unlocked
from iree_bench.harness import checking
from iree_bench.importers import iree_wheel, reference, refusals
from iree_bench.importers.model import Model
from iree_bench.sources.source import open_source

_CPU = {"x86_64": "x86-64-v3"}.get(platform.machine(), "generic")
_RUN_TOOLS = "iree-run-module", "iree-benchmark-module"
_FLAGS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    f"--iree-llvmcpu-target-cpu={_CPU}",
]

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
    settings: CheckSettings = dataclasses.field(default_factory=CheckSettings)


def _read(model_class: type[Model], case: Case, folder: Path) -> Model:
    source = open_source(case.src, folder, expected=model_class.format)
    return model_class(source, case.declaration, folder)


def _compiled(mlir: Path, flags: Sequence[str] = ()) -> Path:
    vmfb = mlir.with_suffix(".vmfb")
    compile_module(iree_wheel.compiler_tool("iree-compile"), mlir, [*_FLAGS, *flags], vmfb)
    return vmfb


def _checked(model: Model, case: Case, vmfb: Path) -> Outcome:
    outcome, (inputs, outputs) = _judged(model, case, vmfb), model.bundled_data()
    if outcome.status == "failed" and outputs:
        with contextlib.suppress(UserError):
            if _judged(model, case, vmfb, inputs).status == "verified":
                return msgspec.structs.replace(outcome, status="disputed")
    return outcome


def _judged(model: Model, case: Case, vmfb: Path, input_data: Sequence[Path] = ()) -> Outcome:
    metadata, folder = model.scratch / "metadata.json", model.scratch / "reference"
    files.write_json(metadata, model.metadata())
    reference.write_reference(model, case.settings, folder, input_data=input_data)
    run_module, benchmark_module = map(iree_wheel.runtime_tool, _RUN_TOOLS)
    run = Run(case.name, vmfb, metadata, folder, run_module, benchmark_module, "local-sync")
    check = checking.check(Unlocked(model.scratch), run)
    status: Status = "verified" if check.verdict == "cross-checked" else check.verdict
    return Outcome(status, check.note or "", model.metadata().repairs)


def through_rules(model_class: type[Model], case: Case) -> Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            model = _read(model_class, case, Path(scratch))
            model.write_mlir(mlir := Path(scratch, "imported.mlirbc"), [])
            return _checked(model, case, _compiled(mlir, model.compile_flags()))
        except refusals.Unsupported as error:
            return Outcome("refused", error.cause)
        except UserError as error:
            return Outcome("failed", error.cause)


def through_bare_iree(
    model_class: type[Model], convert: Callable[[Case, Path], None], case: Case
) -> Outcome:
    """`convert` writes the MLIR as IREE's documents say to. The check is the rules' own."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            convert(case, mlir := Path(scratch, "bare.mlir"))
            vmfb = _compiled(mlir)
            return _checked(_read(model_class, case, Path(scratch)), case, vmfb)
        except UserError as error:
            return Outcome("failed", error.cause)
