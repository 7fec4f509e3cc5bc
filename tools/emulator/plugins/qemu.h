// The part of QEMU's plugin interface that is used here, as in its version 1 (QEMU 7.2).
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uint64_t PluginId;
typedef struct Block Block;  // Instructions that are translated, and then run, together.
typedef struct Instruction Instruction;

enum { INLINE_ADD = 0, CALLBACK_READS_NO_REGISTERS = 0 };

void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, void (*on_translation)(PluginId, Block *));
void qemu_plugin_register_vcpu_tb_exec_inline(Block *, int operation, void *counter,
                                              uint64_t amount);
void qemu_plugin_register_vcpu_tb_exec_cb(Block *, void (*on_run)(unsigned cpu, void *), int,
                                          void *);
void qemu_plugin_register_atexit_cb(PluginId, void (*on_exit)(PluginId, void *), void *);
size_t qemu_plugin_tb_n_insns(const Block *);
uint64_t qemu_plugin_tb_vaddr(const Block *);
Instruction *qemu_plugin_tb_get_insn(const Block *, size_t index);
void *qemu_plugin_insn_haddr(const Instruction *);

int qemu_plugin_version = 1;
