"""Every form of every row of the table of instructions, on seeded values, against NumPy."""

import collections
import functools
import operator
import zlib
from fractions import Fraction

import numpy as np
import pytest

from iree_bench.cuda import arithmetic, instructions, syntax
from tests.cuda import values
from tests.cuda.gpu import Gpu, kernel
from tests.cuda.values import FLOATS, width

OPCODES = [opcode for row in instructions.ROWS for opcode in syntax.opcodes(row.syntax)]
BY_NAME = collections.defaultdict(list)
for each in OPCODES:
    BY_NAME[each.partition(".")[0]].append(each)
THREADS = 96
ORDERS = {name: getattr(operator, name) for name in ["eq", "ne", "lt", "le", "gt", "ge"]}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def _each(function):
    return lambda *arrays: np.array([function(*row) for row in zip(*arrays, strict=True)], object)


def _quotient(a, b):
    return int(Fraction(a, b)) if b else -1


def _field(a, start, length, bits, is_signed):
    start, length = start & 255, length & 255
    sign = is_signed and length and a >> min(start + length - 1, bits - 1) & 1
    is_inside = [i < length and start + i < bits for i in range(bits)]
    return sum((a >> start + i & 1 if x else sign) << i for i, x in enumerate(is_inside))


def _inserted(a, b, start, length):
    mask = (1 << (length & 255)) - 1 << (start & 255)
    return b & ~mask | a << (start & 255) & mask


def _permuted(a, b, c):
    pool, selectors = (b << 32 | a).to_bytes(8, "little"), [c >> 4 * i & 15 for i in range(4)]
    chosen = [pool[x] if x < 8 else 255 * (pool[x - 8] >> 7) for x in selectors]
    return int.from_bytes(bytes(chosen), "little")


def _bytes(array, type_):
    as_words = values.to_bits(array, "u32").astype("u4")
    return as_words.view("i1" if type_ == "s32" else "u1").reshape(-1, 4).astype(object)


def _integer(words, carry, a, b=None, c=None, d=None):
    """The exact result, which may be too wide for its type."""
    name, bits, is_signed = words[0], width(words[-1]), words[-1][0] == "s"
    if "cc" in words:
        a, b = a % (1 << bits), b % (1 << bits)
    if name in ("mul", "mad", "madc"):
        half = a * b >> bits if "hi" in words else a * b if "wide" in words else a * b % (1 << bits)
        return half + (0 if c is None else c) + (carry if name == "madc" else 0)
    if name == "shf":
        by = np.minimum(c, 32) if "clamp" in words else c % 32
        return (b << 32 | a) << by >> 32 if "l" in words else (b << 32 | a) >> by
    return {
        "add": lambda: a + b,
        "addc": lambda: a + b + carry,
        "sub": lambda: a - b,
        "subc": lambda: a - b - carry,
        "div": lambda: _each(_quotient)(a, b),
        "rem": lambda: np.where(b == 0, -1, a - b * _each(_quotient)(a, b)),
        "abs": lambda: np.abs(a),
        "neg": lambda: -a,
        "min": lambda: np.minimum(a, b),
        "max": lambda: np.maximum(a, b),
        "dp4a": lambda: (_bytes(a, words[1]) * _bytes(b, words[2])).sum(1) + c,
        "and": lambda: a & b,
        "or": lambda: a | b,
        "xor": lambda: a ^ b,
        "not": lambda: ~a,
        "shl": lambda: a << np.minimum(b, bits),
        "shr": lambda: a >> np.minimum(b, bits),
        "popc": lambda: _each(int.bit_count)(a),
        "clz": lambda: bits - _each(int.bit_length)(a),
        "brev": lambda: _each(lambda x: int(f"{x:0{bits}b}"[::-1], 2))(a),
        "bfe": lambda: _each(functools.partial(_field, bits=bits, is_signed=is_signed))(a, b, c),
        "bfi": lambda: _each(_inserted)(a, b, c, d),
        "prmt": lambda: _each(_permuted)(a, b, c),
    }[name]()


def _chosen(words, a, b):
    is_min = words[0] == "min"
    passing_nan, keeping_nan = (np.fmin, np.minimum) if is_min else (np.fmax, np.maximum)
    of_zeros = np.where(np.signbit(a) == is_min, a, b)
    return np.where(a == b, of_zeros, (keeping_nan if "NaN" in words else passing_nan)(a, b))


def _to_whole(words, a):
    ways = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
    return next((ways[word](a) for word in words if word in ways), a)


# These also work on fractions, and so give an exact result to round.
_RATIONAL = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "fma": lambda a, b, c: a * b + c,
    "mad": lambda a, b, c: a * b + c,
    "rcp": lambda a: 1 / a,
    "cvt": lambda a: a,
}
_OTHERS = {
    "abs": np.abs,
    "neg": np.negative,
    "copysign": lambda a, b: np.copysign(b, a),
    "sqrt": np.sqrt,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}


def _float(words, result, *operands):
    name = words[0]
    if name in ("min", "max"):
        return _chosen(words, *operands)
    if name == "cvt" and operands[0].dtype != object:
        operands = [_to_whole(words, operands[0])]
    # The wider type keeps an overflow from hiding a finite result.
    rough = (_RATIONAL | _OTHERS)[name](*(each.astype(np.longdouble) for each in operands))
    if words[:2] == ["div", "approx"]:
        return np.where(abs(operands[1]) > 2.0**126, operands[0] * 0 * np.sign(operands[1]), rough)
    exactly = (_RATIONAL | {"sqrt": values.square_root}).get(name)
    mode = next((word for word in words if word in ("rz", "rm", "rp")), "rn")
    found = rough.astype(np.float64)
    for at, row in enumerate(zip(*operands, strict=True)):
        if exactly and np.isfinite([rough[at], *map(float, row)]).all():
            if exact := exactly(*map(Fraction, row)):
                found[at] = values.rounded(exact, result, mode)
            elif mode == "rm" and name in ("add", "sub", "fma", "mad"):
                # A sum of zero is negative when rounding down, unless both its terms are +0.
                signs = {"add": [-1, -1], "sub": [-1, -1]}.get(name, [-1, 1, -1])
                found[at] = -exactly(*np.multiply(row, signs))
    return found


def _to_integer(words, result, source, a):
    bits = width(result)
    low = -(1 << bits - 1) if result[0] == "s" else 0
    high = low + (1 << bits) - 1
    if source not in FLOATS:
        return np.clip(a, low, high) if "sat" in words else a
    of_nan = 1 << bits - 1 if 64 in (bits, width(source)) else 0
    whole = _to_whole(words, a).tolist()
    return [of_nan if x != x else int(max(low, min(high, x))) for x in whole]


def _compared(words, a, b, c=None):
    test, is_nan = words[1], (a != a) | (b != b)
    if test in ("num", "nan"):
        found = is_nan == (test == "nan")
    else:
        found = np.where(is_nan, test.endswith("u"), ORDERS[test[:2]](a, b))
    joins = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}
    return joins[words[2]](found, c.astype(bool)) if words[2] in joins else found


def _flushed(words, array, type_):
    if "ftz" not in words or type_ != ("f32" if "f32" in words else "f64"):
        return array
    array = array.astype(FLOATS[type_])
    return np.where(abs(array) < np.finfo(array.dtype).tiny, array * 0, array).astype(np.float64)


def expected(words, result, types, carry, bits):
    """For one value, and not a pair."""
    operands = [_flushed(words, values.from_bits(*x), x[1]) for x in zip(bits, types, strict=True)]
    if words[0] == "selp":
        return values.from_bits(np.where(bits[2], bits[0], bits[1]), result)
    if words[0] == "setp":
        return _compared(words, *operands)
    if words[0] == "cvt" and words[-2].endswith("x2"):
        upper, lower = (values.to_bits(each, words[-2][:-2]) for each in operands)
        return upper << 16 | lower
    if result not in FLOATS:
        if words[0] == "cvt":
            return _to_integer(words, result, types[0], *operands)
        return _integer([word.removesuffix("x2") for word in words], carry, *operands)
    found = _flushed(words, _float(words, result, *operands), result)
    if "sat" in words:
        return np.where(found > 0, np.minimum(found, 1), 0)
    return np.where(found < 0, 0, found) if "relu" in words else found


def _register(type_, number, is_pair):
    bits = 32 if is_pair and type_.bits == 16 else type_.bits
    return {1: "%p", 8: "%h", 16: "%h", 32: "%r", 64: "%d"}[bits] + str(number), max(bits, 16)


def _kernel(opcode):
    """The words are the operands, the carry that goes in, the result and the carry that is left."""
    operation, lines, sources = arithmetic.find(opcode), [], []
    for at, type_ in enumerate(operation.operands.values()):
        register, bits = _register(type_, at, operation.is_pair)
        sources.append(register)
        if type_.bits == 1:
            lines.append(f"ld.global.b32 %r8, [%own+{8 * at}]; setp.ne.b32 {register}, %r8, 0;")
        else:
            lines.append(f"ld.global.b{bits} {register}, [%own+{8 * at}];")
    result, bits = _register(operation.result, 5, operation.is_pair)
    if operation.result.bits == 1:
        upper = "@%p6 st.global.b16 [%own+42], 1;" * operation.is_pair
        result += "|%p6" * operation.is_pair
        store = f"@%p5 st.global.b16 [%own+40], 1; {upper}"
    else:
        store = f"st.global.b{bits} [%own+40], {result};"
    if _uses_carry(opcode):
        is_borrow = opcode.startswith("sub")
        setting = "sub.cc.u32 %r8, 0, %r8;" if is_borrow else "add.cc.u32 %r8, %r8, -1;"
        lines.append(f"ld.global.b32 %r8, [%own+32]; {setting}")
        store += f"{'subc' if is_borrow else 'addc'}.u32 %r8, 0, 0; st.global.b32 [%own+48], %r8;"
    lines += [f"{opcode} {result}, {', '.join(sources)};", store]
    return kernel(opcode.replace(".", "_"), "\n".join(lines))


def _uses_carry(opcode):
    return {"cc", "addc", "subc", "madc"} & {*opcode.split(".")}


@pytest.fixture(scope="module")
def gpu(tmp_path_factory):
    return Gpu(tmp_path_factory.mktemp("gpu"), "".join(map(_kernel, OPCODES)))


def test_ptxas_knows_every_form(gpu):
    assert len({*OPCODES}) == len(OPCODES) > 1000
    assert not gpu.complaint_of_ptxas()


def _check_half(opcode, operation, operands, carry, left, shift):
    words, result = opcode.split("."), operation.result.name
    types = [each.name for each in operation.operands.values()]
    own = [x if type_ == "pred" else x >> shift for x, type_ in zip(operands, types, strict=True)]
    wanted = expected(words, result, types, carry.astype(object), own)
    if "cc" in words:
        assert [*left[:, 6] & 1] == [x >> width(result) & 1 for x in wanted], opcode
    got, wanted = left[:, 5] >> shift, values.to_bits(wanted, result)
    if words[0] == "cvt" and words[-2].endswith("x2"):
        got, wanted = (np.concatenate([each, each >> 16]) for each in (got, wanted))
        result = words[-2][:-2]
    got, wanted = values.from_bits(got, result), values.from_bits(wanted, result)
    if result in FLOATS:
        is_right = (got == wanted) & (np.signbit(got) == np.signbit(wanted))
        is_right |= np.isnan(got) & np.isnan(wanted)
        if words[0] in ("rsqrt", "tanh") and words[-1] != "f32":  # These are rounded twice.
            is_right |= np.isclose(got, wanted, rtol=np.spacing(FLOATS[result](1)), atol=0)
    else:
        is_right = got == wanted
    for at in np.flatnonzero(~is_right)[:1]:
        given = [values.from_bits(*x)[at % THREADS] for x in zip(own, types, strict=True)]
        pytest.fail(f"{opcode} of {given} gives {got[at]}, not {wanted[at]}")


@pytest.mark.parametrize("name", BY_NAME)
def test_an_instruction_gives_what_numpy_does(gpu, name):
    for opcode in BY_NAME[name]:
        operation, random = (
            arithmetic.find(opcode),
            np.random.default_rng(zlib.crc32(opcode.encode())),
        )
        words = np.zeros((THREADS, 5), np.uint64)
        for at, type_ in enumerate(operation.operands.values()):
            words[:, at] = values.drawn(random, type_.name, THREADS)
            if operation.is_pair and type_.bits > 1:
                words[:, at] |= values.drawn(random, type_.name, THREADS) << 16
        if len({*operation.operands.values()}) == 1 < len(operation.operands):
            words[:8, 1] = words[:8, 0]
        words[:, 4] = random.integers(0, 2, THREADS)
        left = gpu.launch(opcode.replace(".", "_"), words)
        operands = words.T[: len(operation.operands)]
        for shift in [0, 16] if operation.is_pair else [0]:
            _check_half(opcode, operation, operands, words[:, 4], left, shift)


@pytest.mark.parametrize(("type_", "tiny"), [("f16", 2.0**-24), ("bf16", 2.0**-100)])
def test_a_narrow_fma_is_rounded_once(gpu, type_, tiny):
    """The product is halfway between two floats, so the least addend decides."""
    step = float(np.spacing(FLOATS[type_](1)))
    operands = [[1 + step] * 2, [1.5] * 2, [tiny, -tiny]]
    words = np.stack([values.to_bits(each, type_) for each in operands], axis=1)
    got = values.from_bits(gpu.launch(f"fma_rn_{type_}", words)[:, 5], type_)
    assert got.tolist() == [1.5 + 2 * step, 1.5 + step]
