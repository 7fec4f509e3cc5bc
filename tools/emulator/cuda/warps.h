// Instructions in which threads wait for each other. In a warp, each lane makes an offer and
// waits, and then computes its own result from the offers of all.
#pragma once

#include "cuda/kernel.h"

static void barrier(Launch *launch, u32 number, const char *instruction) {
  launch->wait(AT_BARRIER, number, instruction);
}

static void exchange(Launch *launch, u32 word, u32 members, const char *instruction) {
  launch->own_offer->word = word;
  launch->wait(AT_WARP_INSTRUCTION, members, instruction);
}

typedef enum { SHUFFLE_up, SHUFFLE_down, SHUFFLE_bfly, SHUFFLE_idx } Shuffle;

INLINE u32 shuffled(Launch *launch, Shuffle mode, s32 b, s32 c, bool *is_in_range) {
  s32 lane = launch->lane, segment = c >> 8 & 31, first = lane & segment;
  s32 limit = first | (c & 31 & ~segment);
  b &= 31;
  s32 source = mode == SHUFFLE_up     ? lane - b
               : mode == SHUFFLE_down ? lane + b
               : mode == SHUFFLE_bfly ? lane ^ b
                                      : first | (b & ~segment);
  *is_in_range = mode == SHUFFLE_up ? source >= limit : source <= limit;
  if (!*is_in_range) source = lane;
  return launch->arrived >> source & 1 ? launch->offers[source].word : launch->undefined;
}

static u32 ballot(Launch *launch) {
  u32 votes = 0;
  for (int lane = 0; lane < WARP_SIZE; lane++) votes |= (u32) !!launch->offers[lane].word << lane;
  return votes & launch->arrived;
}

// `formula` combines `a`, the result so far, with `b`, the next lane's offer.
#define REDUCED(type, formula)                           \
  ({                                                     \
    u32 rest = launch->arrived;                          \
    type a = launch->offers[__builtin_ctz(rest)].word;   \
    while ((rest &= rest - 1)) {                         \
      type b = launch->offers[__builtin_ctz(rest)].word; \
      a = (formula);                                     \
    }                                                    \
    a;                                                   \
  })

// mma.m16n8k16, which adds a 16x16 matrix times a 16x8 matrix to `sums`. Four lanes make a group.
// A group has rows g and g + 8 of the first matrix and of the sums, and column g of the second.
static void multiply_fragments(Launch *launch, Offer own, float sums[4], const char *instruction) {
  *launch->own_offer = own;
  launch->wait(AT_WARP_INSTRUCTION, ~0u, instruction);
  if (launch->arrived != ~0u) {
    launch->fail("has a warp in which some threads never reach `%s`", instruction);
  }
  const Offer *rows = &launch->offers[launch->lane & ~3];
  const Offer *columns = &launch->offers[launch->lane % 4 * 8];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    double sum = sums[i];
#pragma unroll
    for (int member = 0; member < 4; member++) {
      const float *a = &rows[member].fragments.a[i / 2 * 2];
      const float *b = columns[i % 2 * 4 + member].fragments.b;
      sum +=
          ((double)a[0] * b[0] + (double)a[1] * b[1]) + ((double)a[4] * b[2] + (double)a[5] * b[3]);
    }
    sums[i] = sum;
  }
}
