// A stand-in for NVIDIA's libcuda.so, which IREE's stock runtime loads in its place. It does all
// work inside the call that asks for it, so streams and events have nothing to do.
//
// tools/iree_bench/emulator/gpu.py sets these variables:
//   EMULATOR_TRACE            The file to which it adds a line for each launch, and any fault.
//   EMULATOR_KERNELS          The folder of the translated PTX.
//   EMULATOR_REORDERED        If it is set, threads run in another order.
//   EMULATOR_OTHER_UNDEFINED  If it is set, undefined values are not the usual ones.
//   EMULATOR_DIGESTS          If it is set, the trace has a digest of what each launch wrote.

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/api.h"
#include "cuda/kernel.h"
#include "host/trace.h"

#define REFUSE(...) trace_fatal("refused\t" __VA_ARGS__)

enum {
  MAX_BLOCK_DIM_X = 2,
  MAX_BLOCK_DIM_Y = 3,
  MAX_BLOCK_DIM_Z = 4,
  COMPUTE_CAPABILITY_MAJOR = 75,
  CONCURRENT_MANAGED_ACCESS = 89,
  MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
  MEMORY_POOLS_SUPPORTED = 115,
  ATTRIBUTE_COUNT,
};

// The limits are left to each launch, whose error can name the kernel.
static const int attributes[ATTRIBUTE_COUNT] = {
    [MAX_BLOCK_DIM_X] = INT_MAX,     [MAX_BLOCK_DIM_Y] = INT_MAX,
    [MAX_BLOCK_DIM_Z] = INT_MAX,     [COMPUTE_CAPABILITY_MAJOR] = 8,
    [CONCURRENT_MANAGED_ACCESS] = 1, [MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = INT_MAX,
    [MEMORY_POOLS_SUPPORTED] = 1,
};

static CUresult give(int *answer, int value) {
  *answer = value;
  return CUDA_SUCCESS;
}

API cuDriverGetVersion(int *version) { return give(version, 12090); }
API cuDeviceGetCount(int *count) { return give(count, 1); }
API cuDeviceGet(int *device, int number) { return give(device, number); }

API cuDeviceGetAttribute(int *value, int attribute, int) {
  return give(value, attribute < ATTRIBUTE_COUNT ? attributes[attribute] : 0);
}

API cuDeviceGetName(char *name, int size, int) {
  snprintf(name, size, "Emulated GPU");
  return CUDA_SUCCESS;
}

API cuDeviceGetUuid(u8 uuid[16], int) {
  memset(uuid, 0, 16);
  return CUDA_SUCCESS;
}

API cuLaunchHostFunc(void *, void (*function)(void *), void *argument) {
  function(argument);
  return CUDA_SUCCESS;
}

// A translation is named for the Adler-32 checksum of its PTX, so no other PTX can get it.
API cuModuleLoadDataEx(void **module, const u8 *ptx, u32, void *, void *) {
  u32 low = 1, high = 0;
  for (; *ptx; ptx++) low = (low + *ptx) % 65521, high = (high + low) % 65521;
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%u.so", getenv("EMULATOR_KERNELS"), high << 16 | low);
  if (!(*module = dlopen(path, RTLD_NOW))) REFUSE("%s", dlerror());
  return CUDA_SUCCESS;
}

API cuModuleGetFunction(const Kernel **kernel, void *module, const char *name) {
  if (!(*kernel = dlsym(module, name))) REFUSE("its PTX has no kernel called %s", name);
  return CUDA_SUCCESS;
}

static CUresult do_nothing() { return CUDA_SUCCESS; }

static CUresult make_handle(void **handle) {
  *handle = (void *)attributes;
  return CUDA_SUCCESS;
}

static CUresult refuse() { REFUSE("the runtime made a call that it lacks, such as for a graph"); }

static bool is_among(const char *name, const char *names) {
  char word[128];
  snprintf(word, sizeof word, " %s ", name);
  return strstr(names, word);
}

API cuGetProcAddress(const char *name, void **function, int, u64) {
  const char *making = " cuCtxCreate cuDevicePrimaryCtxRetain cuEventCreate cuStreamCreate ";
  const char *idle =
      " cuCtxDestroy cuCtxPopCurrent cuCtxPushCurrent cuCtxSetCurrent cuDevicePrimaryCtxRelease"
      " cuEventDestroy cuEventQuery cuEventRecord cuEventSynchronize cuFuncSetAttribute cuInit"
      " cuMemPoolDestroy cuMemPoolSetAccess cuMemPoolSetAttribute cuMemPoolTrimTo"
      " cuMemPrefetchAsync cuModuleUnload cuStreamDestroy cuStreamSynchronize cuStreamWaitEvent ";
  void *own = dlsym(RTLD_DEFAULT, name);
  *function = own                      ? own
              : is_among(name, making) ? (void *)make_handle
              : is_among(name, idle)   ? (void *)do_nothing
                                       : (void *)refuse;
  return CUDA_SUCCESS;
}
