"""Writes the text of an MLIR function, and writes no operation twice."""

import collections
import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from iree_bench.presets.kernels.elements import Element


class Register(NamedTuple):
    name: str
    element: Element
    lanes: int = 1  # With one, it is a scalar.

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return type_text(self.element, self.lanes)


def type_text(element: Element, lanes: int) -> str:
    return f"vector<{lanes}x{element}>" if lanes > 1 else str(element)


def _literal(number: Any, element: Element) -> str:
    if element is Element.I1:
        return "true" if number else "false"
    if element.is_float:
        bits = np.array(number, element.dtype).view(f"u{element.size}")
        return f"0x{int(bits):X}"
    return str(int(number))


class Code:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._numbers = itertools.count()
        self._in_scope: collections.ChainMap[str, str] = collections.ChainMap()

    def new_name(self) -> str:
        return f"%{next(self._numbers)}"

    def value(self, text: str, element: Element = Element.INDEX, lanes: int = 1) -> Register:
        if text not in self._in_scope:
            self._in_scope[text] = self.new_name()
            self.lines.append(f"{self._in_scope[text]} = {text}")
        return Register(self._in_scope[text], element, lanes)

    def number(self, number: Any, element: Element = Element.INDEX) -> Register:
        annotation = "" if element is Element.I1 else f" : {element}"
        return self.value(f"arith.constant {_literal(number, element)}{annotation}", element)

    def numbers(self, numbers: Sequence[Any], element: Element) -> Register:
        listed = ", ".join(_literal(each, element) for each in numbers)
        text = f"arith.constant dense<[{listed}]> : {type_text(element, len(numbers))}"
        return self.value(text, element, len(numbers))

    def broadcast(self, value: Register, lanes: int) -> Register:
        if value.lanes == lanes:
            return value
        text = f"vector.broadcast {value} : {value.type} to {type_text(value.element, lanes)}"
        return self.value(text, value.element, lanes)

    def bitcast(self, vector: Register, element: Element) -> Register:
        if vector.element == element:
            return vector
        lanes = vector.lanes * vector.element.size // element.size
        text = f"vector.bitcast {vector} : {vector.type} to vector<{lanes}x{element}>"
        return self.value(text, element, lanes)

    def shuffle(self, vector: Register, lanes: list[int]) -> Register:
        """`vector` is one even if it has one lane."""
        type_ = f"vector<{vector.lanes}x{vector.element}>"
        text = f"vector.shuffle {vector}, {vector} {lanes} : {type_}, {type_}"
        if len(lanes) == 1:
            text = f"vector.extract {vector}{lanes} : {vector.element} from {type_}"
        return self.value(text, vector.element, len(lanes))

    def apply(
        self,
        name: str,
        *given: Register | int,
        to: Element | None = None,
        predicate: int | None = None,
    ) -> Register:
        """An elementwise operation. A plain number takes the first operand's type."""
        assert isinstance(given[0], Register)
        operands = [
            each if isinstance(each, Register) else self.number(each, given[0].element)
            for each in given
        ]
        lanes, element = max(each.lanes for each in operands), to or operands[-1].element
        operands = [self.broadcast(each, lanes) for each in operands]
        names, types = ", ".join(map(str, operands)), ", ".join(each.type for each in operands)
        properties = "" if predicate is None else f" <{{predicate = {predicate}}}>"
        text = f'"{name}"({names}){properties} : ({types}) -> {type_text(element, lanes)}'
        return self.value(text, element, lanes)

    def intrinsic(self, name: str, *operands: Register, lanes: int = 1) -> Register:
        """One of LLVM's that gives 32-bit integers."""
        names, types = ", ".join(map(str, operands)), ", ".join(each.type for each in operands)
        call = f'llvm.call_intrinsic "{name}"({names})'
        return self.value(
            f"{call} : ({types}) -> {type_text(Element.I32, lanes)}", Element.I32, lanes
        )

    @contextlib.contextmanager
    def loop(
        self, start: Register, end: Register, carried: list[Register] | None = None
    ) -> Iterator[Register]:
        """Yields the index. The list `carried` is updated in place, inside the loop and after."""
        carried = [] if carried is None else carried
        head = f"scf.for {(index := self.new_name())} = {start} to {end} step {self.number(1)}"
        inside, after = ([each._replace(name=self.new_name()) for each in carried] for _ in "12")
        types = ", ".join(each.type for each in carried)
        if carried:
            pairs = ", ".join(f"{x} = {y}" for x, y in zip(inside, carried, strict=True))
            head = f"{', '.join(map(str, after))} = {head} iter_args({pairs}) -> ({types})"
        self.lines.append(head + " {")
        self._in_scope, carried[:] = self._in_scope.new_child(), inside
        yield Register(index, Element.INDEX)
        if carried:
            self.lines.append(f"scf.yield {', '.join(map(str, carried))} : {types}")
        self.lines.append("}")
        self._in_scope, carried[:] = self._in_scope.parents, after

    @contextlib.contextmanager
    def repeat(self, count: int, carried: list[Register] | None = None) -> Iterator[Register]:
        if count == 1:
            yield self.number(0)
        else:
            with self.loop(self.number(0), self.number(count), carried) as index:
                yield index
