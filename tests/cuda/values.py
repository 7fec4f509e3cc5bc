"""Seeded values of PTX's types, and the rounding of exact results to them."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}


def width(type_):
    return 1 if type_ == "pred" else int(type_.lstrip("bfsu"))


def to_bits(values, type_):
    if type_ in FLOATS:
        return np.asarray(values).astype(FLOATS[type_]).view(f"u{width(type_) // 8}").astype("u8")
    return np.array([int(each) % (1 << width(type_)) for each in values], np.uint64)


def from_bits(bits, type_):
    """Floats become float64, and integers Python's own, so that no arithmetic on them overflows."""
    if type_ == "pred":
        return (bits & 1).astype(object)
    narrow = bits.astype(f"u{width(type_) // 8}")
    if type_ in FLOATS:
        return narrow.view(FLOATS[type_]).astype(np.float64)
    return narrow.view(f"{'i' if type_[0] == 's' else 'u'}{width(type_) // 8}").astype(object)


def drawn(random, type_, count):
    """The bits of edge cases, of small values and of any values, a third of each."""
    if type_ in FLOATS:
        limits = ml_dtypes.finfo(FLOATS[type_])
        edges = [
            0,
            0.5,
            1,
            1.5,
            2.5,
            np.inf,
            np.nan,
            2.0**31,
            2.0**63,
            127.5,
            1 + float(limits.eps),
        ]
        edges += map(float, [limits.max, limits.tiny, limits.smallest_subnormal])
        edges = np.array(edges + [-each for each in edges])
        small = random.normal(size=count) * 4
    else:
        top = 1 << width(type_) - 1
        edges = np.array([0, 1, -1, top, top - 1, 16, 31, 32, 33, 63, 64, 65, 255, 256], object)
        small = random.integers(-8, 70, count)
    anything = to_bits(random.integers(0, 1 << 64, count, np.uint64), f"u{width(type_)}")
    kinds = [to_bits(random.choice(edges, count), type_), to_bits(small, type_), anything]
    return np.choose(random.integers(0, 3, count), kinds)


def square_root(exact):
    """It has far more bits than any float, and is exact where it can be."""
    scale = 1 << 1200
    return Fraction(math.isqrt(int(exact * scale * scale)), scale)


def rounded(exact, type_, mode):
    """The float that a rounding mode gives for a fraction that isn't zero."""
    limits, size = ml_dtypes.finfo(FLOATS[type_]), abs(exact)
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    step = Fraction(2) ** (max(exponent, int(limits.minexp)) - int(limits.nmant))
    is_outward = mode == ("rm" if exact < 0 else "rp")
    size = step * (round if mode == "rn" else math.ceil if is_outward else math.floor)(size / step)
    if size > Fraction(float(limits.max)):
        size = math.inf if mode == "rn" or is_outward else limits.max
    return -float(size) if exact < 0 else float(size)
