#include "guest/riscv/cpu.h"

_Bool has_floats;
Word vector_bytes;

// Only trying an instruction tells, since Linux reports no Zve extension.
void probe_cpu(void) {
  skip_illegal_instructions(1);
  Word not_zero_without_floats = 1;
  __asm__ volatile(WITH("f", "fmv.w.x f0, zero\n fmv.x.w %0, f0") : "+r"(not_zero_without_floats));
  __asm__ volatile(WITH("zve32x", "csrr %0, vlenb") : "+r"(vector_bytes));
  has_floats = !not_zero_without_floats;
  skip_illegal_instructions(0);
}

_Bool supports_vector_type(Word type) {
  Word length;
  __asm__ volatile(WITH("zve32x", "vsetvl %0, %1, %2") : "=r"(length) : "r"(1), "r"(type));
  return length;
}
