// What the stand-in for NVIDIA's driver shares with the kernels that it launches. Those are PTX
// that tools/iree_bench/cuda has translated to C, with one function for a thread.
#pragma once

#include <stdint.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#define INLINE static inline __attribute__((always_inline))

enum { WARP_SIZE = 32 };

// A kernel's address has a region's number in its top byte, and an offset in the rest. So a
// pointer can reach only the buffer that it came from, even if another one lies next to it.
enum { NOWHERE, SHARED, LOCAL, VARIABLES, FIRST_BUFFER, REGION_COUNT = 256 };
enum { OFFSET_BITS = 56 };
#define START_OF(region) ((u64)(region) << OFFSET_BITS)

typedef struct {
  u8 *start;
  u64 size;
  bool is_written;
} Region;

// What one lane offers to the others of its warp.
typedef union {
  u32 word;
  struct {
    float a[8], b[4];
  } fragments;
} Offer;

typedef enum { TO_NEAREST, TO_ZERO, DOWNWARD, UPWARD } Rounding;

typedef enum { EXITED, AT_BARRIER, AT_WARP_INSTRUCTION, AT_STORE } State;

typedef struct {
  // These change with the thread that runs.
  u32 tid[3], lane;
  Offer *own_offer;
  // Both are set when a warp's instruction resumes.
  const Offer *offers;
  u32 arrived;

  u32 ctaid[3], ntid[3], nctaid[3];
  bool is_reordered;  // Whether threads take their turns backwards, and end each one at a store.
  u32 undefined;      // What a thread reads where PTX leaves the value undefined.
  u64 instructions, global_bytes;
  u64 parameters[REGION_COUNT - FIRST_BUFFER];
  Region regions[REGION_COUNT];

  // `key` is a barrier's number, or the mask of the lanes that take part.
  void (*wait)(State state, u32 key, const char *instruction);
  void (*round)(Rounding);
  __attribute__((noreturn)) void (*fail)(const char *format, ...);
  __attribute__((noreturn)) void (*fail_access)(u64 address, u32 size, const char *instruction);
} Launch;

// A translated module has one for each kernel, under the kernel's name.
typedef struct {
  const char *name;
  void (*run_thread)(Launch *);
  bool waits;  // Whether a thread ever waits for another.
  u32 parameter_count;
  const u8 *parameter_sizes;
  u32 max_threads, static_shared_bytes, max_shared_bytes, local_bytes;
  Region variables;
} Kernel;
