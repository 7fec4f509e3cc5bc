// QEMU 7 crashes on a vector conversion that truncates, unless an instruction before it in its
// translation block used the dynamic rounding mode. So each becomes a jump to a copy that follows
// such an instruction. The jump counts as the conversion would have, and the detour as nothing.
#include "guest/detours.h"

#include "protocol.h"

#ifdef __riscv

#define JUMP_REACH (1 << 20)

// vfcvt.rtz, vfwcvt.rtz or vfncvt.rtz.
static _Bool truncates(uint32_t instruction) { return (instruction & 0xfc03707f) == 0x48031057; }

// jal zero, offset
static uint32_t jump(uint32_t offset) {
  return (offset & 0x100000) << 11 | (offset & 0x7fe) << 20 | (offset & 0x800) << 9 |
         (offset & 0xff000) | 0x6f;
}

Word add_detours(Word start, Word end, Word next_free) {
  uint32_t instruction = 0;
  for (Word at = start; at + 4 <= end; at += (instruction & 3) == 3 ? 4 : 2) {
    memcpy(&instruction, (void *)at, 4);
    if (!truncates(instruction) || next_free - at >= JUMP_REACH - DETOUR_SIZE ||
        next_free >= CODE_BASE + CODE_SIZE)
      continue;
    uint32_t *detour = (uint32_t *)next_free, there = jump(next_free - at);
    detour[0] = DETOUR_START;
    detour[1] = instruction;
    detour[2] = jump(at + 4 - (Word)&detour[2]);
    memcpy((void *)at, &there, 4);
    next_free += DETOUR_SIZE;
  }
  return next_free;
}

#else

Word add_detours(Word, Word, Word next_free) { return next_free; }

#endif
