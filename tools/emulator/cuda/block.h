// Runs the threads of one block, one at a time.
#pragma once

#include "cuda/kernel.h"

enum { MAX_THREADS = 1024 };

// The place, among `count`, of the one whose turn it is.
INLINE u64 in_turn(const Launch *launch, u64 turn, u64 count) {
  return launch->is_reordered ? count - 1 - turn : turn;
}

// Call it before a launch's first block.
void prepare_threads(Launch *launch, const Kernel *kernel);

// The one at the launch's `ctaid`.
void run_block();
