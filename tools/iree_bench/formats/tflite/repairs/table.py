"""Every repair, by its operator. The first that is needed is applied."""

from iree_bench.formats.tflite.repairs import (
    arithmetic,
    control_flow,
    indexing,
    overflows,
    recurrent,
)

_FAMILIES = arithmetic, control_flow, indexing, overflows, recurrent
_ROWS = [row for family in _FAMILIES for row in family.REPAIRS]

REPAIRS = {name: [repair for each, repair in _ROWS if each == name] for name, _ in _ROWS}
