// What LLVM may call on a CPU that has no instruction for it, and neither IREE nor Zig has.

// Or a module would call these through its loader, which resolves no symbols.
#pragma GCC visibility push(hidden)

#define DEFINE(type, suffix, all_whole)                                  \
  type fmaximum##suffix(type x, type y) {                                \
    return x != x || x > y || (x == y && !__builtin_signbit(x)) ? x : y; \
  }                                                                      \
  type fminimum##suffix(type x, type y) {                                \
    return x != x || x < y || (x == y && __builtin_signbit(x)) ? x : y;  \
  }                                                                      \
  type roundeven##suffix(type x) {                                       \
    type size = __builtin_fabs##suffix(x);                               \
    if (!(size < all_whole)) return x;                                   \
    return __builtin_copysign##suffix(size + all_whole - all_whole, x);  \
  }

// It rounds twice, as IREE's fma does, and so takes a fraction of the time of Zig's.
float fmaf(float x, float y, float z) {
#pragma STDC FP_CONTRACT OFF
  return x * y + z;
}

// From the last number up, the type has only whole numbers.
DEFINE(float, f, 0x1p23f)
DEFINE(double, , 0x1p52)
