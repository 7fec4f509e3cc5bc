// How IREE's runtime calls CPU kernels: version 6 of its "executable library" interface.
// It uses native pointers, so it is right for the 64-bit host and for a 32-bit guest alike.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KERNEL_ABI_VERSION 6
#define LIBRARY_QUERY_SYMBOL "iree_hal_executable_library_query"
#define MAX_CONSTANTS 64
#define MAX_BINDINGS 64
#define SCRATCH_PAGE_SIZE 4096
#define KERNEL_IS_SEQUENTIAL 1  // In KernelAttributes.flags: its workgroups must not overlap.

typedef struct {
  const uint32_t *constants;
  void *imports[3];
  uint64_t cpu_features[8];
} Environment;

// The part of a Dispatch that holds no pointer.
typedef struct {
  uint32_t size_x, size_y;
  uint16_t size_z, constant_count;
  uint32_t count_x, count_y;
  uint16_t count_z;
  uint8_t max_concurrency, binding_count;
} Grid;

typedef struct {
  Grid grid;
  const uint32_t *constants;
  void *const *bindings;
  const size_t *binding_lengths;
} Dispatch;

typedef struct {
  uint32_t x, y;
  uint16_t z, reserved;
} WorkgroupId;

typedef struct {
  WorkgroupId id;
  uint32_t processor;
  void *scratch;
  uint32_t scratch_size;
} Workgroup;

// Runs one workgroup of a dispatch, and returns 0.
typedef int (*Kernel)(const Environment *, const Dispatch *, const Workgroup *);

typedef struct {
  uint64_t flags;
  uint16_t scratch_pages;
  uint8_t rest[54];
} KernelAttributes;

typedef struct {
  uint32_t version;
  const char *name;
  uint32_t features, sanitizer;
} LibraryHeader;

typedef struct {
  const LibraryHeader *header;
  uint32_t import_count;
  const void *import_names;
  uint32_t kernel_count;
  const Kernel *kernels;
  const KernelAttributes *attributes;
  const void *parameters, *occupancy;
  const char *const *names;
  const void *debug_tables[4];
  uint32_t constant_count;
  struct {
    uint32_t count;
    const void *files;
  } sources;
} Library;

// An executable's one symbol. It returns NULL for a version that it doesn't have.
typedef const Library *(*LibraryQuery)(uint32_t version, const Environment *);

_Static_assert(sizeof(Grid) == 24 && sizeof(KernelAttributes) == 64, "IREE's layout");
_Static_assert(sizeof(Library) == 16 * sizeof(void *), "IREE's layout");
