// The counter is in memory, and counting leaves every register and flag as it was.
#include "guest/clean_call.h"
#include "guest/copy.h"
#include "guest/x86_64/decoder.h"

#define COUNTED_JUMP_SIZE 28

Word counter, jump_target;

// Jumps to the copy of `jump_target`, or to that address itself if it is no kernel's. A function
// may keep data in the 128 bytes below its stack pointer.
void resolve(void);
__asm__(
    "resolve: lea -128(%rsp), %rsp; pushf; push %rax; push %rcx\n"
    "  mov jump_target, %rax; sub original_start, %rax; cmp original_size, %rax; jae 1f\n"
    "  shl $3, %rax; add places, %rax\n"
    "  mov (%rax), %ecx; mov %rcx, jump_target; mov 4(%rax), %ecx; sub %rcx, counter\n"
    "1: pop %rcx; pop %rax; popf; lea 128(%rsp), %rsp; jmp *jump_target");

static void emit_exchange_with_rax(const Word *variable) {
  emit(0x25048748, 4);
  emit((Word)variable, 4);
}

static void emit_count(int32_t amount) {
  emit_exchange_with_rax(&counter);
  emit(0x808d48, 3);  // lea amount(%rax), %rax
  emit(amount, 4);
  emit_exchange_with_rax(&counter);
}

static void emit_jump(Word target) {
  emit(0xe9, 1);
  emit(target - (code_cursor + 4), 4);
}

static void emit_push(Word address) {
  emit(0x68, 1);
  emit(address, 4);
}

static void emit_counted_jump(Word from, Word target) {
  emit_count(place_of(from).number + 1 - place_of(target).number);
  emit_jump(place_of(target).copy);
}

// Expects its target in rax, and rax's own value in `jump_target`.
static void emit_indirect_jump(Word from) {
  emit_exchange_with_rax(&jump_target);
  emit_count(place_of(from).number + 1);
  emit_jump((Word)resolve);
}

// Copies an instruction from `from` on, so that an address relative to it stays the same.
static void copy_rest(const Instruction *instruction, const uint8_t *from) {
  Word moved = (Word)from - code_cursor;
  while (from < instruction->end) {
    int32_t displacement;
    if (from != instruction->relative_displacement) {
      emit(*from++, 1);
      continue;
    }
    memcpy(&displacement, from, 4);
    emit(displacement + moved, 4);
    from += 4;
  }
}

Word copy_instruction(const Executable *, Word at) {
  const Instruction instruction = decode((const uint8_t *)at);
  const Word next = (Word)instruction.end, target = next + instruction.offset;
  switch (instruction.kind) {
    case BRANCH:  // If taken, it skips a short jump that skips the counted one.
      emit(instruction.short_opcode | 2 << 8 | 0xeb << 16 | COUNTED_JUMP_SIZE << 24, 4);
      emit_counted_jump(at, target);
      break;
    case CALL:
      emit_push(next);
      [[fallthrough]];
    case JUMP:
      emit_counted_jump(at, target);
      break;
    case RETURN:
      emit_exchange_with_rax(&jump_target);
      emit(0x58, 1);  // pop %rax
      emit_indirect_jump(at);
      break;
    case INDIRECT_CALL:
    case INDIRECT_JUMP:
      emit(0xa348, 2);  // mov %rax, jump_target
      emit((Word)&jump_target, 4);
      emit(0, 4);
      emit(0x48 | (instruction.rex & 3) | 0x8b << 8 | (*instruction.modrm & 0xc7) << 16, 3);
      copy_rest(&instruction, instruction.modrm + 1);  // mov operand, %rax
      if (instruction.kind == INDIRECT_CALL) emit_push(next);
      emit_indirect_jump(at);
      break;
    case OTHER:
      copy_rest(&instruction, (const uint8_t *)at);
  }
  return next;
}

int run_counted(const Executable *executable, Kernel kernel, const Environment *environment,
                const Dispatch *dispatch, const Workgroup *workgroup, uint64_t *instructions) {
  select_executable(executable);
  Place entry = place_of((Word)kernel);
  counter = -(Word)entry.number;
  int status = call_cleanly((Kernel)(Word)entry.copy, environment, dispatch, workgroup);
  *instructions = counter;
  return status;
}
