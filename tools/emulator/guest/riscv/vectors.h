// Copies vector instructions in forms that have the same effect, and that QEMU runs faster.
//
// QEMU leaves its translated code for each vsetivli, each read of vlenb and each vector load, which
// takes as long as 50 scalar instructions. IREE's kernels do all three for single elements.
#pragma once

#include "guest/system.h"

// Copies a 4-byte instruction that doesn't jump. It may put off a vsetivli.
void copy_vector_or_scalar(uint32_t word);

// Emits a vsetivli that was put off. Call it before a branch.
void settle_vector_type(void);

// The same, and assumes nothing more. Call it where a jump may arrive.
void forget_vector_type(void);
