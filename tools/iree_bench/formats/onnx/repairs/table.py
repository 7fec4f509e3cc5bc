"""Every repair, by its operator."""

from iree_bench.formats.onnx.repairs import (
    arithmetic,
    attention,
    control_flow,
    detection,
    fused,
    indexing,
    overflows,
    quantized,
    recurrent,
    sampling,
    signals,
    windows,
)

_FAMILIES = (
    arithmetic,
    attention,
    control_flow,
    detection,
    fused,
    indexing,
    overflows,
    quantized,
    recurrent,
    sampling,
    signals,
    windows,
)

REPAIRS = {name: repair for family in _FAMILIES for name, repair in family.REPAIRS.items()}
