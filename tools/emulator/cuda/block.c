// A thread runs until it must wait, and a warp runs until its threads are at a barrier. That is
// as far from a real GPU's lockstep as PTX allows, so a missing barrier changes the result.

#include "cuda/block.h"

#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "cuda/buffers.h"

// Neither pair makes a system call, as swapcontext does. The first is faster, and only x86 has it.
#ifdef __x86_64__
#define PAUSE(thread) __builtin_setjmp((void **)(thread)->paused)
#define RESUME(thread) __builtin_longjmp((void **)(thread)->paused, 1)
#else
#define PAUSE(thread) _setjmp((thread)->paused)
#define RESUME(thread) _longjmp((thread)->paused, 1)
#endif

// It is no power of two, so that the stacks' tops don't compete for the same lines of the cache.
enum { STACK_BYTES = (1 << 20) + 320 };
enum { MAX_LOCAL_BYTES = 512 << 10 };

typedef struct {
  State state;
  u32 key;
  const char *instruction;
} Wait;

typedef struct {
  u32 tid[3], lane;
  Wait wait;
  u32 arrived;
  Offer offer;
  u8 *local, *stack;
  jmp_buf paused;
} Thread;

static Launch *launch;
static const Kernel *kernel;
static bool is_backwards;
static Thread threads[MAX_THREADS], *current, driver;
static u32 thread_count, warp_count;

// The warp whose turn it is. Each mask has a bit for each of its lanes.
static Thread *warp;
static u32 warp_turn, live, ready, exchanging;
static Offer offers[WARP_SIZE];

#define FOR_EACH_LANE(lane, mask) \
  for (u32 rest = (mask), lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

static void start_warp(u32 turn) {
  u32 first = in_turn(warp_turn = turn, warp_count, is_backwards) * WARP_SIZE;
  warp = &threads[first];
  ready = live = thread_count - first < WARP_SIZE ? (1u << (thread_count - first)) - 1 : ~0u;
}

static bool has_same_opcode(const char *first, const char *second) {
  return first == second || !strncmp(first, second, strcspn(first, " ") + 1);
}

// Lets a lane and its partners go on, if each of those waits for the same thing or has exited.
static void release_lanes(u32 lane) {
  Wait wait = warp[lane].wait;
  u32 partners = wait.key & live;
  if (!(partners >> lane & 1)) {
    launch->fail("has a thread that isn't in its own mask, at `%s`", wait.instruction);
  }
  if (partners & ~exchanging) return;
  FOR_EACH_LANE(other, partners) {
    const Wait *theirs = &warp[other].wait;
    if (theirs->key != wait.key || !has_same_opcode(theirs->instruction, wait.instruction)) return;
  }
  FOR_EACH_LANE(other, partners) {
    offers[other] = warp[other].offer;
    warp[other].arrived = partners;
  }
  exchanging &= ~partners;
  ready |= partners;
}

// Returns false if every thread has exited.
static bool release_barrier() {
  Thread *waiting = threads, *end = threads + thread_count;
  while (waiting < end && waiting->wait.state == EXITED) waiting++;
  if (waiting == end) return false;
  for (Thread *thread = threads; thread < end; thread++) {
    // Warps may wait for one barrier at different instructions, but a warp's lanes may not.
    if (thread->wait.state != AT_BARRIER || thread->wait.key != waiting->wait.key ||
        thread->wait.instruction != (thread - thread->lane)->wait.instruction) {
      launch->fail("has a barrier that thread %td of a block never reaches, at `%s`",
                   thread - threads, waiting->wait.instruction);
    }
  }
  return true;
}

// Makes some lanes ready, unless the block is done.
static __attribute__((noinline)) void find_ready_lanes() {
  if (exchanging) {
    for (u32 untried = exchanging; untried; untried &= (untried - 1) & exchanging) {
      release_lanes(__builtin_ctz(untried));
    }
    if (ready) return;
    launch->fail("has a warp in which some threads never reach `%s`",
                 warp[__builtin_ctz(exchanging)].wait.instruction);
  }
  if (warp_turn + 1 < warp_count) {
    start_warp(warp_turn + 1);
  } else if (release_barrier()) {
    start_warp(0);
  }
}

INLINE void become(Thread *thread) {
  current = thread;
  __builtin_memcpy(launch->tid, thread->tid, sizeof launch->tid);
  launch->lane = thread->lane;
  launch->regions[LOCAL].start = thread->local;
}

// The builtin that resumes can't be in the function that has the one that pauses.
static __attribute__((noinline)) void resume_next() {
  if (!ready) find_ready_lanes();
  if (!ready) RESUME(&driver);
  u32 lane = is_backwards ? WARP_SIZE - 1 - __builtin_clz(ready) : __builtin_ctz(ready);
  ready ^= 1u << lane;
  become(&warp[lane]);
  launch->own_offer = &current->offer;
  launch->arrived = current->arrived;
  RESUME(current);
}

static void wait(State state, u32 key, const char *instruction) {
  current->wait = (Wait){state, key, instruction};
  if (state == EXITED) live ^= 1u << current->lane;
  if (state == AT_WARP_INSTRUCTION) exchanging |= 1u << current->lane;
  if (!PAUSE(current)) resume_next();
}

static __attribute__((noinline)) void resume_driver() { RESUME(&driver); }

static void thread_loop() {
  if (!PAUSE(current)) resume_driver();
  for (;;) {
    kernel->run_thread(launch);
    wait(EXITED, 0, nullptr);
  }
}

static void make_stack(Thread *thread) {
  ucontext_t context;
  getcontext(&context);
  thread->stack = allocate(STACK_BYTES);
  context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
  makecontext(&context, thread_loop, 0);
  current = thread;
  if (!PAUSE(&driver)) setcontext(&context);
}

void prepare_threads(Launch *new_launch, const Kernel *new_kernel, bool backwards) {
  launch = new_launch, kernel = new_kernel, is_backwards = backwards;
  if (kernel->local_bytes > MAX_LOCAL_BYTES) {
    launch->fail("needs %u bytes of local memory for each thread, and the limit is %u",
                 kernel->local_bytes, MAX_LOCAL_BYTES);
  }
  const u32 *size = launch->ntid;
  thread_count = size[0] * size[1] * size[2];
  warp_count = (thread_count + WARP_SIZE - 1) / WARP_SIZE;
  launch->wait = wait;
  launch->offers = offers;
  launch->regions[LOCAL].size = kernel->local_bytes;
  for (u32 number = 0; number < thread_count; number++) {
    Thread *thread = &threads[number];
    u32 tid[] = {number % size[0], number / size[0] % size[1], number / size[0] / size[1]};
    memcpy(thread->tid, tid, sizeof tid);
    thread->lane = number % WARP_SIZE;
    if (kernel->local_bytes && !thread->local) thread->local = allocate(MAX_LOCAL_BYTES);
    if (kernel->waits && !thread->stack) make_stack(thread);
  }
}

void run_block() {
  memset(launch->regions[SHARED].start, (u8)launch->undefined, launch->regions[SHARED].size);
  for (u32 number = 0; kernel->local_bytes && number < thread_count; number++) {
    memset(threads[number].local, (u8)launch->undefined, kernel->local_bytes);
  }
  if (kernel->waits) {
    start_warp(0);
    if (!PAUSE(&driver)) resume_next();
    return;
  }
  for (u32 turn = 0; turn < thread_count; turn++) {
    become(&threads[in_turn(turn, thread_count, is_backwards)]);
    kernel->run_thread(launch);
  }
}
