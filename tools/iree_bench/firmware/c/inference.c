// All of a library but IREE's kernels. It calls them in the order that the generated tables give.
#include "kernel_abi.h"

#define ALIGNMENT 64
#define IN_WEIGHTS 0x80000000u  // In the offset of a binding that isn't in the arena.
#define KERNEL(function, symbol)                                                    \
  [[gnu::visibility("hidden")]] int function(const Environment *, const Dispatch *, \
                                             const Workgroup *) __asm__(symbol)

// Its constants, and then its bindings' offsets, come next in the table of operands.
typedef struct {
  Kernel kernel;
  uint32_t count_x, count_y;
  uint16_t count_z;
  uint8_t constant_count, binding_count;
} Step;

typedef uint32_t __attribute__((may_alias)) Word;

// Its constants are a size, and 8 bytes to repeat.
[[maybe_unused]] static int fill(const Environment *, const Dispatch *dispatch, const Workgroup *) {
  uint8_t *target = dispatch->bindings[0];
  uint32_t size = dispatch->constants[0], at = 0;
  const uint32_t *pattern = dispatch->constants + 1, low = pattern[0], high = pattern[1];
  if ((uintptr_t)target % sizeof(Word) == 0)
    for (; at < size / 8 * 8; at += 8)
      *(Word *)(target + at) = low, *(Word *)(target + at + 4) = high;
  for (; at < size; ++at) target[at] = ((const uint8_t *)pattern)[at % 8];
  return 0;
}

// Its constant is a size.
[[maybe_unused]] static int copy(const Environment *, const Dispatch *dispatch, const Workgroup *) {
  const uint8_t *source = dispatch->bindings[0];
  uint8_t *target = dispatch->bindings[1];
  uint32_t size = dispatch->constants[0], at = 0;
  if (((uintptr_t)source | (uintptr_t)target) % sizeof(Word) == 0)
    for (; at < size / 4 * 4; at += 4) *(Word *)(target + at) = *(const Word *)(source + at);
  for (; at < size; ++at) target[at] = source[at];
  return 0;
}

#include "tables.inc"

// Not #embed, which takes the compiler many times the file's size in memory.
__asm__(
    ".pushsection .rodata.weights, \"a\"\n"
    ".balign 64\n"
    "weights: .incbin \"weights.bin\"\n"
    ".popsection");
[[gnu::visibility("hidden")]] extern const uint8_t weights[];

// The emulator tells the steps apart by the calls of this function.
[[gnu::noinline]] int call_kernel(const Step *step, const uint32_t *constants, uint8_t *arena) {
  alignas(16) static const Environment environment;
  void *bindings[MOST_BINDINGS];
  for (int i = 0; i < step->binding_count; ++i) {
    uint32_t offset = constants[step->constant_count + i];
    bindings[i] = offset & IN_WEIGHTS ? (uint8_t *)weights + (offset ^ IN_WEIGHTS) : arena + offset;
  }
  const Grid grid = {1,
                     1,
                     1,
                     step->constant_count,
                     step->count_x,
                     step->count_y,
                     step->count_z,
                     1,
                     step->binding_count};
  alignas(16) const Dispatch dispatch = {grid, constants, bindings, NULL};
  alignas(16) Workgroup group = {{0, 0, 0, 0}, 0, arena + SCRATCH_OFFSET, SCRATCH_SIZE};
  for (group.id.z = 0; group.id.z < grid.count_z; ++group.id.z)
    for (group.id.y = 0; group.id.y < grid.count_y; ++group.id.y)
      for (group.id.x = 0; group.id.x < grid.count_x; ++group.id.x)
        if (step->kernel(&environment, &dispatch, &group)) return 1;
  return 0;
}

[[gnu::always_inline]] static int take_steps(const Step *step, const uint32_t *next, void *arena) {
  if ((uintptr_t)arena % ALIGNMENT) return 1;
  for (; step->kernel; ++step) {
    if (call_kernel(step, next, arena)) return 2;
    next += step->constant_count + step->binding_count;
  }
  return 0;
}

int RUN(void *arena) { return take_steps(run_steps, run_operands, arena); }

#ifdef RESET
int RESET(void *arena) { return take_steps(reset_steps, reset_operands, arena); }
#endif
