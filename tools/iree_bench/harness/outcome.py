"""What running a module on a device gives. Most fields become the result's of the same name."""

import msgspec

from iree_bench.contracts.faults import Fault
from iree_bench.results.checks import Check
from iree_bench.results.estimates import Estimate, Layer
from iree_bench.results.measurements import Metric


class Outcome(msgspec.Struct):
    fault: Fault | None = None  # Why it couldn't be run.
    check: Check | None = None
    metrics: dict[str, Metric] = {}
    dispatch_instructions: dict[str, int] = {}
    kernel_metrics: dict[str, dict[str, int]] = {}
    approximate_instructions: list[str] = []
    dispatch_times: dict[str, int] = {}  # In ns, if a profile is wanted.
    layers: list[Layer] = []
    estimate: Estimate | None = None
    versions: dict[str, str] = {}
    emulated_cpu: str | None = None
    note: str | None = None
    warnings: list[str] = []

    @property
    def failure(self) -> str | None:
        failed_check = self.check and self.check.verdict == "failed" and self.check.note
        return str(self.fault) if self.fault else failed_check or None
