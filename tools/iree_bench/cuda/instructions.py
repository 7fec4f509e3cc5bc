"""The instructions that compute a value from values, as NVIDIA's PTX manual defines them.

To add one, add its row here and its NumPy form to tests/cuda/arithmetic_test.py.
"""

from collections.abc import Mapping
from typing import NamedTuple


class Row(NamedTuple):
    """The formula is C, with the help of tools/emulator/cuda/arithmetic.h.

    Its operands are a, b, c and d, which have the opcode's last type, and its result has the
    first. arithmetic.py fills in the names in braces. It also adds the rounding modes, ftz, a
    float's sat and relu, and the second value of a pair, so a formula leaves those out.
    """

    syntax: str
    formula: str
    types: Mapping[str, str] = {}  # Exceptions: a type's name, or `first`, `wide` or `unsigned`.


_SIGNED, _UNSIGNED, _BITS = "s16|s32|s64", "u16|u32|u64", "b16|b32|b64"
_INTEGER = f"{_SIGNED}|{_UNSIGNED}"
_ANY_INTEGER = f"s8|u8|{_INTEGER}"
_LONG = "s32|u32|s64|u64"
_HALVES = "f16|f16x2|bf16|bf16x2"
_ROUNDING, _TO_WHOLE = "rn|rz|rm|rp", "rni|rzi|rmi|rpi"

_WIDENED = "({wide_c_type})a * b"
_HIGH = f"{_WIDENED} >> {{bits}}"
_WIDE = {"result": "wide", "c": "wide"}
_AS_UNSIGNED = dict.fromkeys("abc", "unsigned")
_COUNT = {"result": "u32"}

_INTEGERS = [
    Row(f"add {_INTEGER}|s16x2|u16x2", "a + b"),
    Row(f"sub {_INTEGER}", "a - b"),
    Row(f"mul lo {_INTEGER}", "a * b"),
    Row(f"mul hi {_INTEGER}", _HIGH),
    Row("mul wide s16|u16|s32|u32", _WIDENED, _WIDE),
    Row(f"mad lo {_INTEGER}", "a * b + c"),
    Row(f"mad hi {_INTEGER}", f"({_HIGH}) + c"),
    Row("mad wide s16|u16|s32|u32", f"{_WIDENED} + c", _WIDE),
    # The manual leaves a division by zero to the machine. In C it would end the process.
    Row(f"div {_INTEGER}", "!b ? -1 : {is_signed} && b == -1 ? -a : a / b"),
    Row(f"rem {_INTEGER}", "!b ? -1 : {is_signed} && b == -1 ? 0 : a % b"),
    Row(f"abs {_SIGNED}", "a < 0 ? -a : a"),
    Row(f"neg {_SIGNED}", "-a"),
    Row(f"min {_INTEGER}|s16x2|u16x2", "a < b ? a : b"),
    Row(f"max {_INTEGER}|s16x2|u16x2", "a > b ? a : b"),
    Row("dp4a s32|u32 s32|u32", "DOT_PRODUCT(a, b) + c", {"a": "first"}),
]

_CARRYING = [
    Row(f"add cc {_LONG}", "KEEPING_CARRY({bits}, (u128)a + b)", _AS_UNSIGNED),
    Row(f"addc cc {_LONG}", "KEEPING_CARRY({bits}, (u128)a + b + carry)", _AS_UNSIGNED),
    Row(f"addc {_LONG}", "a + b + carry"),
    Row(f"sub cc {_LONG}", "KEEPING_CARRY({bits}, (u128)a - b)", _AS_UNSIGNED),
    Row(f"subc cc {_LONG}", "KEEPING_CARRY({bits}, (u128)a - b - carry)", _AS_UNSIGNED),
    Row(f"subc {_LONG}", "a - b - carry"),
    *(
        row
        for half, product in {"lo": "(u128)(a * b)", "hi": f"({_HIGH})"}.items()
        for row in [
            Row(f"mad {half} cc u32|u64", f"KEEPING_CARRY({{bits}}, {product} + c)"),
            Row(f"madc {half} cc u32|u64", f"KEEPING_CARRY({{bits}}, {product} + c + carry)"),
            Row(f"madc {half} u32|u64", f"{product} + c + carry"),
        ]
    ),
]

_PAIR = "((u64)b << 32 | a)"

_BITWISE = [
    Row(f"and pred|{_BITS}", "a & b"),
    Row(f"or pred|{_BITS}", "a | b"),
    Row(f"xor pred|{_BITS}", "a ^ b"),
    Row(f"not {_BITS}", "~a"),
    Row("not pred", "!a"),
    Row(f"shl {_BITS}", "b < {bits} ? a << b : 0", {"b": "u32"}),
    Row(f"shr {_BITS}|{_UNSIGNED}", "b < {bits} ? a >> b : 0", {"b": "u32"}),
    Row(f"shr {_SIGNED}", "a >> (b < {bits} ? b : {bits} - 1)", {"b": "u32"}),
    Row("shf l wrap b32", f"{_PAIR} << (c & 31) >> 32"),
    Row("shf r wrap b32", f"{_PAIR} >> (c & 31)"),
    Row("shf l clamp b32", f"{_PAIR} << (c < 32 ? c : 32) >> 32"),
    Row("shf r clamp b32", f"{_PAIR} >> (c < 32 ? c : 32)"),
    Row("popc b32|b64", "__builtin_popcountg(a)", _COUNT),
    Row("clz b32|b64", "__builtin_clzg(a, {bits})", _COUNT),
    Row("brev b32|b64", "__builtin_bitreverse{bits}(a)"),
    Row(f"bfe {_LONG}", "extracted(a, {is_signed}, b, c)", {"b": "u32", "c": "u32"}),
    Row("bfi b32|b64", "inserted(a, b, c, d)", {"c": "u32", "d": "u32"}),
    Row("prmt b32", f"permuted({_PAIR}, c)"),
    Row(f"selp {_BITS}|{_INTEGER}|f32|f64", "c ? a : b", {"c": "pred"}),
]

_UNORDERED = "a != a || b != b"
_FLOAT_TYPES = ["[ftz] f32", "f64", _HALVES]

_FLOATS = [
    *(
        Row(f"{name} {types}", f"a {operator} b")
        for name, operator in {"add": "+", "sub": "-", "mul": "*"}.items()
        for types in [f"[{_ROUNDING}] [ftz] [sat] f32", f"[{_ROUNDING}] f64", f"[rn] {_HALVES}"]
    ),
    Row(f"fma|mad {_ROUNDING} [ftz] [sat] f32", "__builtin_fmaf(a, b, c)"),
    Row(f"fma|mad {_ROUNDING} f64", "__builtin_fma(a, b, c)"),
    Row(f"fma rn [relu] {_HALVES}", "sum_to_odd((double)a * b, c)"),
    *(
        Row(f"{name} {_ROUNDING} {types}", formula)
        for name, formula in {
            "div": "a / b",
            "rcp": "1 / a",
            "sqrt": "__builtin_elementwise_sqrt(a)",
        }.items()
        for types in ["[ftz] f32", "f64"]
    ),
    *(Row(f"abs {types}", "__builtin_elementwise_abs(a)") for types in _FLOAT_TYPES),
    *(Row(f"neg {types}", "-a") for types in _FLOAT_TYPES),
    Row("copysign f32|f64", "__builtin_elementwise_copysign(b, a)"),
    *(
        row
        for name, chosen in {"min": "LESSER(a, b)", "max": "GREATER(a, b)"}.items()
        for row in [
            *(Row(f"{name} {types}", chosen) for types in _FLOAT_TYPES),
            Row(f"{name} [ftz] NaN f32", f"{_UNORDERED} ? a + b : {chosen}"),
            Row(f"{name} NaN {_HALVES}", f"{_UNORDERED} ? a + b : {chosen}"),
        ]
    ),
]

# Each gives the nearest value here. In float64, that doesn't depend on the machine's C library.
_APPROXIMATE = [
    Row("div approx [ftz] f32", "__builtin_fabsf(b) > 0x1p126f ? a * flushed(1 / b) : a / b"),
    Row("div full [ftz] f32", "a / b"),
    Row("rcp approx [ftz] f32", "1 / a"),
    Row("rcp approx ftz f64", "1 / a"),
    Row("sqrt approx [ftz] f32", "__builtin_sqrtf(a)"),
    Row("rsqrt approx [ftz] f32|f64", "1 / __builtin_sqrt(a)"),
    Row("sin approx [ftz] f32", "__builtin_sin(a)"),
    Row("cos approx [ftz] f32", "__builtin_cos(a)"),
    Row("lg2 approx [ftz] f32", "__builtin_log2(a)"),
    Row("ex2 approx [ftz] f32", "__builtin_exp2(a)"),
    Row("ex2 approx f16|f16x2", "__builtin_exp2(a)"),
    Row(f"tanh approx f32|{_HALVES}", "__builtin_tanh(a)"),
]

_ORDERS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_FLOAT_TESTS = {
    **{name: f"a {operator} b" for name, operator in _ORDERS.items()},
    **{f"{name}u": f"{_UNORDERED} || a {operator} b" for name, operator in _ORDERS.items()},
    "ne": "a < b || a > b",
    "num": "a == a && b == b",
    "nan": _UNORDERED,
}
_TESTS = [
    *((name, _INTEGER, f"a {operator} b") for name, operator in _ORDERS.items()),
    *((name, _BITS, f"a {_ORDERS[name]} b") for name in ("eq", "ne")),
    *((name, types, test) for name, test in _FLOAT_TESTS.items() for types in _FLOAT_TYPES),
]
_COMPARISONS = [
    Row(f"setp {name} {join} {types}", f"({test}){joined}", {"result": "pred", "c": "pred"})
    for name, types, test in _TESTS
    for join, joined in {"": "", "and": " && c", "or": " || c", "xor": " != c"}.items()
]

_SATURATING = "a != a ? {nan_as_integer} : a <= {lowest} ? {lowest} : a >= {highest} ? {highest}"
_PACKED = "(u32)from_{lane}(a) << 16 | from_{lane}(b)"

# For each type, those that have values outside its range.
_NOT_FITTING = {
    "s8": f"u8|{_INTEGER}",
    "u8": f"s8|{_INTEGER}",
    "s16": f"u16|{_LONG}",
    "u16": f"s8|s16|{_LONG}",
    "s32": "u32|s64|u64",
    "u32": f"s8|{_SIGNED}|u64",
    "s64": "u64",
    "u64": f"s8|{_SIGNED}",
}

_CONVERSIONS = [
    Row(f"cvt {_ANY_INTEGER} {_ANY_INTEGER}", "a"),
    *(
        Row(f"cvt sat {result} {sources}", "CLAMPED((s128)a, {lowest}, {highest})")
        for result, sources in _NOT_FITTING.items()
    ),
    # When x86 rounds down, it converts an unsigned 0 to -0.
    Row(f"cvt {_ROUNDING} f32|f64 {_ANY_INTEGER}", "a ? ({result_c_type})a : 0"),
    Row(f"cvt rn f16 {_ANY_INTEGER}", "a"),
    Row(f"cvt rn bf16 {_INTEGER}", "sum_to_odd(a - (a & 0xffff), a & 0xffff)"),
    *(
        Row(f"cvt {_TO_WHOLE} {types}", f"{_SATURATING} : ({{result_c_type}}){{rounded}}")
        for types in [f"[ftz] {_ANY_INTEGER} f32", f"{_ANY_INTEGER} f16|f64", f"{_INTEGER} bf16"]
    ),
    *(
        Row(f"cvt {_TO_WHOLE} {types}", "{rounded}")
        for types in ["[ftz] [sat] f32 f32", "f64 f64", "f16 f16", "bf16 bf16"]
    ),
    Row("cvt [ftz] [sat] f32 f32", "a"),
    Row("cvt [ftz] f32 f16|bf16", "a"),
    Row("cvt [ftz] f64 f32", "a"),
    Row("cvt f64 f16|bf16", "a"),
    Row(f"cvt {_ROUNDING} [ftz] f32 f64", "a"),
    Row(f"cvt {_ROUNDING} f16 f32", "a"),
    Row("cvt rn bf16 f32", "a"),
    Row("cvt rn f16|bf16 f64", "sum_to_odd(a, -0.0)"),
    *(
        Row(f"cvt rn {lane}x2 f32", _PACKED.format(lane=lane), {"result": "b32"})
        for lane in ("f16", "bf16")
    ),
]

ROWS = _INTEGERS + _CARRYING + _BITWISE + _FLOATS + _APPROXIMATE + _COMPARISONS + _CONVERSIONS
