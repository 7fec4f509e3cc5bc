// Loads IREE's embedded ELF files: shared objects that need nothing from outside.
#pragma once

#include "guest/system.h"
#include "protocol.h"

typedef struct {
  const uint8_t *file;
  Word file_size;
  Word code, code_size;  // Where its instructions are loaded.
  LibraryQuery query;
  _Bool is_counting;
  struct Place *places;  // See copy.h.
} Executable;

// Loads `file`, and fills in the rest. Returns NULL, or why the file can't be loaded.
const char *load_executable(Executable *);

// The free memory for code begins here, just after what was loaded or emitted last.
extern Word code_cursor;

// Appends the `size` lowest bytes of `bytes` to the code, unless its memory is full.
// Under QEMU a call costs far more than this does.
[[gnu::always_inline]] static inline void emit(uint32_t bytes, int size) {
  uint8_t *at = (uint8_t *)code_cursor;
  if ((code_cursor += size) <= CODE_BASE + CODE_SIZE) __builtin_memcpy(at, &bytes, size);
}

// NULL, or why not all was emitted.
const char *check_room(void);
