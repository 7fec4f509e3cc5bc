// Finds where an x86-64 instruction ends, and whether it jumps.
#pragma once

#include <stdint.h>

typedef struct {
  enum { OTHER, BRANCH, JUMP, CALL, RETURN, INDIRECT_JUMP, INDIRECT_CALL } kind;
  const uint8_t *modrm;                  // NULL if it has none, as is the next.
  const uint8_t *relative_displacement;  // Four bytes, which are added to `end`.
  const uint8_t *end;
  int32_t offset;        // Of a direct jump's target, from `end`.
  uint8_t short_opcode;  // Of the branch that has this one's condition and a one-byte offset.
  uint8_t rex;
} Instruction;

Instruction decode(const uint8_t *bytes);
