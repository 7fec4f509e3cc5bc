"""Applies iree_module's `preset`."""

import dataclasses
import os

from iree.compiler import ir

from iree_bench.base import errors, files
from iree_bench.contracts.building import Preset
from iree_bench.mlir import iree_wheel
from iree_bench.presets import rewriting
from iree_bench.presets.kernels import cpus
from iree_bench.results.compile_report import PresetReport
from iree_bench.stages import program
from iree_bench.tables.architectures import features_of_target
from iree_bench.tables.presets import PRESETS


def answer(request: Preset) -> None:
    cpu = cpus.describe(request.architecture, features_of_target(request.cpu_target.read_text()))
    cpu = dataclasses.replace(cpu, is_serial=request.is_serial)
    flags, is_compact = request.all_flags(), PRESETS[request.name].is_compact
    try:
        applied = rewriting.rewrite(request.mlir, flags, request.output, cpu, is_compact=is_compact)
    except ir.MLIRError as error:
        raise errors.UserError(
            f"The preset {request.name} can't rewrite the model: {errors.shorten(error)}",
            "Remove the preset, and report this to rules_iree_bench.",
        ) from error
    files.write_json(request.report, PresetReport(applied, round(sum(os.times()[:4]) * 1e9)))


if __name__ == "__main__":
    iree_wheel.load_no_dialect_classes()
    program.serve(Preset, answer)
