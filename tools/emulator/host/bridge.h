// Preloaded into IREE's stock runtime, this hands each workgroup to a guest under QEMU.
#pragma once

#include "kernel_abi.h"

// Mirrors the executable at `offset` in the real module, with kernels that forward to the guests.
const Library *bridge_load(uint32_t version, const Environment *, uint64_t offset, uint64_t size);
