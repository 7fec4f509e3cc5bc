// Usually a thread runs until it must wait, and a warp until its threads are at a barrier. That
// is as far from a real GPU's lockstep as PTX allows. A reordered launch is close to lockstep,
// since a thread also gives way before each store. So a race gives the two different results.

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
static Thread threads[MAX_THREADS], *current, driver;
static u32 thread_count, warp_count;

// Each mask has a bit for each lane.
typedef struct {
  Thread *lanes;
  u32 live, exchanging, awaiting_turn;
} Warp;

static Warp warps[MAX_THREADS / WARP_SIZE], *warp;  // In the order of their turns.
static u32 ready;  // The lanes of `warp` that are yet to run in its turn.
static Offer offers[WARP_SIZE];

#define FOR_EACH_LANE(lane, mask) \
  for (u32 rest = (mask), lane; rest && (lane = __builtin_ctz(rest), true); rest &= rest - 1)

static bool has_same_opcode(const char *first, const char *second) {
  return first == second || !strncmp(first, second, strcspn(first, " ") + 1);
}

// Lets a lane and its partners go on, if each of those waits for the same thing or has exited.
static void release_lanes(u32 lane) {
  Thread *lanes = warp->lanes;
  Wait wait = lanes[lane].wait;
  u32 partners = wait.key & warp->live;
  if (!(partners >> lane & 1)) {
    launch->fail("has a thread that isn't in its own mask, at `%s`", wait.instruction);
  }
  if (partners & ~warp->exchanging) return;
  FOR_EACH_LANE(other, partners) {
    const Wait *theirs = &lanes[other].wait;
    if (theirs->key != wait.key || !has_same_opcode(theirs->instruction, wait.instruction)) return;
  }
  FOR_EACH_LANE(other, partners) {
    offers[other] = lanes[other].offer;
    lanes[other].arrived = partners;
  }
  warp->exchanging &= ~partners;
  ready |= partners;
}

static void give_turn(Warp *next) {
  warp = next;
  ready = warp->awaiting_turn;
  warp->awaiting_turn = 0;
}

static void start_all_warps() {
  for (u32 turn = 0; turn < warp_count; turn++) {
    u32 first = in_turn(launch, turn, warp_count) * WARP_SIZE;
    u32 all = thread_count - first < WARP_SIZE ? (1u << (thread_count - first)) - 1 : ~0u;
    warps[turn] = (Warp){.lanes = &threads[first], .live = all, .awaiting_turn = all};
  }
  give_turn(warps);
}

// Returns false if every thread has exited.
static bool are_all_at_barrier() {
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
  for (u32 untried = warp->exchanging; untried; untried &= (untried - 1) & warp->exchanging) {
    release_lanes(__builtin_ctz(untried));
  }
  if (ready) return;
  if (warp->exchanging && !warp->awaiting_turn) {
    launch->fail("has a warp in which some threads never reach `%s`",
                 warp->lanes[__builtin_ctz(warp->exchanging)].wait.instruction);
  }
  for (u32 tried = 0; tried < warp_count && !ready; tried++) {
    give_turn(warp + 1 < warps + warp_count ? warp + 1 : warps);
  }
  if (!ready && are_all_at_barrier()) start_all_warps();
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
  u32 lane = launch->is_reordered ? WARP_SIZE - 1 - __builtin_clz(ready) : __builtin_ctz(ready);
  ready ^= 1u << lane;
  become(&warp->lanes[lane]);
  launch->own_offer = &current->offer;
  launch->arrived = current->arrived;
  RESUME(current);
}

static void wait(State state, u32 key, const char *instruction) {
  current->wait = (Wait){state, key, instruction};
  u32 own = 1u << current->lane;
  if (state == EXITED) warp->live ^= own;
  if (state == AT_WARP_INSTRUCTION) warp->exchanging |= own;
  if (state == AT_STORE) warp->awaiting_turn |= own;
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

static bool needs_stacks() { return kernel->waits || launch->is_reordered; }

static void make_stack(Thread *thread) {
  ucontext_t context;
  getcontext(&context);
  thread->stack = allocate(STACK_BYTES);
  context.uc_stack = (stack_t){.ss_sp = thread->stack, .ss_size = STACK_BYTES};
  makecontext(&context, thread_loop, 0);
  current = thread;
  if (!PAUSE(&driver)) setcontext(&context);
}

void prepare_threads(Launch *new_launch, const Kernel *new_kernel) {
  launch = new_launch, kernel = new_kernel;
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
    if (needs_stacks() && !thread->stack) make_stack(thread);
  }
}

void run_block() {
  memset(launch->regions[SHARED].start, (u8)launch->undefined, launch->regions[SHARED].size);
  for (u32 number = 0; kernel->local_bytes && number < thread_count; number++) {
    memset(threads[number].local, (u8)launch->undefined, kernel->local_bytes);
  }
  if (needs_stacks()) {
    start_all_warps();
    if (!PAUSE(&driver)) resume_next();
    return;
  }
  for (u32 number = 0; number < thread_count; number++) {
    become(&threads[number]);
    kernel->run_thread(launch);
  }
}
