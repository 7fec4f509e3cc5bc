// What the guest needs of Linux and of C. It has no library.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef uintptr_t Word;

#define PAGE_SIZE 4096

#if defined(__x86_64__)
enum { ELF_MACHINE = 62, RELOCATION_RELATIVE = 8 };
#elif defined(__aarch64__)
enum { ELF_MACHINE = 183, RELOCATION_RELATIVE = 1027 };
#elif defined(__riscv)
enum { ELF_MACHINE = 243, RELOCATION_RELATIVE = 3 };
#endif

// Each of the first two returns whether it moved the byte.
_Bool read_byte(int file, uint8_t *byte);
_Bool write_byte(int file, uint8_t byte);
_Noreturn void exit_with(int status);

// Each returns NULL if it fails.
void *map_code(Word address, Word size);
void *map_shared(Word hint, int file, Word size);
void *map_zeros(Word size);

void zero_pages(void *start, Word size);
void forbid_execution(Word address, Word size);

// The handler gets the instruction's address, and must not return.
void on_illegal_instruction(void (*handler)(const uint8_t *instruction));

// For RISC-V: while this is on, a 4-byte instruction that is illegal does nothing.
void skip_illegal_instructions(_Bool skip);

void *memcpy(void *destination, const void *source, size_t size);
void *memset(void *destination, int value, size_t size);

// The program's entry point.
_Noreturn void serve(void);
