// What the emulated CPU has beyond the base instructions that the guest is built for.
#pragma once

#include "guest/system.h"

#if __riscv_xlen == 32
#define LOAD "lw"
#define STORE "sw"
#else
#define LOAD "ld"
#define STORE "sd"
#endif

// Assembly that needs an extension.
#define WITH(extension, text) ".option push\n.option arch, +" extension "\n" text "\n.option pop"

extern _Bool has_floats;
extern Word vector_bytes;  // 0 without vectors.

// Sets those two.
void probe_cpu(void);

// Whether vsetvli accepts this element width and grouping. The CPU must have vectors.
_Bool supports_vector_type(Word type);
