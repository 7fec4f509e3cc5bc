// For a guest that runs kernels just as they were compiled, for QEMU to log.
#include "guest/clean_call.h"
#include "guest/counting.h"

const char *add_counting(Executable *) { return NULL; }

int run_counted(const Executable *, Kernel kernel, const Environment *environment,
                const Dispatch *dispatch, const Workgroup *workgroup, uint64_t *instructions) {
  *instructions = 1;
  return call_cleanly(kernel, environment, dispatch, workgroup);
}
