"""Every repair, by its operator. The first that is needed is applied."""

from iree_bench.importers.tflite_repairs import arithmetic, control_flow, indexing, recurrent

_ROWS = [*arithmetic.REPAIRS, *control_flow.REPAIRS, *indexing.REPAIRS, *recurrent.REPAIRS]

REPAIRS = {name: [repair for each, repair in _ROWS if each == name] for name, _ in _ROWS}
