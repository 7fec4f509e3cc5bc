"""What a module's preset did, for its result and for `bench explain`."""

from iree_bench.base import files
from iree_bench.contracts.benchmark import Module
from iree_bench.results.compile_report import PresetReport

_NOT_A_CPU = "No kernel is rewritten, since the platform isn't a CPU"


def report_of(module: Module) -> PresetReport:
    """The preset's flags are listed too."""
    report = PresetReport([_NOT_A_CPU], 0)
    if module.preset_report:
        report = files.read_json(module.preset_report, PresetReport)
    report.applied += [f"The flag {flag}" for flag in module.preset_flags]
    return report
