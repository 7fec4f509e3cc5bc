// Takes the place of each executable in the copy of the module that the host's runtime loads.
#include "host/bridge.h"

// vmfb.py overwrites this, in each copy, with where the real executable lies in the real module.
static volatile union {
  char placeholder[17];
  uint64_t offset_and_size[2];
} executable = {"@OFFSET@@LENGTH@"};

const Library *iree_hal_executable_library_query(uint32_t version, const Environment *environment) {
  return bridge_load(version, environment, executable.offset_and_size[0],
                     executable.offset_and_size[1]);
}
