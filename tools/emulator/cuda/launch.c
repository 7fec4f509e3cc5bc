// Launches a kernel: checks its limits, runs its blocks in turn, and traces what they did.

#include <fenv.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/access.h"
#include "cuda/api.h"
#include "cuda/block.h"
#include "cuda/buffers.h"
#include "host/trace.h"

static const u32 max_block[] = {1024, 1024, 64}, max_grid[] = {INT32_MAX, 65535, 65535};

static Launch launch;
static const Kernel *kernel;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noreturn)) static void fail(const char *format, ...) {
  char cause[400];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(cause, sizeof cause, format, arguments);
  trace_fatal("fault\t%s\t%s", kernel->name, cause);
}

__attribute__((noreturn)) static void fail_access(u64 address, u32 size, const char *instruction) {
  // An offset that is below zero has borrowed from the region's number.
  s64 offset = (s64)(address << (64 - OFFSET_BITS)) >> (64 - OFFSET_BITS);
  u32 region = region_of(address - offset);
  const char *names[] = {[SHARED] = "shared memory",
                         [LOCAL] = "local memory",
                         [VARIABLES] = "the module's constants",
                         [FIRST_BUFFER] = "its buffer"};
  u64 limit = launch.regions[region].size;
  if (region == NOWHERE || (region >= FIRST_BUFFER && !limit)) {
    fail("uses an address that is in no buffer, at `%s`", instruction);
  }
  const char *name = names[region < FIRST_BUFFER ? region : FIRST_BUFFER];
  if ((u64)offset < limit && offset % size) {
    fail("makes a misaligned access of %u bytes at offset %" PRId64 " of %s, at `%s`", size, offset,
         name, instruction);
  }
  fail("reaches outside %s: %u bytes at offset %" PRId64 " of %" PRIu64 ", at `%s`", name, size,
       offset, limit, instruction);
}

static void set_rounding(Rounding rounding) {
  const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
  fesetround(modes[rounding]);
}

static void check_size(const char *what, const u32 size[3], const u32 limit[3]) {
  for (int axis = 0; axis < 3; axis++) {
    if (size[axis] && size[axis] <= limit[axis]) continue;
    fail("is launched with a %s of %ux%ux%u, and the limits are from 1 to %ux%ux%u", what, size[0],
         size[1], size[2], limit[0], limit[1], limit[2]);
  }
}

static void check_limits(u64 shared_bytes) {
  check_size("grid", launch.nctaid, max_grid);
  check_size("block", launch.ntid, max_block);
  u32 threads = launch.ntid[0] * launch.ntid[1] * launch.ntid[2];
  u32 limit = kernel->max_threads < MAX_THREADS ? kernel->max_threads : MAX_THREADS;
  if (threads > limit) {
    fail("is launched with %u threads in a block, and its limit is %u", threads, limit);
  }
  if (shared_bytes > kernel->max_shared_bytes) {
    fail("needs %" PRIu64 " bytes of shared memory, and its target has %u", shared_bytes,
         kernel->max_shared_bytes);
  }
}

// IREE's other parameters have 32 bits, so each that has 64 is a pointer.
static void bind(void **parameters) {
  for (u32 number = 0; number < kernel->parameter_count; number++) {
    u64 *parameter = &launch.parameters[number];
    memcpy(parameter, parameters[number], kernel->parameter_sizes[number]);
    if (kernel->parameter_sizes[number] != sizeof(u64)) continue;
    Region buffer = launch.regions[FIRST_BUFFER + number] = buffer_at(*parameter);
    if (buffer.start) *parameter += START_OF(FIRST_BUFFER + number) - (u64)buffer.start;
  }
}

static u64 digest_of_written() {
  u64 digest = 0;
  for (Region *region = &launch.regions[FIRST_BUFFER]; region < &launch.regions[REGION_COUNT];
       region++) {
    for (u64 at = 0; region->is_written && at < region->size; at++) {
      digest = (digest ^ region->start[at]) * 0x100000001b3;
    }
  }
  return digest;
}

static void run_blocks() {
  prepare_threads(&launch, kernel);
  const u32 *size = launch.nctaid;
  u64 count = (u64)size[0] * size[1] * size[2];
  for (u64 turn = 0; turn < count; turn++) {
    u64 number = in_turn(&launch, turn, count);
    u32 ctaid[] = {number % size[0], number / size[0] % size[1], number / size[0] / size[1]};
    memcpy(launch.ctaid, ctaid, sizeof ctaid);
    run_block();
  }
}

API cuLaunchKernel(const Kernel *launched, u32 grid_x, u32 grid_y, u32 grid_z, u32 block_x,
                   u32 block_y, u32 block_z, u32 dynamic_shared_bytes, void *, void **parameters,
                   void **) {
  pthread_mutex_lock(&lock);
  kernel = launched;
  launch = (Launch){
      .ntid = {block_x, block_y, block_z},
      .nctaid = {grid_x, grid_y, grid_z},
      .is_reordered = getenv("EMULATOR_REORDERED"),
      .undefined = undefined(),
      .regions[VARIABLES] = kernel->variables,
      .round = set_rounding,
      .fail = fail,
      .fail_access = fail_access,
  };
  u64 shared_bytes = (u64)kernel->static_shared_bytes + dynamic_shared_bytes;
  check_limits(shared_bytes);
  launch.regions[SHARED] = (Region){.start = allocate(shared_bytes), .size = shared_bytes};
  bind(parameters);
  run_blocks();
  free(launch.regions[SHARED].start);
  trace("launch\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64, kernel->name, launch.instructions,
        launch.global_bytes, getenv("EMULATOR_DIGESTS") ? digest_of_written() : 0);
  pthread_mutex_unlock(&lock);
  return CUDA_SUCCESS;
}
