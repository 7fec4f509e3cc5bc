#include "guest/x86_64/decoder.h"

#include "guest/system.h"

// What follows each opcode, 16 to a line:
//   .  nothing           m  ModRM             p  it is a prefix
//   1  one byte          b  ModRM and a byte  t  ModRM, and for `test` an immediate
//   z  2 or 4 bytes      w  ModRM and z       v  2, 4 or 8 bytes
//   2, 3, 4, 8  that many bytes
static const char ONE_BYTE[] =
    "mmmm1z..mmmm1z.."
    "mmmm1z..mmmm1z.."
    "mmmm1zp.mmmm1zp."
    "mmmm1zp.mmmm1zp."
    "pppppppppppppppp"
    "................"
    "...mppppzw1b...."
    "1111111111111111"
    "bw.bmmmmmmmmmmmm"
    "................"
    "8888....1z......"
    "11111111vvvvvvvv"
    "bb2...bw3.2..1.."
    "mmmm....mmmmmmmm"
    "1111111144.1...."
    "p.pp..tt......mm";
// After 0F, and in the first map of VEX and EVEX.
static const char TWO_BYTE[] =
    "mmmm.........m.b"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "................"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "bbbbmmm.mmmmmmmm"
    "4444444444444444"
    "mmmmmmmmmmmmmmmm"
    "...mbm.....mbmmm"
    "mmmmmmmmmmbmmmmm"
    "mmbmbbbm........"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm"
    "mmmmmmmmmmmmmmmm";

// Moves past what names an opcode's map, and returns that map.
static int read_map(const uint8_t **at) {
  const uint8_t first = (*at)[0], second = (*at)[1];
  if (first == 0x0f && (second == 0x38 || second == 0x3a)) return *at += 2, second == 0x38 ? 2 : 3;
  if (first == 0x0f) return *at += 1, 1;
  if (first == 0xc5) return *at += 2, 1;
  if (first == 0xc4) return *at += 3, second & 0x1f;
  if (first == 0x62) return *at += 4, second & 7;
  return 0;
}

static const uint8_t *read_modrm(const uint8_t *at, Instruction *instruction) {
  instruction->modrm = at;
  const int mode = *at >> 6, operand = *at++ & 7;
  if (mode == 3) return at;
  if (mode == 0 && operand == 5) instruction->relative_displacement = at;
  const int base = operand == 4 ? *at++ & 7 : operand;
  return at + (mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0);
}

static void classify(int map, uint8_t opcode, Instruction *instruction) {
  const int extension = instruction->modrm ? *instruction->modrm >> 3 & 7 : 0;
  if (map == 1 && opcode >> 4 == 8) {
    instruction->kind = BRANCH, instruction->short_opcode = opcode - 0x10;
  } else if (map != 0) {
    instruction->kind = OTHER;
  } else if (opcode >> 4 == 7 || (opcode & 0xfc) == 0xe0) {
    instruction->kind = BRANCH, instruction->short_opcode = opcode;
  } else if (opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb) {
    instruction->kind = opcode == 0xe8 ? CALL : JUMP;
  } else if (opcode == 0xff && (extension == 2 || extension == 4)) {
    instruction->kind = extension == 2 ? INDIRECT_CALL : INDIRECT_JUMP;
  } else if (opcode == 0xc3) {
    instruction->kind = RETURN;
  }
}

Instruction decode(const uint8_t *at) {
  Instruction instruction = {0};
  int operand_size = 4;
  for (; ONE_BYTE[*at] == 'p'; ++at) {
    if (*at == 0x66) operand_size = 2;
    instruction.rex = *at >> 4 == 4 ? *at : 0;
  }
  const _Bool is_wide = instruction.rex & 8;
  if (is_wide) operand_size = 4;

  const int map = read_map(&at);
  const uint8_t opcode = *at++;
  char form = map == 0 ? ONE_BYTE[opcode] : map == 1 ? TWO_BYTE[opcode] : map == 3 ? 'b' : 'm';
  if (form == 't') form = *at >> 3 & 6 ? 'm' : opcode & 1 ? 'w' : 'b';
  if (form == 'm' || form == 'b' || form == 'w') at = read_modrm(at, &instruction);

  int size = form == 'b' ? 1 : form >= '1' && form <= '8' ? form - '0' : 0;
  if (form == 'z' || form == 'w' || form == 'v') size = form == 'v' && is_wide ? 8 : operand_size;
  if (size == 1) instruction.offset = (int8_t)*at;
  if (size == 4) memcpy(&instruction.offset, at, 4);
  instruction.end = at + size;
  classify(map, opcode, &instruction);
  return instruction;
}
