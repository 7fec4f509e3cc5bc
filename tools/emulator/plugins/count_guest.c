// A QEMU plugin that adds the instructions of a guest's kernels to its worker's slot.
#include <stdlib.h>
#include <sys/mman.h>

#include "plugins/qemu.h"
#include "protocol.h"

static Slot *slot;

static _Bool is_detour(const Block *block) {
  return qemu_plugin_tb_vaddr(block) % DETOUR_SIZE == 0 &&
         *(uint32_t *)qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(block, 0)) == DETOUR_START;
}

static void on_translation(PluginId, Block *block) {
  if (qemu_plugin_tb_vaddr(block) - CODE_BASE < CODE_SIZE && !is_detour(block))
    qemu_plugin_register_vcpu_tb_exec_inline(block, INLINE_ADD, &slot->instructions,
                                             qemu_plugin_tb_n_insns(block));
}

int qemu_plugin_install(PluginId id, const void *, int, char **) {
  const char *worker = getenv(WORKER_VARIABLE);
  if (!worker) return 0;  // qemu.py is only trying whether this loads.
  Slot *slots =
      mmap(NULL, MAX_WORKERS * sizeof(Slot), PROT_READ | PROT_WRITE, MAP_SHARED, ARENA_FD, 0);
  if (slots == MAP_FAILED) return 1;
  slot = slots + atoi(worker);
  qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  return 0;
}
