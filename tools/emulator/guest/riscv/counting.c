#include "guest/clean_call.h"
#include "guest/copy.h"
#include "guest/riscv/cpu.h"
#include "guest/riscv/encoding.h"
#include "guest/riscv/vectors.h"

enum { BEQ = BRANCH, BGE = BRANCH | 5 << 12, INVERTS_BRANCH = 1 << 12 };

#define COUNTED_JUMP_SIZE 32
#define SAVE_GP 0xfe312c23  // sw gp, -8(sp)

// tp starts above any instruction's number, and so turns negative only when RV32's 31 bits are
// full. `carry` then moves CARRIED instructions out of it.
#define COUNTER_START (1 << 28)
#define CARRIED (1 << 30)
uint32_t carries;

// `resolve` jumps to the copy of the address at -8(sp), or to that address itself if it is no
// kernel's. `carry` returns to gp. No signal handler returns to a kernel, so the memory below sp is
// free.
void resolve(void), carry(void);
// clang-format off
__asm__(
    "resolve:\n"
    STORE " t0, -16(sp)\n" STORE " t1, -24(sp)\n lw gp, -8(sp)\n"
    LOAD " t0, original_start\n sub t0, gp, t0\n"
    LOAD " t1, original_size\n bgeu t0, t1, 1f\n"
    LOAD " t1, places\n slli t0, t0, 3\n add t0, t0, t1\n"
    "lw gp, 0(t0)\n lw t1, 4(t0)\n sub tp, tp, t1\n j 1f\n"
    "carry:\n"
    STORE " t0, -16(sp)\n" STORE " t1, -24(sp)\n"
    "lw t0, carries\n addi t0, t0, 1\n sw t0, carries, t1\n"
    "li t0, 1 << 30\n sub tp, tp, t0\n"
    "1:" LOAD " t0, -16(sp)\n" LOAD " t1, -24(sp)\n jr gp");
// clang-format on

static void emit_count(int32_t amount) {
  if (fits(amount, 12)) return emit_immediate(ADDI, TP, TP, amount);
  emit_constant(GP, amount);
  emit(GP << 20 | TP << 15 | TP << 7 | ADD, 4);
}

// If the branch is taken, it skips the `size` bytes that follow it.
static void emit_skip(uint32_t branch, uint32_t size) {
  emit(branch | bits(size + 4, 10, 5, 25) | bits(size + 4, 4, 1, 8), 4);
}

static void emit_counted_jump(Word from, Word target) {
  mark_target(target);
  Word end = code_cursor + COUNTED_JUMP_SIZE;
  emit_count(place_of(from).number + 1 - place_of(target).number);
  if (IS_RV32 && target <= from) {
    emit_skip(BGE | TP << 15, 8);
    emit_upper(GP, (Word)carry);
    emit_immediate(JALR, GP, GP, (Word)carry);
  }
  emit_jump(place_of(target).copy);
  code_cursor = end;
}

static void copy_branch(Word at, uint32_t condition, int32_t offset) {
  settle_vector_type();
  emit_skip(condition ^ INVERTS_BRANCH, COUNTED_JUMP_SIZE);
  emit_counted_jump(at, at + offset);
}

static void copy_jump(Word at, Word next, int link, int32_t offset) {
  forget_vector_type();
  if (link) emit_constant(link, next);
  emit_counted_jump(at, at + offset);
}

static void copy_indirect_jump(Word at, Word next, int link, int base, int32_t offset) {
  if (!link && base != RA) mark_every_target();  // It may be a switch.
  forget_vector_type();
  emit_count(place_of(at).number + 1);
  emit_immediate(ADDI, GP, base, offset);
  emit(SAVE_GP, 4);
  if (link) emit_constant(link, next);
  emit_upper(GP, (Word)resolve);
  emit_immediate(JALR, ZERO, GP, (Word)resolve);
}

static void copy_full(Word at, uint32_t word) {
  int destination = bits(word, 11, 7, 0);
  switch (word & 0x7f) {
    case AUIPC:
      return emit_constant(destination, at + (word & -0x1000u));
    case BRANCH: {
      uint32_t offset = bits(word, 31, 31, 12) | bits(word, 30, 25, 5) | bits(word, 11, 8, 1);
      return copy_branch(at, word & 0x01fff07f, sign_extended(offset | bits(word, 7, 7, 11), 13));
    }
    case JAL: {
      uint32_t offset = bits(word, 31, 31, 20) | bits(word, 30, 21, 1) | bits(word, 20, 20, 11);
      return copy_jump(at, at + 4, destination, sign_extended(offset | bits(word, 19, 12, 12), 21));
    }
    case JALR:
      return copy_indirect_jump(at, at + 4, destination, bits(word, 19, 15, 0),
                                (int32_t)word >> 20);
    default:
      copy_vector_or_scalar(word);
  }
}

// Zcmp reuses the encodings of c.fsdsp, and only the file's attributes tell which is meant.
static _Bool has_zcmp(const Executable *executable) {
  static const Executable *asked;
  static _Bool answer;
  if (asked == executable) return answer;
  asked = executable;
  uint64_t recent = 0;
  for (Word i = 0; i < executable->file_size; ++i)
    if ((recent = (recent << 8 | executable->file[i]) & 0xffffffffffff) == 0x5f7a636d7031)
      return answer = 1;  // "_zcmp1"
  return answer = 0;
}

static void copy_compressed(const Executable *executable, Word at, uint32_t word) {
  uint32_t kind = word & 0xe003;
  int base = bits(word, 11, 7, 0);
  if (kind == 0xa001 || (kind == 0x2001 && IS_RV32)) {  // c.j, c.jal
    uint32_t offset = bits(word, 12, 12, 11) | bits(word, 11, 11, 4) | bits(word, 10, 9, 8) |
                      bits(word, 8, 8, 10) | bits(word, 7, 7, 6) | bits(word, 6, 6, 7) |
                      bits(word, 5, 3, 1) | bits(word, 2, 2, 5);
    copy_jump(at, at + 2, kind == 0x2001 ? RA : ZERO, sign_extended(offset, 12));
  } else if (kind == 0xc001 || kind == 0xe001) {  // c.beqz, c.bnez
    uint32_t offset = bits(word, 12, 12, 8) | bits(word, 11, 10, 3) | bits(word, 6, 5, 6) |
                      bits(word, 4, 3, 1) | bits(word, 2, 2, 5);
    uint32_t condition = BEQ | bits(word, 13, 13, 12) | (8 + base % 8) << 15;
    copy_branch(at, condition, sign_extended(offset, 9));
  } else if ((word & 0xe07f) == 0x8002 && base) {  // c.jr, c.jalr
    copy_indirect_jump(at, at + 2, word & 0x1000 ? RA : ZERO, base, 0);
  } else if ((word & 0xfd03) == 0xbc02 && has_zcmp(executable)) {  // cm.popretz, cm.popret
    emit(0xba02 | (word & 0xfc), 2);                               // cm.pop
    if (!(word & 0x200)) emit_immediate(ADDI, A0, ZERO, 0);
    copy_indirect_jump(at, at + 2, ZERO, RA, 0);
  } else {
    emit(word, 2);
  }
}

Word copy_instruction(const Executable *executable, Word at) {
  const uint16_t *halves = (const uint16_t *)at;
  const Word next = at + ((halves[0] & 3) == 3 ? 4 : 2);
  if (next == at + 2)
    copy_compressed(executable, at, halves[0]);
  else
    copy_full(at, halves[0] | (uint32_t)halves[1] << 16);
  if (may_be_target(next)) forget_vector_type();
  return next;
}

int run_counted(const Executable *executable, Kernel kernel, const Environment *environment,
                const Dispatch *dispatch, const Workgroup *workgroup, uint64_t *instructions) {
  select_executable(executable);
  Place entry = place_of((Word)kernel);
  Word counter = COUNTER_START - entry.number;
  carries = 0;
  __asm__ volatile("mv tp, %0" : : "r"(counter) : "memory");
  int status = call_cleanly((Kernel)(Word)entry.copy, environment, dispatch, workgroup);
  __asm__ volatile("mv %0, tp" : "=r"(counter) : : "memory");
  *instructions = (uint64_t)carries * CARRIED + counter - COUNTER_START;
  return status;
}
