// The GPU's memory, which is the process's own.
#pragma once

#include "cuda/kernel.h"

// The allocation that has this address, or that ends at it. Without one, its size is 0.
Region buffer_at(u64 address);

// What a thread reads where PTX leaves the value undefined.
u32 undefined();

// Memory for free() to take back, which undefined bytes follow. Without any, it ends the process.
void *allocate(u64 size);
