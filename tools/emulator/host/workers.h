// The QEMU processes. They start with this program, and end with it however it ends.
#pragma once

#include <stdbool.h>

// A claimed worker, and its slot, are the caller's until it is released.
int worker_claim(void);
int worker_try_claim(void);  // -1 if all are taken.
void worker_release(int worker);

// Has a worker serve the request in its slot.
void worker_start(int worker);

// Waits for its answer. If it dies instead, `ending` is its exit status, or minus its signal.
bool worker_wait(int worker, int *ending);

// Waits until some claimed worker has answered or died. -1 if none is claimed. For one thread only.
int worker_next_to_answer(void);
