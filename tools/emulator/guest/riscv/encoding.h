// Reads and writes RISC-V instructions.
#pragma once

#include "guest/loader.h"

// Kernels use neither gp nor tp, so gp is scratch and tp is the counter.
enum { ZERO = 0, RA = 1, GP = 3, TP = 4, A0 = 10 };
enum { ADDI = 0x13, AUIPC = 0x17, ADD = 0x33, LUI = 0x37, BRANCH = 0x63, JALR = 0x67, JAL = 0x6f };

#define IS_RV32 (sizeof(Word) == 4)

// Bits `high` to `low` of an instruction, moved so that the lowest is bit `to`.
static inline uint32_t bits(uint32_t word, int high, int low, int to) {
  return (word >> low & ((2u << (high - low)) - 1)) << to;
}

static inline int32_t sign_extended(uint32_t value, int width) {
  return (int32_t)(value << (32 - width)) >> (32 - width);
}

static inline _Bool fits(int32_t value, int width) { return sign_extended(value, width) == value; }

static inline void emit_immediate(uint32_t opcode, int destination, int source, uint32_t value) {
  emit(value << 20 | source << 15 | destination << 7 | opcode, 4);
}

// The instruction that follows adds the low 12 bits, with their sign.
static inline void emit_upper(int destination, uint32_t value) {
  emit(((value + 0x800) & -0x1000u) | destination << 7 | LUI, 4);
}

static inline void emit_constant(int destination, uint32_t value) {
  emit_upper(destination, value);
  emit_immediate(ADDI, destination, destination, value);
}

static inline void emit_jump(Word target) {
  uint32_t offset = target - code_cursor;
  if (fits(offset, 21)) {
    uint32_t field = bits(offset, 20, 20, 31) | bits(offset, 10, 1, 21) | bits(offset, 11, 11, 20);
    return emit(field | bits(offset, 19, 12, 12) | JAL, 4);
  }
  emit_upper(GP, target);
  emit_immediate(JALR, ZERO, GP, target);
}
