// Makes kernels count their own instructions, so that a count owes nothing to QEMU.
//
// Number the instructions in the order of their addresses. A straight run from instruction a to
// instruction b executes b + 1 - a of them. So it is enough that each jump, when it is taken, adds
// its own number plus 1 to a counter, and subtracts the number of its target.
#pragma once

#include "guest/loader.h"

// Returns NULL, or why it can't be done.
const char *add_counting(Executable *);

// Runs one workgroup, and sets `instructions`. Returns what the kernel returns.
int run_counted(const Executable *, Kernel, const Environment *, const Dispatch *,
                const Workgroup *, uint64_t *instructions);
