"""What a compile leaves beside its module."""

import msgspec

from iree_bench.results.measurements import Metric


class CompileReport(msgspec.Struct):
    compiler: str = "unknown"
    metrics: dict[str, Metric] = {}
    failure: str | None = None  # Only a known failure gets this far.
