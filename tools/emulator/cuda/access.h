// Loads and stores, each of which is checked.
#pragma once

#include "cuda/kernel.h"

INLINE u8 *reach(Launch *launch, u32 region, u64 offset, u32 size, bool writes,
                 const char *instruction) {
  // LLVM widens a load past its buffer's end if it stays aligned, and ignores the extra bytes.
  u64 end = launch->regions[region].size + (writes ? 0 : size - 1);
  // The rotation makes a misaligned offset huge, so that one comparison finds both faults.
  u32 shift = __builtin_ctz(size);
  if (__builtin_rotateright64(offset, shift) >= end >> shift) {
    launch->fail_access(START_OF(region) + offset, size, instruction);
  }
  if (writes && region != LOCAL) {
    launch->regions[region].is_written = true;
    if (__builtin_expect(launch->is_reordered, false)) launch->wait(AT_STORE, 0, instruction);
  }
  return launch->regions[region].start + offset;
}

INLINE u32 region_of(u64 address) { return address >> OFFSET_BITS; }
INLINE u64 offset_of(u64 address) { return address & (START_OF(1) - 1); }
INLINE bool is_global(u64 address) { return region_of(address) >= VARIABLES; }
