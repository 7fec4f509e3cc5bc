// Replaces malloc with one that serves the arena, so that guests see every buffer without a copy.
#pragma once

#include "protocol.h"

Slot *arena_slot(int worker);

// Where a buffer from malloc lies. Ends the program for any other.
Offset arena_offset(const void *buffer, size_t size);
