"""Renders the tables of iree_bench for the reference page and for Starlark."""

from collections.abc import Iterator, Mapping

from iree_bench.bazel import starlark
from iree_bench.tables import formats
from iree_bench.tables.architectures import ARCHITECTURES
from iree_bench.tables.backends import BACKENDS
from iree_bench.tables.formats import FORMATS
from iree_bench.tables.metrics import METRICS
from iree_bench.tables.presets import LIBRARY_FLAGS, NO_PRESET, PRESETS
from reference import markdown

_HEADER = '''"""Generated from tools/iree_bench/tables by `bazelw run //docs:update`. Edit those."""

visibility(["//bench_rules/...", "//compilers", "//tools/..."])'''
_FORMAT_COLUMNS = """has_micro_arena is_light is_run_by_iree locks model names_parameters peer
reads_scripts suffixes"""


def _columns(table: Mapping[str, object], names: str) -> dict[str, dict[str, object]]:
    wanted = sorted(names.split())
    return {key: {name: getattr(table[key], name) for name in wanted} for key in sorted(table)}


def for_starlark() -> Iterator[str]:
    """The blocks of the file, with the columns that the rules need."""
    tables = {
        "ARCHITECTURES": _columns(
            ARCHITECTURES, "baseline_cpu has_bridge is_riscv needs_libcalls repair_flags"
        ),
        "BACKENDS": _columns(BACKENDS, "attributes device drivers flags gpu_software required"),
        "FORMATS": _columns(FORMATS, _FORMAT_COLUMNS),
        "HUB_CONFIG": formats.HUB_CONFIG,
        "IMPORT_FORMAT": formats.IMPORT_FORMAT,
        "LIBRARY_FLAGS": LIBRARY_FLAGS,
        "METRICS": _columns(METRICS, "is_estimate unit"),
        "NO_PRESET": NO_PRESET,
        "PARAMETER_SUFFIXES": formats.PARAMETER_SUFFIXES,
        "PRESETS": _columns(PRESETS, "flags"),
        "PRETRAINED_FORMAT": formats.PRETRAINED_FORMAT,
        "SAVED_MODEL": formats.SAVED_MODEL,
        "SAVED_MODEL_FORMAT": formats.SAVED_MODEL_FORMAT,
        "WEIGHT_TYPES": formats.WEIGHT_TYPES,
    }
    yield _HEADER
    yield from (f"{name} = {starlark.literal(table)}" for name, table in tables.items())


def for_markdown() -> Iterator[str]:
    yield "## Metrics"
    yield (
        "An exact metric has the same value on every run and machine. A change no larger than the"
        " threshold doesn't count in a [comparison](comparing.md). [Results](results.md) has the"
        " methods."
    )
    yield markdown.table(
        ["Metric", "Unit", "Better", "Exact", "Threshold", "Meaning"],
        (
            [
                f"`{row.name}`",
                row.unit,
                "higher" if row.higher_is_better else "lower",
                "yes" if row.is_exact else "no",
                f"{row.threshold_percent}%",
                row.meaning,
            ]
            for row in METRICS.values()
        ),
    )
    yield "## Presets"
    yield "[Make a model faster](tuning.md#use-a-preset) explains them."
    yield markdown.table(
        ["`preset`", "What it gives", "Flags that it adds"],
        (
            [f"`{row.name}`", row.meaning, ", ".join(f"`{flag}`" for flag in row.flags) or "None"]
            for row in PRESETS.values()
        ),
    )
    yield "## Formats"
    yield (
        "If a file's name doesn't tell its format, the file's contents decide among the formats"
        " that are detected. [Sources](sources.md#formats) has the details."
    )
    yield markdown.table(
        ["`format`", "Suffixes", "Detected", "Converter", "Reference"],
        (
            [
                f"`{name}`",
                ", ".join(f"`{each}`" for each in row.suffixes + [".py"] * row.reads_scripts),
                "yes" if row.is_light else "no",
                row.converter,
                row.reference,
            ]
            for name, row in sorted(FORMATS.items())
        ),
    )
