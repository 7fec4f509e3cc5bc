// Every instruction has 4 bytes, so its address serves as its number, and each jump is replaced in
// place by a jump to code that counts it.
#include "guest/counting.h"

#include "guest/clean_call.h"

enum { X0 = 0, X1 = 1 };
enum : uint32_t { B = 0x14000000, BL = 0x94000000, BLR = 0xd63f0000 };

#define JUMP_REACH (128 << 20)

Word counter;

static uint32_t jump(uint32_t opcode, Word from, Word target) {
  return opcode | ((target - from) >> 2 & 0x3ffffff);
}

static void emit_jump(uint32_t opcode, Word target) { emit(jump(opcode, code_cursor, target), 4); }

static void emit_address(int destination, Word address) {
  emit(0xd2800000 | (address & 0xffff) << 5 | destination, 4);  // movz
  emit(0xf2a00000 | (address >> 16) << 5 | destination, 4);     // movk
}

// Adds `next` to the counter, and subtracts `target`, or else the register `base`.
static void emit_count(Word next, Word target, int base) {
  emit(0xa9bf07e0, 4);  // stp x0, x1, [sp, #-16]!
  if (target)
    emit_address(X0, target);
  else
    emit(0xaa0003e0 | base << 16, 4);  // mov x0, base
  emit_address(X1, next);
  emit(0xcb000020, 4);  // sub x0, x1, x0
  emit_address(X1, (Word)&counter);
  emit(0xf9400021, 4);  // ldr x1, [x1]
  emit(0x8b010000, 4);  // add x0, x0, x1
  emit_address(X1, (Word)&counter);
  emit(0xf9000020, 4);  // str x0, [x1]
  emit(0xa8c107e0, 4);  // ldp x0, x1, [sp], #16
}

static void emit_counted_jump(uint32_t opcode, Word next, Word target) {
  emit_count(next, target, 0);
  emit_jump(opcode, target);
}

// The width of a conditional branch's offset, or 0 for any other instruction.
static int branch_width(uint32_t word) {
  if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) return 19;  // b.cond, cbz, cbnz
  return (word & 0x7e000000) == 0x36000000 ? 14 : 0;                       // tbz, tbnz
}

// Emits what stands for a jump, and nothing for any other instruction.
static void emit_replacement(Word at, uint32_t word) {
  const Word next = at + 4;
  const int width = branch_width(word);
  if (width) {
    const uint32_t field = ((1 << width) - 1) << 5;
    emit((word & ~field) | 2 << 5, 4);  // If taken, it skips the next instruction.
    emit_jump(B, next);
    emit_counted_jump(B, next, at + 4 * ((int32_t)(word << (27 - width)) >> (32 - width)));
  } else if ((word & 0x7c000000) == B) {
    emit_counted_jump(word & BL, next, at + 4 * ((int32_t)(word << 6) >> 6));
  } else if ((word & 0xff9ffc1f) == 0xd61f0000) {  // br, blr, ret
    emit_count(next, 0, word >> 5 & 31);
    emit(word, 4);
  }
  // A call returns to here.
  if ((word & 0xfc000000) == BL || (word & 0xfffffc1f) == BLR)
    emit_counted_jump(B, code_cursor, next);
}

const char *add_counting(Executable *executable) {
  for (Word at = executable->code; at < executable->code + executable->code_size; at += 4) {
    uint32_t *word = (uint32_t *)at;
    if ((*word & 0xfe1ff800) == 0xd61f0800) return "its kernels authenticate their jumps";
    const Word replacement = code_cursor;
    emit_replacement(at, *word);
    if (code_cursor != replacement) *word = jump(B, at, replacement);
  }
  if (code_cursor - executable->code >= JUMP_REACH)
    return "an executable, with what counts its instructions, needs more than 128 MiB";
  return check_room();
}

int run_counted(const Executable *, Kernel kernel, const Environment *environment,
                const Dispatch *dispatch, const Workgroup *workgroup, uint64_t *instructions) {
  counter = -(Word)kernel;
  int status = call_cleanly(kernel, environment, dispatch, workgroup);
  *instructions = (counter + (Word)kernel_returned) / 4;
  return status;
}
