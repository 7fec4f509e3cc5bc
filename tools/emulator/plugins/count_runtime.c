// A QEMU plugin that counts the kernels' instructions while a whole runtime is emulated.
// The runtime copies kernels into anonymous memory, and all other code is mapped from a file.
// The total goes to the file that $KERNEL_COUNT_FILE names.
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "plugins/qemu.h"

static atomic_uint_fast64_t instructions;

// QEMU translates under a lock, so one thread is here at a time.
static bool is_anonymous(uintptr_t address) {
  // Most blocks lie in the same library as the one before, and libraries stay loaded.
  static uintptr_t file_start, file_end;
  if (file_start <= address && address < file_end) return false;

  FILE *maps = fopen("/proc/self/maps", "re");
  if (!maps) abort();
  uintptr_t start, end;
  uint64_t inode = 0;
  while (fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %*s %*s %*s %" SCNu64 "%*[^\n]", &start, &end,
                &inode) == 3 &&
         address >= end) {
  }
  fclose(maps);
  if (inode) file_start = start, file_end = end;
  return !inode;
}

static void on_run(unsigned, void *count) { instructions += (uintptr_t)count; }

static void on_translation(PluginId, Block *block) {
  if (is_anonymous((uintptr_t)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0))))
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_run, CALLBACK_READS_NO_REGISTERS,
                                         (void *)qemu_plugin_tb_n_insns(block));
}

static void write_total(PluginId, void *path) {
  FILE *file = fopen(path, "we");
  if (!file || fprintf(file, "%" PRIuFAST64, atomic_load(&instructions)) < 0 || fclose(file))
    abort();
}

int qemu_plugin_install(PluginId id, const void *, int, char **) {
  char *path = getenv("KERNEL_COUNT_FILE");
  if (!path) return 0;               // qemu.py is only trying whether this loads.
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // So that QEMU ends with the action, however that ends.
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu_plugin_register_atexit_cb(id, write_total, path);
  return 0;
}
