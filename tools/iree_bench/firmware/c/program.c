// The program in which qemu-user runs a library. It has no data of its own, and an inference gets
// only the RAM that is asked for, between two guards:
//
//     guard | stack | arena | guard
//
// Standard input has a Request, a Place for each input, output and gap, and then each inference's
// inputs. Standard output gets each inference's outputs, and then the depth of its stack if that is
// wanted.
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t Word;

typedef struct {
  int32_t stack_size;
  uint32_t arena_size;
  // A guard starts at a page, so only one end of the RAM can touch one. This puts the arena's
  // there.
  uint32_t measures_stack;
  uint32_t resets;  // Whether to reset the state before the first inference.
  // The gaps are the parts of the arena that hold no state. Each inference finds them overwritten.
  uint32_t input_count, output_count, gap_count;
} Request;

typedef struct {
  uint32_t offset, size;
} Place;

enum { GUARD_SIZE = 1 << 20, LARGEST_PAGE = 1 << 16, PAINT = 0x5AA5C33C };
enum { BAD_REQUEST = 100 };

int RUN(void *arena);
#ifdef RESET
int RESET(void *arena);
#else
#define RESET(arena) 0
#endif
// The number comes last, which leaves the other arguments in the registers where Linux wants them.
Word system_call(Word, Word, Word, Word, Word, Word, Word number);
// The stack grows down from the arena's start.
int run_on_own_stack(void *arena, int (*run)(void *));

#if defined(__x86_64__)
enum { READ = 0, WRITE = 1, MMAP = 9, MPROTECT = 10, EXIT = 60 };
__asm__(
    ".globl _start\n"
    "_start: call serve\n"
    "system_call: mov %rcx, %r10; mov 8(%rsp), %rax; syscall; ret\n"
    "run_on_own_stack: push %rbx; mov %rsp, %rbx; mov %rdi, %rsp; call *%rsi\n"
    "mov %rbx, %rsp; pop %rbx; ret");
#elif defined(__aarch64__)
enum { READ = 63, WRITE = 64, MMAP = 222, MPROTECT = 226, EXIT = 93 };
__asm__(
    ".globl _start\n"
    "_start: bl serve\n"
    "system_call: mov x8, x6\n svc 0\n ret\n"
    "run_on_own_stack: stp x19, x30, [sp, -16]!\n mov x19, sp\n mov sp, x0\n blr x1\n"
    "mov sp, x19\n ldp x19, x30, [sp], 16\n ret");
#elif defined(__arm__)
enum { READ = 3, WRITE = 4, MMAP = 192, MPROTECT = 125, EXIT = 1 };
__asm__(
    ".globl _start\n"
    ".type _start, %function\n .type system_call, %function\n .type run_on_own_stack, %function\n"
    "_start: bl serve\n"
    "system_call: push {r4, r5, r7, lr}\n ldr r4, [sp, 16]\n ldr r5, [sp, 20]\n ldr r7, [sp, 24]\n"
    "svc 0\n pop {r4, r5, r7, pc}\n"
    "run_on_own_stack: push {r4, lr}\n mov r4, sp\n mov sp, r0\n blx r1\n mov sp, r4\n pop {r4, "
    "pc}");
#else
enum { READ = 63, WRITE = 64, MMAP = 222, MPROTECT = 226, EXIT = 93 };
#if __riscv_xlen == 32
#define SAVE "sw"
#define RESTORE "lw"
#else
#define SAVE "sd"
#define RESTORE "ld"
#endif
__asm__(
    ".globl _start\n"
    "_start: call serve\n"
    "system_call: mv a7, a6\n ecall\n ret\n"
    "run_on_own_stack: addi sp, sp, -16\n" SAVE " ra, 0(sp)\n" SAVE
    " s1, 8(sp)\n"
    "mv s1, sp\n mv sp, a0\n jalr a1\n mv sp, s1\n" RESTORE " ra, 0(sp)\n" RESTORE
    " s1, 8(sp)\n"
    "addi sp, sp, 16\n ret");
#endif

[[noreturn]] static void exit_with(int status) {
  for (;;) system_call(status, 0, 0, 0, 0, 0, EXIT);
}

// Reads or writes all of it. The end of the input is the end of the program.
static void transfer(Word call, void *data, Word size) {
  for (uint8_t *at = data; size;) {
    intptr_t done = system_call(call == WRITE, (Word)at, size, 0, 0, 0, call);
    if (done < 0) (void)*(volatile uint8_t *)at;  // Linux only reports a guard, and this faults.
    if (done <= 0) exit_with(done ? BAD_REQUEST : 0);
    at += done, size -= done;
  }
}

static uint8_t *guarded_ram(Word size, bool ends_at_guard) {
  enum { READ_WRITE = 3, PRIVATE_ANONYMOUS = 0x22 };
  Word pages = (size + LARGEST_PAGE - 1) & -(Word)LARGEST_PAGE;
  Word start = system_call(0, pages + 2 * GUARD_SIZE, 0, PRIVATE_ANONYMOUS, -1, 0, MMAP);
  start = (start + GUARD_SIZE) & -(Word)LARGEST_PAGE;
  if (pages && system_call(start, pages, READ_WRITE, 0, 0, 0, MPROTECT)) exit_with(BAD_REQUEST);
  return (uint8_t *)start + (ends_at_guard ? pages - size : 0);
}

static void paint(uint8_t *start, int32_t size) {
  for (int32_t at = 0; at < size; at += sizeof(uint32_t)) *(uint32_t *)(start + at) = PAINT;
}

[[noreturn]] void serve(void) {
  Request request;
  transfer(READ, &request, sizeof request);
  Place places[request.input_count + request.output_count + request.gap_count];
  transfer(READ, places, sizeof places);
  int32_t size = request.stack_size + request.arena_size;
  uint8_t *ram = guarded_ram(size > 0 ? size : 0, request.measures_stack);
  uint8_t *arena = ram + request.stack_size;
  const Place *gaps = places + request.input_count + request.output_count;
  paint(ram, size);
  if (request.resets && RESET(arena)) exit_with(BAD_REQUEST);
  for (uint8_t begin;;) {
    transfer(READ, &begin, 1);  // A model may have no inputs to tell that by.
    paint(ram, request.stack_size);
    for (uint32_t i = 0; i < request.gap_count; ++i) paint(arena + gaps[i].offset, gaps[i].size);
    const Place *place = places;
    for (uint32_t i = 0; i < request.input_count; ++i, ++place)
      transfer(READ, arena + place->offset, place->size);
    int status = run_on_own_stack(arena, RUN);
    if (status) exit_with(status);
    for (uint32_t i = 0; i < request.output_count; ++i, ++place)
      transfer(WRITE, arena + place->offset, place->size);
    if (!request.measures_stack) continue;
    const uint32_t *word = (uint32_t *)ram;
    while (*word == PAINT) ++word;
    uint32_t depth = arena - (uint8_t *)word;
    transfer(WRITE, &depth, sizeof depth);
  }
}
