// Loads IREE's embedded ELF files: shared objects that need nothing from outside.
#pragma once

#include "guest/system.h"
#include "kernel_abi.h"

// Sets `query`, and returns NULL or why the file can't be loaded.
const char *load_executable(const uint8_t *file, Word size, LibraryQuery *query);
