"""Works around faults in how IREE gathers from a slice of a tensor.

For CUDA and RISC-V's vectors, it computes each address as if the slice had no gaps. For other
CPUs it can't compile a gather along an axis with a step. Such a kernel is given the whole tensor.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

DESCRIPTION = (
    "Gave the whole tensor to each kernel that gathers from a slice, since IREE gets that wrong"
)
_CPU_WITHOUT_GATHERS = re.compile(r'target<"llvm-cpu"(?!.*cpu_features = "[^"]*\+(v\b|zve))')
_LOAD = re.compile(
    r'(?P<slice>%\w+) = "(?P<operation>\w+\.dispatch\.tensor\.load)"\((?P<operands>.*?)\)'
    r" (?P<properties>.*?) : \((?P<binding>\S+:(?P<whole>tensor<[\w?]+>)>).*?\) -> (?P<part>\S+)"
)
_DYNAMIC = str(-(1 << 63))


class _Axis(NamedTuple):
    """Each is a number, or the name of a value."""

    whole: str
    offset: str
    size: str
    stride: str


def _extents(tensor_type: str) -> list[str]:
    return re.findall(r"(?<=[<x])(\d+|\?)(?=x)", tensor_type)


def _axes(load: re.Match[str]) -> list[_Axis]:
    _, *values = load["operands"].split(", ")
    static = dict(re.findall(r"static_(\w+) = array<i64:?(.*?)>", load["properties"]))
    lists = [re.findall(r"-?\d+", static[name]) for name in ("offsets", "sizes", "strides")]
    fields = [
        [values.pop(0) if each in ("?", _DYNAMIC) else each for each in numbers]
        for numbers in (_extents(load["whole"]), *lists)
    ]
    return [*map(_Axis, *fields)]


def _has_gaps(axes: Sequence[_Axis]) -> bool:
    inner = [*itertools.dropwhile(lambda axis: axis.size == "1", axes)]
    return any(x.stride != "1" for x in inner) or any(x.size != x.whole for x in inner[1:])


def _has_gaps_in_rows(axes: Sequence[_Axis]) -> bool:
    """Whether neighbors along the last axis that has any lie apart."""
    moving = [number for number, axis in enumerate(axes) if axis.size != "1"]
    return bool(moving) and _has_gaps(axes[moving[-1] :])


def _whole_indices(load: re.Match[str], indices: Sequence[str], stem: str) -> Iterator[str]:
    """The operations that define each index into the whole tensor, as `stem` and its axis."""
    # A slice may drop axes of size 1, and the index into any that it keeps is 0.
    sized = zip(indices, _extents(load["part"]), strict=True)
    moving = (index for index, extent in sized if extent != "1")
    for number, axis in enumerate(_axes(load)):
        name = f"{stem}{number}"
        index = "0" if axis.size == "1" else next(moving)
        terms = {"index": index, "stride": axis.stride, "offset": axis.offset}
        for role, term in terms.items():
            if not term.startswith("%"):
                terms[role] = f"{name}_{role}"
                yield f"{terms[role]} = arith.constant {term} : index"
        yield f"{name}_scaled = arith.muli {terms['index']}, {terms['stride']} : index"
        yield f"{name} = arith.addi {name}_scaled, {terms['offset']} : index"


def _load_of_whole(load: re.Match[str], name: str) -> str:
    sizes = [axis.whole for axis in _axes(load)]
    zeros, ones = (", ".join(digit * len(sizes)) for digit in "01")
    dynamic = ", ".join(size for size in sizes if size.startswith("%"))
    return (
        f"{name} = {load['operation']} {load['operands'].split(',')[0]}, offsets = [{zeros}],"
        f" sizes = [{', '.join(sizes)}], strides = [{ones}] :"
        f" {load['binding']}{dynamic and '{' + dynamic + '}'} -> {load['whole']}"
    )


def _read_whole(source: str, load: re.Match[str]) -> str:
    whole, reads = f"%whole_{load['slice'][1:]}", itertools.count()
    # Without a location of its own, an operation would put its file's path into the module.
    between = " loc(unknown)\n"

    def redirected(read: re.Match[str]) -> str:
        stem = f"{whole}_read{next(reads)}_axis"
        indices = ", ".join(f"{stem}{axis}" for axis in range(len(_extents(load["whole"]))))
        extract = f"{read[1]} = tensor.extract {whole}[{indices}] : {load['whole']}"
        return between.join([*_whole_indices(load, read[2].split(", "), stem), extract])

    reading = rf'(%\w+) = "tensor\.extract"\({load["slice"]}, (.*?)\) : .*? -> \S+'
    edited, count = re.subn(reading, redirected, source)
    if not count:
        return source
    return edited.replace(load[0], _load_of_whole(load, whole) + between + load[0])


def repaired(source: str) -> str:
    is_faulty = _has_gaps_in_rows if _CPU_WITHOUT_GATHERS.search(source) else _has_gaps
    for load in _LOAD.finditer(source):
        if is_faulty(_axes(load)):
            source = _read_whole(source, load)
    return source
