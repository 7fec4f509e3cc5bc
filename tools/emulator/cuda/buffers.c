#include "cuda/buffers.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "cuda/api.h"
#include "host/trace.h"

enum { ALIGNMENT = 256, WIDEST_LOAD = 32 };
// A new buffer is all NaN, so that a kernel that relies on its contents fails the check.
enum { UNWRITTEN = 0xff };

typedef struct {
  u64 used, peak;
} Pool;

typedef struct Buffer {
  Region region;
  Pool *pool;
  struct Buffer *next;
} Buffer;

static Buffer *buffers;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// As floats of any width, the usual value is a NaN, and the other one is huge.
u32 undefined() { return getenv("EMULATOR_OTHER_UNDEFINED") ? 0x7b7b7b7b : 0xffffffff; }

void *allocate(u64 size) {
  void *start;
  if (posix_memalign(&start, ALIGNMENT, size + WIDEST_LOAD)) trace_fatal("full");
  memset((u8 *)start + size, (u8)undefined(), WIDEST_LOAD);
  return start;
}

static CUresult remember(void *start, size_t size, Pool *pool) {
  Buffer *buffer = allocate(sizeof *buffer);
  pthread_mutex_lock(&lock);
  *buffer = (Buffer){.region = {.start = start, .size = size}, .pool = pool, .next = buffers};
  buffers = buffer;
  if (pool && (pool->used += size) > pool->peak) pool->peak = pool->used;
  pthread_mutex_unlock(&lock);
  return CUDA_SUCCESS;
}

static CUresult forget(void *start) {
  pthread_mutex_lock(&lock);
  Buffer **link = &buffers;
  while (*link && (*link)->region.start != start) link = &(*link)->next;
  Buffer *buffer = *link;
  if (buffer) {
    *link = buffer->next;
    if (buffer->pool) buffer->pool->used -= buffer->region.size;
    free(buffer);
  }
  pthread_mutex_unlock(&lock);
  return CUDA_SUCCESS;
}

Region buffer_at(u64 address) {
  pthread_mutex_lock(&lock);
  Buffer *buffer = buffers;
  while (buffer && address - (u64)buffer->region.start > buffer->region.size) buffer = buffer->next;
  Region found = buffer ? buffer->region : (Region){};
  pthread_mutex_unlock(&lock);
  return found;
}

API cuMemAllocFromPoolAsync(void **start, size_t size, Pool *pool, void *) {
  *start = memset(allocate(size), UNWRITTEN, size);
  return remember(*start, size, pool);
}

API cuMemAlloc(void **start, size_t size) {
  return cuMemAllocFromPoolAsync(start, size, nullptr, nullptr);
}
API cuMemAllocManaged(void **start, size_t size, u32) { return cuMemAlloc(start, size); }
API cuMemHostAlloc(void **start, size_t size, u32) { return cuMemAlloc(start, size); }

API cuMemFree(void *start) {
  forget(start);
  free(start);
  return CUDA_SUCCESS;
}

API cuMemFreeHost(void *start) { return cuMemFree(start); }
API cuMemFreeAsync(void *start, void *) { return cuMemFree(start); }

API cuMemHostRegister(void *start, size_t size, u32) { return remember(start, size, nullptr); }
API cuMemHostUnregister(void *start) { return forget(start); }

API cuMemHostGetDevicePointer(void **on_device, void *start, u32) {
  *on_device = start;
  return CUDA_SUCCESS;
}

API cuMemPoolCreate(Pool **pool, const void *) {
  *pool = memset(allocate(sizeof **pool), 0, sizeof **pool);
  return CUDA_SUCCESS;
}

// IREE asks only for the peak.
API cuMemPoolGetAttribute(Pool *pool, int, u64 *value) {
  *value = pool->peak;
  return CUDA_SUCCESS;
}

API cuMemcpyAsync(void *to, const void *from, size_t size, void *) {
  memmove(to, from, size);
  return CUDA_SUCCESS;
}

API cuMemcpyHtoDAsync(void *to, const void *from, size_t size, void *stream) {
  return cuMemcpyAsync(to, from, size, stream);
}

#define DEFINE_FILL(bits)                                                        \
  API cuMemsetD##bits##Async(u##bits *to, u##bits value, size_t count, void *) { \
    while (count--) *to++ = value;                                               \
    return CUDA_SUCCESS;                                                         \
  }

DEFINE_FILL(8)
DEFINE_FILL(16)
DEFINE_FILL(32)
