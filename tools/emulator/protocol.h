// What the host and the guests share. docs/emulator.md has the whole picture.
//
// All of them map one file, the arena. It begins with a Slot for each worker, and the rest is the
// runtime's heap. The host fills in a slot and sends the worker's number, as one byte, to the
// guest. The guest answers in the slot, and sends the byte back.
#pragma once

#include "kernel_abi.h"

#define ARENA_FD 100
#define SOCKET_FD 101
#define ARENA_SIZE 0x80000000u  // Sparse. It must fit in a 32-bit guest's address space.

// A guest loads kernels here: above its own image, and below where any QEMU puts a 32-bit stack.
#define CODE_BASE 0x10000000u
#define CODE_SIZE 0x10000000u

#define MAX_WORKERS 64
#define MAX_EXECUTABLES 4096
#define MAX_KERNELS 4096  // In one executable.
#define MAX_SCRATCH (16u << 20)

typedef uint32_t Offset;  // Into the arena, which each process maps elsewhere. 0 is NULL.

typedef struct {
  KernelAttributes attributes;
  char name[192];
} KernelDescription;

enum Request { DESCRIBE, RUN };
enum Answer { DONE, REFUSED, ILLEGAL_INSTRUCTION };

// Only fields of fixed width, so that every process sees one layout.
typedef struct {
  _Alignas(1024) uint64_t instructions;
  uint32_t request, answer;
  uint32_t executable;  // Each guest loads it from `elf` when it first sees this number.
  Offset elf;
  uint32_t elf_size;

  // DESCRIBE
  Offset descriptions;
  uint32_t kernel_count, executable_constant_count;

  // RUN
  uint32_t kernel;
  Offset executable_constants;
  Grid grid;
  WorkgroupId workgroup;
  uint32_t constants[MAX_CONSTANTS];
  Offset bindings[MAX_BINDINGS];
  uint32_t binding_lengths[MAX_BINDINGS];

  char refusal[128];
  uint8_t illegal_instruction[4];
} Slot;

_Static_assert(sizeof(Slot) == 1024, "the same on every target");
