// What the formulas in tools/iree_bench/cuda/instructions.py call, where C has no operator.
#pragma once

#include "cuda/kernel.h"

typedef unsigned __int128 u128;
typedef __int128 s128;

#define BIT_CAST(from, to, value) \
  ((union {                       \
     from before;                 \
     to after;                    \
   }){.before = (value)}          \
       .after)

// Registers hold bits. Both 16-bit floats are computed as float32, which has over twice their
// precision, so rounding an operation's result twice does no harm.
INLINE float as_f32(u32 bits) { return BIT_CAST(u32, float, bits); }
INLINE double as_f64(u64 bits) { return BIT_CAST(u64, double, bits); }
INLINE float as_f16(u16 bits) { return BIT_CAST(u16, _Float16, bits); }
INLINE float as_bf16(u16 bits) { return as_f32((u32)bits << 16); }
INLINE u32 from_f32(float value) { return BIT_CAST(float, u32, value); }
INLINE u64 from_f64(double value) { return BIT_CAST(double, u64, value); }
INLINE u16 from_f16(float value) { return BIT_CAST(_Float16, u16, (_Float16)value); }
INLINE u16 from_bf16(float value) {
  u32 bits = from_f32(value);
  return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

// x + y as a float32 whose last bit is set if it is inexact. That then rounds to 16 bits as the
// exact sum would.
static inline float sum_to_odd(double x, double y) {
  double sum = x + y, from_y = sum - x, lost = (x - (sum - from_y)) + (y - from_y);
  float nearest = sum;
  double error = (sum - nearest) + lost;
  u32 bits = from_f32(nearest);
  if (!__builtin_isfinite(nearest) || error == 0 || bits & 1) return nearest;
  return as_f32((error < 0) == (bits >> 31) ? bits + 1 : bits - 1);
}

INLINE float flushed(float value) {
  return __builtin_fabsf(value) < 0x1p-126f ? __builtin_copysignf(0, value) : value;
}
INLINE double flushed_f64(double value) {
  return __builtin_fabs(value) < 0x1p-1022 ? __builtin_copysign(0, value) : value;
}

#define SATURATED(x) ((x) > 0 ? ((x) < 1 ? (x) : 1) : 0)
#define CLAMPED(x, low, high) ((x) <= (low) ? (low) : (x) >= (high) ? (high) : (x))

// A NaN is passed over, and -0 is less than +0.
#define LESSER(a, b) ((a) < (b) || (b) != (b) || ((a) == (b) && __builtin_signbit(a)) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) || (b) != (b) || ((a) == (b) && __builtin_signbit(b)) ? (a) : (b))

// Each thread has a `carry`, which after a subtraction is the borrow.
#define KEEPING_CARRY(bits, exact) \
  ({                               \
    u128 whole = (exact);          \
    carry = whole >> (bits) & 1;   \
    whole;                         \
  })

INLINE u32 selected_byte(u64 bytes, u32 selector) {
  s8 byte = bytes >> 8 * (selector & 7);
  return (u8)(byte >> (selector & 8 ? 7 : 0));
}

// A loop here would make the C compiler ten times slower on an int8 model.
INLINE u32 permuted(u64 bytes, u32 selectors) {
  return selected_byte(bytes, selectors) | selected_byte(bytes, selectors >> 4) << 8 |
         selected_byte(bytes, selectors >> 8) << 16 | selected_byte(bytes, selectors >> 12) << 24;
}

// A signed `a` arrives with its sign extended, which a field past its end then takes.
INLINE u64 extracted(s128 a, bool is_signed, u8 start, u8 length) {
  if (!length) return 0;
  int unused = 128 - (length < 64 ? length : 64);
  s128 at_top = a >> (start < 64 ? start : 64) << unused;
  return is_signed ? at_top >> unused : (s128)((u128)at_top >> unused);
}

INLINE u64 inserted(u64 field, u64 into, u8 start, u8 length) {
  if (start >= 64) return into;
  u64 mask = (length < 64 ? (1ull << length) - 1 : ~0ull) << start;
  return (into & ~mask) | (field << start & mask);
}

// Of the four bytes of each, with the signs that their types have.
#define BYTE_OF(x, place) ((typeof(x))((x) << (24 - 8 * (place))) >> 24)
#define DOT_PRODUCT(a, b)                                                                          \
  (BYTE_OF(a, 0) * BYTE_OF(b, 0) + BYTE_OF(a, 1) * BYTE_OF(b, 1) + BYTE_OF(a, 2) * BYTE_OF(b, 2) + \
   BYTE_OF(a, 3) * BYTE_OF(b, 3))
