"""Random MLIR graphs in linalg, tensor and TOSA, which reach forms that no importer writes.

A node's `text` is a template, in which $y is its output, and $x0, $x1 and so on are its inputs.
"""

import math
import string
from collections.abc import Iterable, Sequence

import numpy as np

from fuzz.drawing import Drawer, Operator, resized
from fuzz.graphs import Graph, Value
from fuzz.mlir_bodies import Body, Scalar, is_float
from iree_bench.base.signature import ELEMENTS

_ELEMENTS = {dtype: element for element, dtype in ELEMENTS.items()}
_SIGNLESS = "bool int8 int16 int32 int64"
_LONG_BODY = 1100  # Deeper than Python's stack.


def _element(x: Value) -> str:
    return _ELEMENTS[x.dtype]


def _type(x: Value) -> str:
    return f"tensor<{'x'.join([*map(str, x.shape), _element(x)])}>"


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def _operands(inputs: Sequence[Value]) -> tuple[str, str]:
    """Their names, and their types."""
    return _listed(f"$x{at}" for at in range(len(inputs))), _listed(map(_type, inputs))


def _literal(x: Value) -> str:
    assert x.data is not None
    text = str(x.data.tolist()).lower() if x.dtype == "bool" else f'"0x{x.data.tobytes().hex()}"'
    return f"dense<{text}> : {_type(x)}"


def _empty(name: str, like: Value) -> str:
    return f"{name} = tensor.empty() : {_type(like)}\n"


def _filled(name: str, like: Value, number: int) -> str:
    element, type_ = _element(like), _type(like)
    return (
        f"{name}_n = arith.constant {float(number) if like.is_float else number} : {element}\n"
        f"{_empty(f'{name}_e', like)}"
        f"{name} = linalg.fill ins({name}_n : {element}) outs({name}_e : {type_}) -> {type_}\n"
    )


def _generic(
    inputs: Sequence[Value], like: Value, maps: Sequence[Iterable[int]], rank: int, body: str
) -> str:
    """It starts from ${y}_start. The body's arguments are ${y}_a0 and so on."""
    axes = [[f"d{axis}" for axis in each] for each in maps]
    loops = [f"d{axis}" for axis in range(rank)]
    written = _listed(f"affine_map<({_listed(loops)}) -> ({_listed(each)})>" for each in axes)
    kinds = _listed('"parallel"' if loop in axes[-1] else '"reduction"' for loop in loops)
    arguments = _listed(f"${{y}}_a{at}: {_element(x)}" for at, x in enumerate([*inputs, like]))
    names, types = _operands(inputs)
    return (
        f"$y = linalg.generic {{indexing_maps = [{written}], iterator_types = [{kinds}]}}"
        f" ins({names} : {types}) outs(${{y}}_start : {_type(like)}) {{\n"
        f"^bb0({arguments}):\n{body}\n}} -> {_type(like)}"
    )


class MlirDrawer(Drawer):
    def first_input(self) -> Value:
        others = self.pick(f"{_SIGNLESS} int32 int64 bfloat16 float16 float64")
        dtype = self.random.choice(["float32", "float32", "int8", others, others])
        is_image = dtype == "int8" and self.chance(0.7)
        return self.value([*map(self.size, [1, 8, 8, 17])] if is_image else self.shape(), dtype)

    def operators(self) -> list[Operator]:
        return [
            *[self.elementwise, self.convolution] * 4,
            *[self.reduction, self.matmul, self.scan] * 2,
            *(self.narrow_weight, self.gather, self.sort, self.loop),
            *(self.transpose, self.reshape, self.concatenation, self.slice, self.pad),
        ]

    @staticmethod
    def serialize(graph: Graph) -> bytes:
        arguments = _listed(f"%{x.name}: {_type(x)}" for x in graph.inputs)
        types = _listed(map(_type, graph.outputs))
        lines = [f"func.func @main({arguments}) -> ({types}) {{"]
        for x in graph.constants:
            lines.append(f"%{x.name} = arith.constant {_literal(x)}")
        for node in graph.nodes:
            names = {f"x{at}": f"%{x.name}" for at, x in enumerate(node.inputs)}
            template = string.Template(node.attributes["text"])
            lines.append(template.substitute(names, y=f"%{node.output.name}"))
        lines += [f"return {_listed(f'%{x.name}' for x in graph.outputs)} : {types}", "}\n"]
        return "\n".join(lines).encode()

    def _body(self, x: Value) -> tuple[list[Value], list[list[int]], Body, list[Scalar]]:
        """Reads `x`, and up to two operands that have some of its axes in any order."""
        inputs, maps = [x], [[*range(x.rank)]]
        for _ in range(self.random.randint(0, 2)):
            maps.append(self.order(x)[: self.random.randint(0, x.rank)])
            inputs.append(self.operand(x, [x.shape[axis] for axis in maps[-1]]))
        scalars = [Scalar(f"${{y}}_a{at}", _element(y), y.is_exact) for at, y in enumerate(inputs)]
        return inputs, maps, Body(self.random, scalars, x.rank), scalars

    def elementwise(self, x: Value) -> Value:
        inputs, maps, body, scalars = self._body(x)
        result = scalars[0]
        if x.dtype == "int32" and self.chance(0.05):
            result = body.chain(result, _LONG_BODY)
        result = body.wander(result, self.random.randint(1, 7), has_wide_index=self.has_wide_index)
        if result.is_exact and self.chance(0.35):
            dtype = self.pick(f"{_SIGNLESS} float32 float32 float32 bfloat16 float16 float64")
            result = body.cast(result, _ELEMENTS[dtype])
        order = self.order(x) if self.chance(0.2) else maps[0]
        like = self.value([x.shape[axis] for axis in order], ELEMENTS[result.type])
        lines = "\n".join([*body.lines, f"linalg.yield {result.name} : {result.type}"])
        text = _empty("${y}_start", like) + _generic(inputs, like, [*maps, order], x.rank, lines)
        return self.add("elementwise", inputs, like, rounds=not result.is_exact, text=text)

    def reduction(self, x: Value) -> Value:
        inputs, maps, body, scalars = self._body(x)
        term = body.wander(scalars[0], self.random.randint(0, 2), has_wide_index=False)
        if is_float(term.type):
            combiner = self.pick("maximumf minimumf" + " addf addf" * (term.type in ("f32", "f64")))
        else:
            combiner = self.pick("addi addi addi maxsi minsi maxui minui muli ori xori")
        summed = self.axes(x)
        kept = [axis for axis in range(x.rank) if axis not in summed]
        like = self.value([x.shape[axis] for axis in kept], ELEMENTS[term.type])
        step = f"${{y}}_step = arith.{combiner} {term.name}, ${{y}}_a{len(inputs)} : {term.type}"
        lines = "\n".join([*body.lines, step, f"linalg.yield ${{y}}_step : {term.type}"])
        text = _filled("${y}_start", like, self.random.choice([0, 0, -1]))
        text += _generic(inputs, like, [*maps, kept], x.rank, lines)
        rounds = combiner == "addf" or not term.is_exact
        return self.add(f"reduction by {combiner}", inputs, like, rounds=rounds, text=text)

    def matmul(self, x: Value) -> Value | None:
        if x.rank not in (2, 3) or x.dtype == "bool":
            return None
        right = self.operand(x, [*x.shape[:-2], x.shape[-1], self.size()], x.shape[-1])
        if x.dtype in ("bfloat16", "float16") and not (x.is_exact and right.is_exact):
            return None
        wider = {"int8": "int32", "int16": "int64", "bfloat16": "float32", "float16": "float32"}
        like = self.value([*x.shape[:-1], right.shape[-1]], wider.get(x.dtype, x.dtype))
        name = "linalg.matmul" if x.rank == 2 else "linalg.batch_matmul"
        text = _filled("${y}_start", like, 0) + (
            f"$y = {name} ins({' : '.join(_operands([x, right]))})"
            f" outs(${{y}}_start : {_type(like)}) -> {_type(like)}"
        )
        return self.add(name, [x, right], like, rounds=x.is_float, text=text)

    def _plain(
        self, name: str, inputs: Sequence[Value], like: Value, properties: str = ""
    ) -> Value:
        """An operation that has no region."""
        names, types = _operands(inputs)
        text = f'$y = "{name}"({names}) <{{{properties}}}> : ({types}) -> {_type(like)}'
        return self.add(name, inputs, like, rounds=name == "arith.mulf", text=text)

    def narrow_weight(self, x: Value) -> Value | None:
        """It is stored in fewer bits, or is rounded to them in the graph."""
        if x.dtype != "float32":
            return None
        narrow = self.value(x.shape, self.pick("bfloat16 bfloat16 float16"))
        if self.chance(0.5):
            weight = self.weight(x.shape, narrow.dtype)
        else:
            wide = self.weight(x.shape, x.dtype)
            if np.ptp(np.asarray(wide.data)) == 0:
                return None  # IREE, which is also the reference, wouldn't round a single number.
            weight = self._plain("arith.truncf", [wide], narrow)
        return self._plain("arith.mulf", [x, self._plain("arith.extf", [weight], x)], x)

    def _zero_point(self) -> Value:
        return self.constant(
            [self.random.choice([0, -128, self.random.randint(-128, 127)])], "int8"
        )

    def _rescale(self, x: Value, magnitude: int) -> Value:
        count = self.random.choice([1, x.shape[-1]])
        inputs = [
            x,
            self.constant(self.rng.integers(2**30, 2**31, count), "int32"),
            self.constant(31 + magnitude + self.rng.integers(-1, 2, count), "int8"),
            self.constant([0], x.dtype),
            self._zero_point(),
        ]
        rounding = self.pick("DOUBLE_ROUND DOUBLE_ROUND SINGLE_ROUND")
        properties = (
            f"per_channel = {str(count > 1).lower()}, scale32 = true, input_unsigned = false,"
            f" output_unsigned = false, rounding_mode = #tosa.rounding_mode<{rounding}>"
        )
        return self._plain("tosa.rescale", inputs, self.value(x.shape, "int8"), properties)

    def convolution(self, x: Value) -> Value | None:
        if x.rank != 4 or x.dtype != "int8":
            return None
        if self.chance(0.2):
            return self._rescale(x, 0)  # Its shifts are on both sides of 31.
        size, depth, is_depthwise = self.random.randint(1, 3), x.shape[3], self.chance(0.3)
        channels = depth if is_depthwise else self.size()
        filters = [size, size, depth, 1] if is_depthwise else [channels, size, size, depth]
        inputs = [x, self.weight(filters, "int8"), self.weight([channels], "int32")]
        inputs += [self._zero_point(), self._zero_point()]
        properties = (
            f"pad = array<i64: {size - 1}, 0, 0, {size - 1}>, stride = array<i64: 1, 1>,"
            " dilation = array<i64: 1, 1>, acc_type = i32"
        )
        name = "tosa.depthwise_conv2d" if is_depthwise else "tosa.conv2d"
        sums = self._plain(name, inputs, self.value([*x.shape[:3], channels], "int32"), properties)
        return self._rescale(sums, 7 + round(0.7 * math.log2(math.prod(filters) // channels)))

    def gather(self, x: Value) -> Value:
        axis, dtype = self.axis(x), self.pick("int16 int32 int64")
        places = self.value([self.size(17)], dtype, limit=x.shape[axis])
        if self.chance(0.4):
            places = self.constant(self.rng.integers(x.shape[axis], size=places.shape), dtype)
        like = self.shaped(x, resized(x.shape, axis, places.shape[0]))
        lines = [f"${{y}}_i{at} = linalg.index {at} : index" for at in range(x.rank)]
        lines[axis] = f"${{y}}_i{axis} = arith.index_cast ${{y}}_a0 : {_element(places)} to index"
        indices = _listed(f"${{y}}_i{at}" for at in range(x.rank))
        lines.append(f"${{y}}_found = tensor.extract $x1[{indices}] : {_type(x)}")
        lines.append(f"linalg.yield ${{y}}_found : {_element(x)}")
        text = _generic([places], like, [[axis], range(x.rank)], x.rank, "\n".join(lines))
        return self.add("gather", [places, x], like, text=_empty("${y}_start", like) + text)

    def scan(self, x: Value) -> Value | None:
        if x.dtype not in ("float32", "int32", "int64") or x.rank < 2:
            return None
        axis, element = self.axis(x), _element(x)
        carried = self.shaped(x, [*x.shape[:axis], *x.shape[axis + 1 :]])
        types = f"{_type(x)}, {_type(carried)}"
        text = _filled("${y}_start", x, 0) + _filled("${y}_carried", carried, 0)
        text += f"""$y, ${{y}}_last = iree_linalg_ext.scan dimension({axis}) inclusive(true)
            ins($x0 : {_type(x)}) outs(${{y}}_start, ${{y}}_carried : {types}) {{
          ^bb0(${{y}}_a: {element}, ${{y}}_b: {element}):
            ${{y}}_sum = arith.add{element[0]} ${{y}}_a, ${{y}}_b : {element}
            iree_linalg_ext.yield ${{y}}_sum : {element}
          }} -> {types}"""
        return self.add("scan", [x], x, rounds=x.is_float, text=text)

    def sort(self, x: Value) -> Value | None:
        if x.dtype not in ("float32", "int8", "int32"):
            return None
        element, test = _element(x), "arith.cmpf olt" if x.is_float else "arith.cmpi slt"
        text = _empty("${y}_start", x)
        text += f"""$y = iree_linalg_ext.sort dimension({self.axis(x)})
            ins($x0 : {_type(x)}) outs(${{y}}_start : {_type(x)}) {{
          ^bb0(${{y}}_a: {element}, ${{y}}_b: {element}):
            ${{y}}_less = {test}, ${{y}}_a, ${{y}}_b : {element}
            iree_linalg_ext.yield ${{y}}_less : i1
          }} -> {_type(x)}"""
        return self.add("sort", [x], x, text=text)

    def loop(self, x: Value) -> Value | None:
        if x.dtype not in ("float32", "int32"):
            return None
        text = f"""${{y}}_0 = arith.constant 0 : index
          ${{y}}_1 = arith.constant 1 : index
          ${{y}}_end = arith.constant {self.random.randint(2, 3)} : index
          $y = scf.for ${{y}}_i = ${{y}}_0 to ${{y}}_end step ${{y}}_1
              iter_args(${{y}}_a = $x0) -> {_type(x)} {{
            ${{y}}_b = arith.add{_element(x)[0]} ${{y}}_a, $x1 : {_type(x)}
            scf.yield ${{y}}_b : {_type(x)}
          }}"""
        return self.add("scf.for", [x, self.operand(x, x.shape)], x, rounds=x.is_float, text=text)

    def transpose(self, x: Value) -> Value:
        order = self.order(x)
        like = self.shaped(x, [x.shape[axis] for axis in order])
        text = _empty("${y}_start", like) + (
            f"$y = linalg.transpose ins($x0 : {_type(x)}) outs(${{y}}_start : {_type(like)})"
            f" permutation = {order}"
        )
        return self.add("linalg.transpose", [x], like, text=text)

    def reshape(self, x: Value) -> Value | None:
        like, flat = self.shaped(x, self.other_shape(x)), self.shaped(x, [math.prod(x.shape)])
        if x.rank > 1:
            text = f"$y = tensor.collapse_shape $x0 {[[*range(x.rank)]]}"
            text += f" : {_type(x)} into {_type(flat)}"
            x = self.add("tensor.collapse_shape", [x], flat, text=text)
        if like.rank == 1:
            return None
        text = f"$y = tensor.expand_shape $x0 {[[*range(like.rank)]]} output_shape {like.shape}"
        text += f" : {_type(flat)} into {_type(like)}"
        return self.add("tensor.expand_shape", [x], like, text=text)

    def concatenation(self, x: Value) -> Value:
        axis, size = self.axis(x), self.size(8)
        parts = self.random.sample([x, self.operand(x, resized(x.shape, axis, size))], 2)
        like = self.shaped(x, resized(x.shape, axis, x.shape[axis] + size))
        return self._plain("tensor.concat", parts, like, f"dim = {axis}")

    def slice(self, x: Value) -> Value:
        starts = [self.random.randrange((size + 1) // 2) for size in x.shape]
        steps = [self.random.choice([1, 1, 2, 3]) for _ in x.shape]
        like = self.shaped(x, [len(range(*y)) for y in zip(starts, x.shape, steps, strict=True)])
        text = f"$y = tensor.extract_slice $x0{starts} {like.shape} {steps}"
        text += f" : {_type(x)} to {_type(like)}"
        return self.add("tensor.extract_slice", [x], like, text=text)

    def pad(self, x: Value) -> Value:
        low, high = ([self.random.choice([0, 0, 1, 2]) for _ in x.shape] for _ in range(2))
        like, element = self.shaped(x, np.sum([x.shape, low, high], 0).tolist()), _element(x)
        number = self.random.choice([0, -1])
        text = f"""${{y}}_n = arith.constant {float(number) if x.is_float else number} : {element}
          $y = tensor.pad $x0 low{low} high{high} {{
          ^bb0({_listed(f"${{y}}_i{at}: index" for at in range(x.rank))}):
            tensor.yield ${{y}}_n : {element}
          }} : {_type(x)} to {_type(like)}"""
        return self.add("tensor.pad", [x], like, text=text)
