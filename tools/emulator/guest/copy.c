#include "guest/copy.h"

Word original_start, original_size;
Place *places;

void select_executable(const Executable *executable) {
  original_start = executable->code;
  original_size = executable->code_size;
  places = executable->places;
}

Place place_of(Word original) {
  return original - original_start < original_size ? places[original - original_start] : (Place){0};
}

uint8_t *targets;
_Bool are_all_targets;

void mark_target(Word original) {
  if (original - original_start < original_size) targets[original - original_start] = 1;
}

void mark_every_target(void) { are_all_targets = 1; }

const char *add_counting(Executable *executable) {
  executable->places = map_zeros(executable->code_size * sizeof(Place));
  targets = map_zeros(executable->code_size);
  are_all_targets = 0;
  if (!executable->places || !targets) return "there is no memory left to count its instructions";
  select_executable(executable);

  // The first pass marks the targets, the second finds the places, and the third gets
  // the forward jumps right.
  Word copy_start = code_cursor;
  for (int pass = 0; pass < 3; ++pass) {
    code_cursor = copy_start;
    uint32_t number = 0;
    for (Word at = original_start; at < original_start + original_size;) {
      places[at - original_start] = (Place){code_cursor, number++};
      at = copy_instruction(executable, at);
    }
  }

  // A jump that went unrecognised then crashes, and doesn't leave instructions uncounted.
  forbid_execution(original_start, original_size);
  return check_room();
}
