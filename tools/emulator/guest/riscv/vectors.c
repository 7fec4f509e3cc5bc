#include "guest/riscv/vectors.h"

#include "guest/riscv/cpu.h"
#include "guest/riscv/encoding.h"

enum { LOAD_INTEGER = 0x03, LOAD_FLOAT = 0x07, STORE_FLOAT = 0x27 };
enum { VECTOR = 0x57, SYSTEM = 0x73, VECTOR_CRYPTO = 0x77 };

#define MOVE_GP_TO_ELEMENT_0 0x4201e057  // vmv.s.x v0, gp
#define USE_ROUNDING_MODE 0xc0007053     // fcvt.w.s zero, ft0, dyn

// The last vsetivli of the original, and of the copy. Each is 0 if the type isn't known.
static uint32_t wanted, emitted;

static int length_of(uint32_t vsetivli) { return bits(vsetivli, 19, 15, 0); }

// 0 for bytes, 1 for 16 bits, and so on.
static int width_of(uint32_t vsetivli) { return bits(vsetivli, 25, 23, 0); }

void settle_vector_type(void) {
  if (wanted != emitted) emit(emitted = wanted, 4);
}

void forget_vector_type(void) {
  settle_vector_type();
  wanted = emitted = 0;
}

static void copy_setting(uint32_t word) {
  _Bool is_constant = (word & 0xc0000f80) == 0xc0000000 && length_of(word);  // vsetivli zero
  if (is_constant && supports_vector_type(bits(word, 29, 20, 0))) {
    wanted = word;
    return;
  }
  _Bool keeps_length = word >> 30 != 3 && !(word & 0xf8f80);  // vsetvli zero, zero
  if (keeps_length) settle_vector_type();
  wanted = emitted = 0;
  emit(word, 4);
}

// vmv.s.x depends only on the width, so the load's own vsetivli is often not needed at all.
static void copy_load_of_one(uint32_t word) {
  if (!emitted || width_of(emitted) != width_of(wanted)) settle_vector_type();
  emit_immediate(LOAD_INTEGER | width_of(wanted) << 12, GP, bits(word, 19, 15, 0), 0);
  emit(MOVE_GP_TO_ELEMENT_0 | bits(word, 11, 7, 7), 4);
}

static void copy_load_or_store(uint32_t word) {
  const int width = bits(word, 13, 12, 0);
  if ((word & 0xfff0007f) == 0x02000007 && length_of(wanted) == 1 && width == width_of(wanted) &&
      (1u << width) <= sizeof(Word))
    return copy_load_of_one(word);
  const uint32_t addressing = word & 0x0df00000;
  if (addressing == 0x01000000)  // A fault-only-first load may shorten the length.
    forget_vector_type();
  else if (addressing != 0x00800000)  // Whole registers have no type.
    settle_vector_type();
  emit(word, 4);
}

// QEMU 7 crashes on a conversion that truncates, unless an earlier instruction of its translation
// block used the dynamic rounding mode. A jump starts a block, and alignment keeps the two on a
// page.
static void prepare_to_truncate(void) {
  Word start = (code_cursor + 4 + 7) & -8;
  emit_jump(start);
  code_cursor = start;
  emit(USE_ROUNDING_MODE, 4);
}

void copy_vector_or_scalar(uint32_t word) {
  const int opcode = word & 0x7f, function = bits(word, 14, 12, 0);
  if (!vector_bytes) return emit(word, 4);
  if ((word & -0x1000u) == 0xc2202000 && opcode == SYSTEM)  // csrr rd, vlenb
    return emit_immediate(ADDI, bits(word, 11, 7, 0), ZERO, vector_bytes);
  if (opcode == VECTOR && function == 7) return copy_setting(word);
  if ((opcode == LOAD_FLOAT || opcode == STORE_FLOAT) && (function == 0 || function > 4))
    return copy_load_or_store(word);
  if (opcode == VECTOR || opcode == VECTOR_CRYPTO || opcode == SYSTEM) settle_vector_type();
  if ((word & 0xfc03707f) == 0x48031057 && has_floats) prepare_to_truncate();  // vf[wn]cvt.rtz
  emit(word, 4);
}
