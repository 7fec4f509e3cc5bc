"""The action behind iree_module's `preset`."""

import dataclasses
import os
from pathlib import Path

from absl import app, flags
from iree.compiler import ir
from iree.compiler._mlir_libs import _mlir

from iree_bench.base import errors, files
from iree_bench.contracts.model import Metadata
from iree_bench.presets import rewriting
from iree_bench.presets.kernels import cpus
from iree_bench.results.compile_report import PresetReport
from iree_bench.tables.architectures import features_of_target
from iree_bench.tables.presets import PRESETS

_TARGET = flags.DEFINE_string("target", None, "The label to name in errors.", required=True)
_PRESET = flags.DEFINE_enum("preset", None, [*PRESETS], "Its name.", required=True)
_MLIR = flags.DEFINE_string("mlir", None, "The import.", required=True)
_METADATA = flags.DEFINE_string("metadata", None, "The import's.", required=True)
_ARCHITECTURE = flags.DEFINE_string("architecture", None, "The platform's.", required=True)
_CPU_TARGET = flags.DEFINE_string("cpu_target", None, "Lists the CPU's features.", required=True)
_FLAGS = flags.DEFINE_multi_string("flag", [], "The module's, for iree-compile's input phase.")
_SERIAL = flags.DEFINE_bool("serial", False, "Whether one core runs all of each kernel.")
_OUTPUT = flags.DEFINE_string("output", None, "The bytecode to write.", required=True)
_REPORT = flags.DEFINE_string("report", None, "What was applied.", required=True)


def _apply(mlir: Path, output: Path) -> list[str]:
    features = features_of_target(Path(_CPU_TARGET.value).read_text())
    cpu = dataclasses.replace(cpus.describe(_ARCHITECTURE.value, features), is_serial=_SERIAL.value)
    options = files.read_json(Path(_METADATA.value), Metadata).flags_with(_FLAGS.value)
    is_compact = PRESETS[_PRESET.value].is_compact
    try:
        return rewriting.rewrite(mlir, options, output, cpu, is_compact=is_compact)
    except ir.MLIRError as error:
        raise errors.UserError(
            f"The preset {_PRESET.value} can't rewrite the model: {errors.shorten(error)}",
            "Remove the preset, and report this to rules_iree_bench.",
        ) from error


def main(_argv: list[str]) -> None:
    # Only generic operations are used, and loading each dialect's classes takes a second.
    _mlir.globals.dialect_search_modules = []
    with errors.reported_for(_TARGET.value):
        applied = _apply(Path(_MLIR.value), Path(_OUTPUT.value))
        report = PresetReport(applied, round(sum(os.times()[:4]) * 1e9))
        files.write_json(Path(_REPORT.value), report)


if __name__ == "__main__":
    app.run(main)
