"""Random scalar arithmetic for the body of a linalg.generic. None of it is undefined."""

import random
from typing import NamedTuple

_INTEGERS = ["i1", "i8", "i16", "i32", "i64"]
_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
_WRAPPING = ["addi", "addi", "subi", "muli", "xori"]
_BOUNDED = ["andi", "ori", "maxsi", "minsi", "maxui", "minui"]


class Scalar(NamedTuple):
    name: str
    type: str
    is_exact: bool = True


def is_float(type_: str) -> bool:
    return "f" in type_


def bits(type_: str) -> int:
    return int(type_.lstrip("bfi"))


class Body:
    """Its names start with $y, which stands for the name of the node's output."""

    def __init__(self, source: random.Random, arguments: list[Scalar], rank: int) -> None:
        self._random, self._rank = source, rank
        self._scalars = [*arguments]
        self.lines: list[str] = []

    def _add(self, text: str, type_: str, is_exact: bool = True) -> Scalar:
        made = Scalar(f"${{y}}_s{len(self.lines)}", type_, is_exact)
        self.lines.append(f"{made.name} = {text}")
        return made

    def _apply(self, name: str, *operands: Scalar, rounds: bool = False) -> Scalar:
        type_, names = operands[-1].type, ", ".join(each.name for each in operands)
        is_exact = not rounds and all(each.is_exact for each in operands)
        return self._add(f"{name} {names} : {type_}", type_, is_exact)

    def _number(self, number: float, type_: str) -> Scalar:
        text = f"{number:.6e}" if is_float(type_) else str(number)
        return self._add(f"arith.constant {text} : {type_}", type_)

    def _convert(self, name: str, x: Scalar, type_: str) -> Scalar:
        # IREE, which is also the reference, may skip the rounding if the float is widened again.
        is_exact = x.is_exact and name != "truncf"
        return self._add(f"arith.{name} {x.name} : {x.type} to {type_}", type_, is_exact)

    def _other(self, x: Scalar) -> Scalar:
        """Another scalar of its type."""
        earlier = [each for each in self._scalars if each.type == x.type and each != x]
        if earlier and self._random.random() < 0.6:
            return self._random.choice(earlier)
        if is_float(x.type):
            return self._number(self._random.choice([1, self._random.uniform(-2, 2)]), x.type)
        half = 1 << bits(x.type) - 1
        numbers = [-1, 0, -half, half - 1, self._random.randrange(-half, half)]
        return self._number(self._random.choice([*numbers, min(3, half - 1)]), x.type)

    def cast(self, x: Scalar, type_: str) -> Scalar:
        if x.type == type_:
            return x
        sign = self._random.choice("ssu")
        if is_float(x.type) and is_float(type_):
            if "f32" not in (x.type, type_):
                return self.cast(self.cast(x, "f32"), type_)
            return self._convert("extf" if bits(type_) > bits(x.type) else "truncf", x, type_)
        if is_float(x.type):
            scaled = self._apply("arith.mulf", x, self._number(16, x.type))
            scaled = self._apply("arith.minimumf", scaled, self._number(100, x.type))
            scaled = self._apply("arith.maximumf", scaled, self._number(-100, x.type))
            return self.cast(self._convert("fptosi", scaled, "i32"), type_)
        if is_float(type_):
            small = self.cast(x, "i8") if bits(x.type) > 8 else x  # Its products stay finite.
            wide = self._convert(f"{sign}itofp", small, "f32")
            return self.cast(self._apply("arith.mulf", wide, self._number(1 / 64, "f32")), type_)
        return self._convert(f"ext{sign}i" if bits(type_) > bits(x.type) else "trunci", x, type_)

    def _select(self, x: Scalar) -> Scalar:
        other = self._other(x)
        if not (x.is_exact and other.is_exact):
            return x
        predicate = self._random.choice(["olt", "oge", "une"] if is_float(x.type) else _PREDICATES)
        test = f"arith.cmp{'f' if is_float(x.type) else 'i'} {predicate}, {x.name}, {other.name}"
        return self._apply("arith.select", self._add(f"{test} : {x.type}", "i1"), x, self._other(x))

    def _by_constant(self, x: Scalar) -> Scalar:
        name = self._random.choice(["shli", "shrsi", "shrui", "divsi", "divui", "remsi", "remui"])
        return self._apply(f"arith.{name}", x, self._number(self._random.randint(1, 7), x.type))

    def _through_index(self, x: Scalar, *, is_wide: bool) -> Scalar:
        """Unless `is_wide`, it stays within the 32 bits that some platforms give an index."""
        narrow = x if is_wide or bits(x.type) <= 16 else self.cast(x, "i16")
        at = self._add(f"linalg.index {self._random.randrange(self._rank)} : index", "index")
        index = self._convert("index_cast", narrow, "index")
        name = self._random.choice(["addi", "subi", "muli", "maxsi"])
        index = self._apply(f"arith.{name}", index, at)
        if self._random.random() < 0.5:
            name = self._random.choice(["divsi", "remsi", "minsi"])
            index = self._apply(f"arith.{name}", index, self._number(5, "index"))
        return self._convert("index_cast", index, x.type)

    def _integer_step(self, x: Scalar, *, has_wide_index: bool) -> Scalar:
        kind = self._random.random()
        if kind < 0.2 and x.type != "i1":
            return self._by_constant(x)
        if kind < 0.35 and x.type != "i1":
            return self._through_index(x, is_wide=has_wide_index)
        if kind < 0.5:
            return self.cast(x, self._random.choice(_INTEGERS[1:]))
        name = self._random.choice(_WRAPPING * 2 + _BOUNDED)
        return self._apply(f"arith.{name}", *self._random.sample([x, self._other(x)], 2))

    def _float_step(self, x: Scalar) -> Scalar:
        kind = self._random.random()
        if kind < 0.15 and x.type == "f32":
            name = self._random.choice(["tanh", "erf"])
            return self._apply(f"math.{name}", x, rounds=True)
        if kind < 0.35:
            steps = ["math.floor", "math.ceil", "math.roundeven"] * x.is_exact
            return self._apply(self._random.choice(["arith.negf", "math.absf", *steps]), x)
        name = self._random.choice(["addf", "addf", "mulf", "maximumf", "minimumf"])
        return self._apply(f"arith.{name}", x, self._other(x), rounds="imum" not in name)

    def wander(self, x: Scalar, steps: int, *, has_wide_index: bool) -> Scalar:
        for _ in range(steps):
            if self._random.random() < 0.15:
                x = self._select(x)
            elif is_float(x.type):
                x = self._float_step(x)
            else:
                x = self._integer_step(x, has_wide_index=has_wide_index)
            self._scalars.append(x)
        return x

    def chain(self, x: Scalar, steps: int) -> Scalar:
        """A long one of integers, in which no step forgets what came before."""
        first = x
        for step in range(steps):
            x = self._apply("arith.xori" if step % 2 else "arith.addi", x, first)
        return x
