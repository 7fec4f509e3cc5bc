// Steers RISC-V code around a fault in QEMU 7.
#pragma once

#include "guest/system.h"

// Edits the code in [start, end), and puts its detours from `next_free` on. Returns their end.
Word add_detours(Word start, Word end, Word next_free);
