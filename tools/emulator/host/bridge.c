#include "host/bridge.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/arena.h"
#include "host/trace.h"
#include "host/workers.h"

typedef struct {
  const Environment *environment;  // The runtime has one per executable, so this tells them apart.
  Offset elf;
  uint32_t elf_size;
  Library library;
} Executable;

static Executable executables[MAX_EXECUTABLES];
static int executable_count;

// What each worker is running, for the trace.
static const char *running[MAX_WORKERS];

static Slot *address(int worker, enum Request request, int executable, const char *name) {
  Slot *slot = arena_slot(worker);
  slot->request = request;
  slot->executable = executable;
  slot->elf = executables[executable].elf;
  slot->elf_size = executables[executable].elf_size;
  running[worker] = name;
  return slot;
}

// Waits for a worker's answer, and ends the program unless it is DONE.
static const Slot *await_answer(int worker) {
  const Slot *slot = arena_slot(worker);
  const char *name = running[worker];
  int ending;
  if (!worker_wait(worker, &ending)) trace_fatal("died\t%s\t%d", name, ending);
  if (slot->answer == REFUSED) trace_fatal("refused\t%s", slot->refusal);
  if (slot->answer == ILLEGAL_INSTRUCTION) {
    const uint8_t *bytes = slot->illegal_instruction;
    trace_fatal("illegal\t%s\t%02x%02x%02x%02x", name, bytes[0], bytes[1], bytes[2], bytes[3]);
  }
  return slot;
}

// The same for all workgroups of one dispatch, and different for two dispatches that may overlap.
static uint64_t dispatch_key(const Slot *slot) {
  const uint64_t multiplier = 0x100000001b3;
  uint64_t key = 1;
  for (int i = 0; i < slot->grid.constant_count; ++i) key = key * multiplier + slot->constants[i];
  for (int i = 0; i < slot->grid.binding_count; ++i) key = key * multiplier + slot->bindings[i];
  return key;
}

static void finish_workgroup(int worker) {
  const Slot *slot = await_answer(worker);
  const WorkgroupId id = slot->workgroup;
  uint64_t number = id.x + slot->grid.count_x * (id.y + (uint64_t)slot->grid.count_y * id.z);
  trace("workgroup\t%s\t%" PRIx64 "\t%" PRIu64 "\t%" PRIu64, running[worker], dispatch_key(slot),
        number, slot->instructions);
  worker_release(worker);
}

static void start_workgroup(int worker, int executable, uint32_t kernel, const Dispatch *dispatch,
                            const Workgroup *workgroup) {
  const Executable *own = &executables[executable];
  Slot *slot = address(worker, RUN, executable, own->library.names[kernel]);
  slot->kernel = kernel;
  slot->executable_constants =
      arena_offset(own->environment->constants, own->library.constant_count * sizeof(uint32_t));
  slot->grid = dispatch->grid;
  slot->workgroup = workgroup->id;
  if (slot->grid.constant_count > MAX_CONSTANTS || slot->grid.binding_count > MAX_BINDINGS)
    trace_fatal("refused\ta dispatch has more constants or bindings than the kernel ABI allows");
  for (int i = 0; i < slot->grid.constant_count; ++i) slot->constants[i] = dispatch->constants[i];
  for (int i = 0; i < slot->grid.binding_count; ++i) {
    slot->bindings[i] = arena_offset(dispatch->bindings[i], dispatch->binding_lengths[i]);
    slot->binding_lengths[i] = dispatch->binding_lengths[i];
  }
  worker_start(worker);
}

// local-sync calls a dispatch's workgroups one by one, and needs their results only after the last.
// So all but the last return at once, and every core is used.
static void fan_out(int executable, uint32_t kernel, const Dispatch *dispatch,
                    const Workgroup *workgroup) {
  static uint64_t started;
  int worker;
  while ((worker = worker_try_claim()) < 0) finish_workgroup(worker_next_to_answer());
  start_workgroup(worker, executable, kernel, dispatch, workgroup);

  const Grid *grid = &dispatch->grid;
  if (++started < (uint64_t)grid->count_x * grid->count_y * grid->count_z) return;
  started = 0;
  while ((worker = worker_next_to_answer()) >= 0) finish_workgroup(worker);
}

static int forward(const Environment *environment, const Dispatch *dispatch,
                   const Workgroup *workgroup, uint32_t kernel) {
  int executable = executable_count - 1;
  while (executable >= 0 && executables[executable].environment != environment) --executable;
  if (executable < 0) trace_fatal("refused\tthe runtime called an executable that it never loaded");

  uint64_t flags = executables[executable].library.attributes[kernel].flags;
  if (getenv("BRIDGE_FAN_OUT") && !(flags & KERNEL_IS_SEQUENTIAL)) {
    fan_out(executable, kernel, dispatch, workgroup);
  } else {
    int worker = worker_claim();
    start_workgroup(worker, executable, kernel, dispatch, workgroup);
    finish_workgroup(worker);
  }
  return 0;
}

// A kernel isn't told its own number, so each number gets a function. The numbers are octal.
// clang-format off
#define TIMES_8(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define TIMES_64(f, n) TIMES_8(f, n##0) TIMES_8(f, n##1) TIMES_8(f, n##2) TIMES_8(f, n##3) \
                       TIMES_8(f, n##4) TIMES_8(f, n##5) TIMES_8(f, n##6) TIMES_8(f, n##7)
#define TIMES_512(f, n) TIMES_64(f, n##0) TIMES_64(f, n##1) TIMES_64(f, n##2) TIMES_64(f, n##3) \
                        TIMES_64(f, n##4) TIMES_64(f, n##5) TIMES_64(f, n##6) TIMES_64(f, n##7)
#define TIMES_4096(f) TIMES_512(f, 00) TIMES_512(f, 01) TIMES_512(f, 02) TIMES_512(f, 03) \
                      TIMES_512(f, 04) TIMES_512(f, 05) TIMES_512(f, 06) TIMES_512(f, 07)
#define DEFINE_FORWARDER(n) \
  static int forward_##n(const Environment *e, const Dispatch *d, const Workgroup *w) { \
    return forward(e, d, w, n); \
  }
#define NAME_FORWARDER(n) forward_##n,
TIMES_4096(DEFINE_FORWARDER)
static const Kernel forwarders[] = {TIMES_4096(NAME_FORWARDER)};
// clang-format on
_Static_assert(sizeof forwarders / sizeof *forwarders == MAX_KERNELS, "one for each");

static Offset read_executable(uint64_t offset, uint64_t size) {
  void *elf = malloc(size);
  int file = open(getenv("BRIDGE_MODULE"), O_RDONLY | O_CLOEXEC);
  if (pread(file, elf, size, offset) != (ssize_t)size) trace_fatal("broken\treading the module");
  close(file);
  return arena_offset(elf, size);
}

const Library *bridge_load(uint32_t version, const Environment *environment, uint64_t offset,
                           uint64_t size) {
  static const LibraryHeader header = {.version = KERNEL_ABI_VERSION, .name = "bridge"};
  static KernelDescription *descriptions;
  if (version != KERNEL_ABI_VERSION)
    trace_fatal("refused\tthe runtime has kernel ABI version %" PRIu32 ", and only %d is known",
                version, KERNEL_ABI_VERSION);
  if (executable_count == MAX_EXECUTABLES)
    trace_fatal("refused\tit has more than %d executables", MAX_EXECUTABLES);
  if (!descriptions) descriptions = malloc(MAX_KERNELS * sizeof *descriptions);

  Executable *executable = &executables[executable_count];
  *executable = (Executable){environment, read_executable(offset, size), size, {0}};
  int worker = worker_claim();
  address(worker, DESCRIBE, executable_count, "the loader")->descriptions =
      arena_offset(descriptions, MAX_KERNELS * sizeof *descriptions);
  worker_start(worker);
  const Slot *slot = await_answer(worker);

  KernelAttributes *attributes = calloc(slot->kernel_count, sizeof *attributes);
  const char **names = calloc(slot->kernel_count, sizeof *names);
  for (uint32_t i = 0; i < slot->kernel_count; ++i) {
    attributes[i] = descriptions[i].attributes;
    attributes[i].scratch_pages = 0;  // The guest has its own.
    names[i] = strdup(descriptions[i].name);
  }
  executable->library = (Library){.header = &header,
                                  .kernel_count = slot->kernel_count,
                                  .kernels = forwarders,
                                  .attributes = attributes,
                                  .names = names,
                                  .constant_count = slot->executable_constant_count};
  worker_release(worker);
  ++executable_count;
  return &executable->library;
}
