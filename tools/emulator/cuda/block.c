// A thread runs until it must wait, and a warp runs until its threads are at a barrier. That is
// as far from a real GPU's lockstep as PTX allows, so a missing barrier changes the result.

#include "cuda/block.h"

#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "cuda/buffers.h"

// It is no power of two, so that the stacks' tops don't compete for the same lines of the cache.
enum { STACK_BYTES = (1 << 20) + 320 };
enum { MAX_LOCAL_BYTES = 512 << 10 };

typedef struct {
  u32 tid[3];
  Wait wait;
  u32 arrived;
  Offer offer;
  u8 *local, *stack;
  // Switching with these takes no system call, unlike swapcontext.
  jmp_buf paused;
} Thread;

static Launch *launch;
static const Kernel *kernel;
static bool is_backwards;
static Thread threads[MAX_THREADS], *current;
static u32 thread_count;
static Offer offers[WARP_SIZE];
static jmp_buf scheduler;

static void wait(Wait why) {
  current->wait = why;
  if (!_setjmp(current->paused)) _longjmp(scheduler, 1);
}

static void thread_loop() {
  for (;;) {
    wait((Wait){.state = EXITED});
    kernel->run_thread(launch);
  }
}

static void make_stack(Thread *thread) {
  ucontext_t context;
  getcontext(&context);
  thread->stack = allocate(STACK_BYTES);
  context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
  makecontext(&context, thread_loop, 0);
  current = thread;
  if (!_setjmp(scheduler)) setcontext(&context);
}

void prepare_threads(Launch *new_launch, const Kernel *new_kernel, bool backwards) {
  launch = new_launch, kernel = new_kernel, is_backwards = backwards;
  if (kernel->local_bytes > MAX_LOCAL_BYTES) {
    launch->fail("needs %u bytes of local memory for each thread, and the limit is %u",
                 kernel->local_bytes, MAX_LOCAL_BYTES);
  }
  const u32 *size = launch->ntid;
  thread_count = size[0] * size[1] * size[2];
  launch->wait = wait;
  launch->offers = offers;
  launch->regions[LOCAL].size = kernel->local_bytes;
  for (u32 number = 0; number < thread_count; number++) {
    Thread *thread = &threads[number];
    u32 tid[] = {number % size[0], number / size[0] % size[1], number / size[0] / size[1]};
    memcpy(thread->tid, tid, sizeof tid);
    if (kernel->local_bytes && !thread->local) thread->local = allocate(MAX_LOCAL_BYTES);
    if (kernel->waits && !thread->stack) make_stack(thread);
  }
}

INLINE void become(u32 number) {
  current = &threads[number];
  memcpy(launch->tid, current->tid, sizeof launch->tid);
  launch->lane = number % WARP_SIZE;
  launch->regions[LOCAL].start = current->local;
}

static void resume(u32 number) {
  become(number);
  launch->own_offer = &current->offer;
  launch->arrived = current->arrived;
  if (!_setjmp(scheduler)) _longjmp(current->paused, 1);
}

static bool has_same_opcode(const char *first, const char *second) {
  return first == second || !strncmp(first, second, strcspn(first, " ") + 1);
}

// Lets a lane and its partners go on, if each of those waits for the same thing or has exited.
static bool release_lanes(Thread *warp, u32 size, u32 lane) {
  Wait wait = warp[lane].wait;
  if (!(wait.key >> lane & 1)) {
    launch->fail("has a thread that isn't in its own mask, at `%s`", wait.instruction);
  }
  u32 arrived = 0;
  for (u32 other = 0; other < size; other++) {
    const Wait *theirs = &warp[other].wait;
    if (!(wait.key >> other & 1) || theirs->state == EXITED) continue;
    if (theirs->state != AT_WARP_INSTRUCTION || theirs->key != wait.key ||
        !has_same_opcode(theirs->instruction, wait.instruction)) {
      return false;
    }
    arrived |= 1u << other;
  }
  for (u32 rest = arrived; rest; rest &= rest - 1) {
    Thread *thread = &warp[__builtin_ctz(rest)];
    offers[thread - warp] = thread->offer;
    thread->arrived = arrived;
    thread->wait.state = RUNNING;
  }
  return true;
}

static void run_warp(u32 first) {
  Thread *warp = &threads[first];
  u32 size = thread_count - first < WARP_SIZE ? thread_count - first : WARP_SIZE;
  const char *stuck_at;
  for (bool is_released = true; is_released;) {
    for (u32 turn = 0; turn < size; turn++) {
      u32 lane = in_turn(turn, size, is_backwards);
      if (warp[lane].wait.state == RUNNING) resume(first + lane);
    }
    is_released = false, stuck_at = nullptr;
    for (u32 lane = 0; lane < size; lane++) {
      if (warp[lane].wait.state != AT_WARP_INSTRUCTION) continue;
      stuck_at = warp[lane].wait.instruction;
      is_released |= release_lanes(warp, size, lane);
    }
  }
  if (stuck_at) launch->fail("has a warp in which some threads never reach `%s`", stuck_at);
}

// Returns false if every thread has exited.
static bool release_barrier() {
  Thread *waiting = threads, *end = threads + thread_count;
  while (waiting < end && waiting->wait.state == EXITED) waiting++;
  if (waiting == end) return false;
  Wait wait = waiting->wait;
  for (u32 number = 0; number < thread_count; number++) {
    Wait *theirs = &threads[number].wait;
    // Warps may wait for one barrier at different instructions, but a warp's lanes may not.
    const char *of_warp = threads[number / WARP_SIZE * WARP_SIZE].wait.instruction;
    if (theirs->state != AT_BARRIER || theirs->key != wait.key || theirs->instruction != of_warp) {
      launch->fail("has a barrier that thread %u of a block never reaches, at `%s`", number,
                   wait.instruction);
    }
    theirs->state = RUNNING;
  }
  return true;
}

void run_block() {
  memset(launch->regions[SHARED].start, (u8)launch->undefined, launch->regions[SHARED].size);
  for (u32 number = 0; kernel->local_bytes && number < thread_count; number++) {
    memset(threads[number].local, (u8)launch->undefined, kernel->local_bytes);
  }
  if (!kernel->waits) {
    for (u32 turn = 0; turn < thread_count; turn++) {
      become(in_turn(turn, thread_count, is_backwards));
      kernel->run_thread(launch);
    }
    return;
  }
  for (u32 number = 0; number < thread_count; number++) threads[number].wait.state = RUNNING;
  u32 warp_count = (thread_count + WARP_SIZE - 1) / WARP_SIZE;
  do {
    for (u32 turn = 0; turn < warp_count; turn++) {
      run_warp(in_turn(turn, warp_count, is_backwards) * WARP_SIZE);
    }
  } while (release_barrier());
}
