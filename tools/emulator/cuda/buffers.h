// The GPU's memory, which is the process's own.
#pragma once

#include "cuda/kernel.h"

// The allocation that has this address, or that ends at it. Without one, its size is 0.
Region buffer_at(u64 address);

// Memory for free() to take back. Without any, it ends the process.
void *allocate(u64 size);
