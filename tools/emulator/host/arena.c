#include "host/arena.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host/trace.h"

// A free list for each of 8 sizes per doubling. Blocks are never split or joined, which suits a
// program that runs one inference.
#define SIZES_PER_DOUBLING 8
#define SIZE_CLASS_COUNT (32 * SIZES_PER_DOUBLING)
#define MIN_ALIGNMENT 64

// Just before each pointer that is handed out.
typedef struct {
  uint32_t size_class;
  uint32_t distance_from_block;
  uint64_t size;
} Tag;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *arena;
static size_t used = MAX_WORKERS * sizeof(Slot);
static void *free_lists[SIZE_CLASS_COUNT];

static size_t block_size(unsigned size_class) {
  size_t eighths = SIZES_PER_DOUBLING + size_class % SIZES_PER_DOUBLING;
  return eighths << (size_class / SIZES_PER_DOUBLING + 4);
}

static Tag *tag_of(void *pointer) { return (Tag *)pointer - 1; }

static bool in_arena(const void *pointer, size_t size) {
  return arena && size <= ARENA_SIZE && (uintptr_t)pointer - (uintptr_t)arena <= ARENA_SIZE - size;
}

// On first use, since malloc can be called before any constructor.
static void map_arena(void) {
  if (arena) return;
  int file = memfd_create("arena", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, ARENA_SIZE) || dup2(file, ARENA_FD) < 0)
    trace_fatal("broken\tcreating shared memory");
  arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (arena == MAP_FAILED) trace_fatal("broken\tmapping shared memory");
}

static char *take_block(unsigned size_class) {
  pthread_mutex_lock(&lock);
  map_arena();
  char *block = free_lists[size_class];
  if (block) {
    free_lists[size_class] = *(void **)block;
  } else {
    block = arena + used;
    used += block_size(size_class);
    if (used > ARENA_SIZE) trace_fatal("full");
  }
  pthread_mutex_unlock(&lock);
  return block;
}

void *aligned_alloc(size_t alignment, size_t size) {
  if (alignment < MIN_ALIGNMENT) alignment = MIN_ALIGNMENT;
  if (size >= ARENA_SIZE || alignment >= ARENA_SIZE) trace_fatal("full");
  unsigned size_class = 0;
  while (block_size(size_class) < sizeof(Tag) + alignment + size) ++size_class;
  char *block = take_block(size_class);
  char *pointer = (char *)(((uintptr_t)block + sizeof(Tag) + alignment - 1) & -alignment);
  *tag_of(pointer) = (Tag){size_class, pointer - block, size};
  return pointer;
}

void free(void *pointer) {
  if (!in_arena(pointer, 1)) return;
  Tag tag = *tag_of(pointer);
  void **block = (void **)((char *)pointer - tag.distance_from_block);
  pthread_mutex_lock(&lock);
  *block = free_lists[tag.size_class];
  free_lists[tag.size_class] = block;
  pthread_mutex_unlock(&lock);
}

void *malloc(size_t size) { return aligned_alloc(MIN_ALIGNMENT, size); }

void *memalign(size_t alignment, size_t size) { return aligned_alloc(alignment, size); }

int posix_memalign(void **pointer, size_t alignment, size_t size) {
  *pointer = aligned_alloc(alignment, size);
  return 0;
}

size_t malloc_usable_size(void *pointer) { return pointer ? tag_of(pointer)->size : 0; }

void *calloc(size_t count, size_t element_size) {
  size_t size;
  if (!__builtin_mul_overflow(count, element_size, &size)) return memset(malloc(size), 0, size);
  errno = ENOMEM;
  return NULL;
}

void *realloc(void *old, size_t size) {
  void *pointer = malloc(size);
  size_t old_size = malloc_usable_size(old);
  if (old) memcpy(pointer, old, old_size < size ? old_size : size);
  free(old);
  return pointer;
}

Slot *arena_slot(int worker) {
  map_arena();
  return (Slot *)arena + worker;
}

Offset arena_offset(const void *buffer, size_t size) {
  if (!buffer || !size) return 0;
  if (!in_arena(buffer, size))
    trace_fatal("refused\ta buffer isn't in the runtime's heap, as with --module_mode=mmap");
  return (const char *)buffer - arena;
}
