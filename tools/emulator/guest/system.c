#include "guest/system.h"

// The number comes last, which leaves the other arguments in the registers where Linux wants them.
Word system_call(Word, Word, Word, Word, Word, Word, Word number);

#if defined(__x86_64__)
enum { READ = 0, WRITE = 1, MMAP = 9, MPROTECT = 10, SIGACTION = 13, EXIT = 60 };
enum { SIGACTION_FLAGS = 0x04000004 };  // SA_SIGINFO, and the SA_RESTORER that x86 insists on.
__asm__(
    ".globl _start\n"
    "_start: call serve\n"
    "system_call: mov %rcx, %r10; mov 8(%rsp), %rax; syscall; ret");
#else
enum { READ = 63, WRITE = 64, MMAP = 222, MPROTECT = 226, SIGACTION = 134, EXIT = 93 };
enum { SIGACTION_FLAGS = 4 };  // SA_SIGINFO
#if defined(__aarch64__)
__asm__(
    ".globl _start\n"
    "_start: bl serve\n"
    "system_call: mov x8, x6\n svc 0\n ret");
#else
__asm__(
    ".globl _start\n"
    "_start: call serve\n"
    "system_call: mv a7, a6\n ecall\n ret");
#endif
#endif

enum { PROT_READ_WRITE = 3, PROT_EXEC = 4 };
enum { MAP_SHARED = 1, MAP_PRIVATE = 2, MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20 };
enum { SIGILL = 4, SIGNAL_SET_SIZE = 8, MAX_ERRNO = 4095 };

_Bool read_byte(int file, uint8_t *byte) {
  return system_call(file, (Word)byte, 1, 0, 0, 0, READ) == 1;
}

_Bool write_byte(int file, uint8_t byte) {
  return system_call(file, (Word)&byte, 1, 0, 0, 0, WRITE) == 1;
}

void exit_with(int status) {
  for (;;) system_call(status, 0, 0, 0, 0, 0, EXIT);
}

static void *map(Word address, Word size, int protection, int flags, int file) {
  Word result = system_call(address, size, protection, flags, file, 0, MMAP);
  return result >= (Word)-MAX_ERRNO ? NULL : (void *)result;
}

void *map_code(Word address, Word size) {
  return map(address, size, PROT_READ_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS,
             -1);
}

void *map_shared(Word hint, int file, Word size) {
  return map(hint, size, PROT_READ_WRITE, MAP_SHARED, file);
}

void *map_zeros(Word size) {
  return map(0, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

void zero_pages(void *start, Word size) {
  if (size) map((Word)start, size, PROT_READ_WRITE, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1);
}

void forbid_execution(Word address, Word size) {
  Word excess = address % PAGE_SIZE;
  system_call(address - excess, size + excess, PROT_READ_WRITE, 0, 0, 0, MPROTECT);
}

typedef struct {
  int number, error, code;
  const uint8_t *address;
} SignalInfo;

static void (*illegal_instruction_handler)(const uint8_t *);

static _Bool is_skipping;

// RISC-V's ucontext_t, as far as the program counter.
typedef struct {
  Word flags, link, stack[3];
  uint8_t mask[128];
  _Alignas(16) Word program_counter;
} SignalContext;

static void handle_sigill(int, const SignalInfo *info, SignalContext *context) {
  if (!is_skipping) illegal_instruction_handler(info->address);
  context->program_counter += 4;
}

void skip_illegal_instructions(_Bool skip) { is_skipping = skip; }

void on_illegal_instruction(void (*handler)(const uint8_t *)) {
  illegal_instruction_handler = handler;
  // The rest of struct sigaction differs between CPUs, and is all zeros.
  Word action[6] = {(Word)handle_sigill, SIGACTION_FLAGS};
  system_call(SIGILL, (Word)action, 0, SIGNAL_SET_SIZE, 0, 0, SIGACTION);
}

void *memcpy(void *destination, const void *source, size_t size) {
  for (size_t i = 0; i < size; ++i) ((char *)destination)[i] = ((const char *)source)[i];
  return destination;
}

void *memset(void *destination, int value, size_t size) {
  for (size_t i = 0; i < size; ++i) ((char *)destination)[i] = value;
  return destination;
}
