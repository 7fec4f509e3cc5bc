// Where instructions vary in length, a jump has no room for counting, so a copy of the code runs.
// All addresses that the copy computes or stores are still the original's, return addresses too.
// An indirect jump therefore looks its target up as it runs.
#pragma once

#include "guest/counting.h"

// What is known of the instruction at an address. There is one for each byte of the code.
typedef struct Place {
  uint32_t copy, number;
} Place;

// The executable that is being copied or run, in variables that assembly can read.
extern Word original_start, original_size;
extern Place *places;

void select_executable(const Executable *);

// All zeros where no instruction starts, so that a jump there crashes.
Place place_of(Word original);

// Where a jump may arrive, besides after another jump. What one pass marks, the next one knows.
void mark_target(Word original);
void mark_every_target(void);

extern uint8_t *targets;
extern _Bool are_all_targets;

static inline _Bool may_be_target(Word original) {
  Word offset = original - original_start;
  return are_all_targets || offset >= original_size || targets[offset];
}

// Each architecture has its own. It emits what stands for the instruction, and returns the address
// of the next one. How much it emits must not depend on the places of later instructions.
Word copy_instruction(const Executable *, Word original);
