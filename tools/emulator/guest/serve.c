// Runs under qemu-user, and serves the host's requests until the host hangs up.
// Only integers and pointers cross a kernel's boundary, and this uses only base instructions,
// so one build for each architecture serves every extension, float ABI and vector length.
#include "guest/counting.h"
#include "guest/loader.h"
#include "guest/riscv/cpu.h"
#include "guest/system.h"
#include "protocol.h"

// A pointer can end up in an undefined lane (see clean_call.h). So QEMU chooses no address that a
// kernel sees: the arena has this one, and all else is static.
#define ARENA_BASE ((Word)(sizeof(Word) == 4 ? 0x60000000 : 0x1000000000))

static uint8_t *arena;
static uint8_t worker;
static Slot *slot;
static Environment environment;

static void answer(enum Answer value) {
  slot->answer = value;
  if (!write_byte(SOCKET_FD, worker) || value != DONE) exit_with(1);
}

static void copy_text(char *destination, const char *source, size_t capacity) {
  while (--capacity && *source) *destination++ = *source++;
  *destination = 0;
}

static void refuse(const char *why) {
  copy_text(slot->refusal, why, sizeof slot->refusal);
  answer(REFUSED);
}

static void report_illegal_instruction(const uint8_t *instruction) {
  memcpy(slot->illegal_instruction, instruction, sizeof slot->illegal_instruction);
  answer(ILLEGAL_INSTRUCTION);
}

static const Library *load_library(Executable *executable) {
  *executable = (Executable){.file = arena + slot->elf, .file_size = slot->elf_size};
  const char *refusal = load_executable(executable);
  if (refusal) refuse(refusal);
  const Library *library = executable->query(KERNEL_ABI_VERSION, &environment);
  if (!library || library->header->version != KERNEL_ABI_VERSION)
    refuse("its kernel ABI isn't version 6, the only one known");
  if (library->import_count) refuse("its kernels import functions from a plugin");
  if (library->kernel_count > MAX_KERNELS) refuse("an executable has more than 4096 kernels");
  if (!library->names || !library->attributes) refuse("its kernels have no names");
  return library;
}

static void describe(const Library *library) {
  slot->kernel_count = library->kernel_count;
  slot->executable_constant_count = library->constant_count;
  KernelDescription *description = (KernelDescription *)(arena + slot->descriptions);
  for (uint32_t i = 0; i < library->kernel_count; ++i, ++description) {
    description->attributes = library->attributes[i];
    copy_text(description->name, library->names[i], sizeof description->name);
  }
}

static void run(Executable *executable, const Library *library) {
  // Not when it is loaded, since a run that only loads the module seldom needs this.
  const char *refusal = executable->is_counting ? NULL : add_counting(executable);
  if (refusal) refuse(refusal);
  executable->is_counting = 1;

  static _Alignas(SCRATCH_PAGE_SIZE) uint8_t scratch[MAX_SCRATCH];
  uint32_t scratch_size = library->attributes[slot->kernel].scratch_pages * SCRATCH_PAGE_SIZE;
  if (scratch_size > MAX_SCRATCH) refuse("a workgroup needs more than 16 MiB of local memory");

  static void *bindings[MAX_BINDINGS];
  static size_t lengths[MAX_BINDINGS];
  static Dispatch dispatch;
  static Workgroup workgroup;
  for (int i = 0; i < slot->grid.binding_count; ++i) {
    bindings[i] = slot->bindings[i] ? arena + slot->bindings[i] : NULL;
    lengths[i] = slot->binding_lengths[i];
  }
  environment.constants = (const uint32_t *)(arena + slot->executable_constants);
  dispatch = (Dispatch){slot->grid, slot->constants, bindings, lengths};
  workgroup = (Workgroup){.id = slot->workgroup, .scratch = scratch, .scratch_size = scratch_size};
  if (run_counted(executable, library->kernels[slot->kernel], &environment, &dispatch, &workgroup,
                  &slot->instructions))
    refuse("a kernel returned an error");
}

void serve(void) {
  static Executable executables[MAX_EXECUTABLES];
  static const Library *libraries[MAX_EXECUTABLES];
  on_illegal_instruction(report_illegal_instruction);
#ifdef __riscv
  probe_cpu();
#endif
  // With no host there is no socket, so this just exits. qemu.py tries options that way.
  while (read_byte(SOCKET_FD, &worker)) {
    if (!arena) {
      if (!map_code(CODE_BASE, CODE_SIZE) ||
          !(arena = map_shared(ARENA_BASE, ARENA_FD, ARENA_SIZE)))
        exit_with(1);
      slot = (Slot *)arena + worker;
    }
    const Library **library = &libraries[slot->executable];
    Executable *executable = &executables[slot->executable];
    if (!*library) *library = load_library(executable);
    if (slot->request == DESCRIBE)
      describe(*library);
    else
      run(executable, *library);
    answer(DONE);
  }
  exit_with(0);
}
