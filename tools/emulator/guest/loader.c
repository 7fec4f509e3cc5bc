#include "guest/loader.h"

#include "protocol.h"

typedef struct {
  uint8_t magic[4], class, identity[11];
  uint16_t type, machine;
  uint32_t version;
  Word entry, segments_offset, sections_offset;
  uint32_t flags;
  uint16_t header_size, segment_size, segment_count;
} ElfHeader;

#if UINTPTR_MAX > UINT32_MAX
typedef struct {
  uint32_t type, flags;
  Word offset, address, physical_address, file_size, memory_size, alignment;
} Segment;
typedef struct {
  uint32_t name, info;
  Word value, size;
} Symbol;
#else
typedef struct {
  Word type, offset, address, physical_address, file_size, memory_size, flags, alignment;
} Segment;
typedef struct {
  Word name, value, size, info;
} Symbol;
#endif

typedef struct {
  Word offset, info, addend;
} Relocation;

enum { PT_LOAD = 1, PT_DYNAMIC = 2, PF_X = 1 };
enum {
  DT_NEEDED = 1,
  DT_HASH = 4,
  DT_STRTAB = 5,
  DT_SYMTAB = 6,
  DT_RELA = 7,
  DT_RELASZ = 8,
  DT_REL = 17,
  DT_JMPREL = 23,
  DT_INIT_ARRAY = 25,
  DT_LIMIT
};

#define EXECUTABLE_ALIGNMENT 0x10000

#define NO_ROOM "its code, with what counts the instructions, needs more than 256 MiB"

Word code_cursor = CODE_BASE;

const char *check_room(void) { return code_cursor > CODE_BASE + CODE_SIZE ? NO_ROOM : NULL; }

static _Bool same_text(const char *a, const char *b) {
  while (*a && *a == *b) ++a, ++b;
  return *a == *b;
}

static void occupy_until(Word end) {
  end = (end + EXECUTABLE_ALIGNMENT - 1) & -(Word)EXECUTABLE_ALIGNMENT;
  if (end > code_cursor) code_cursor = end;
}

// Copies the segments to `base`, and reads the dynamic section into `tags`.
static const char *place_segments(Executable *executable, Word base, Word *tags) {
  const uint8_t *file = executable->file;
  Word size = executable->file_size;
  const ElfHeader *header = (const ElfHeader *)file;
  const Segment *segment = (const Segment *)(file + header->segments_offset);
  const Word *dynamic = NULL;
  for (int i = 0; i < header->segment_count; ++i, ++segment) {
    if (header->segments_offset > size || (const uint8_t *)(segment + 1) > file + size ||
        segment->offset > size || segment->file_size > size - segment->offset)
      return "its kernels' ELF file is damaged";
    if (segment->type == PT_DYNAMIC) dynamic = (const Word *)(base + segment->address);
    if (segment->type != PT_LOAD) continue;
    Word room = CODE_BASE + CODE_SIZE - base;
    if (segment->address > room || segment->memory_size > room - segment->address) return NO_ROOM;
    memcpy((void *)(base + segment->address), file + segment->offset, segment->file_size);
    occupy_until(base + segment->address + segment->memory_size);
    if (!(segment->flags & PF_X)) continue;
    if (executable->code) return "its kernels' ELF file has several segments of code";
    executable->code = base + segment->address;
    executable->code_size = segment->file_size;
  }
  for (; dynamic && dynamic[0]; dynamic += 2)
    if (dynamic[0] < DT_LIMIT) tags[dynamic[0]] = dynamic[1];
  return tags[DT_HASH] ? NULL : "its kernels' ELF file has no symbol table";
}

static const char *relocate(Word base, const Word *tags) {
  if (tags[DT_NEEDED] || tags[DT_JMPREL] || tags[DT_REL] || tags[DT_INIT_ARRAY])
    return "its kernels need outside symbols or constructors";
  const Relocation *end = (const Relocation *)(base + tags[DT_RELA] + tags[DT_RELASZ]);
  for (const Relocation *each = (const Relocation *)(base + tags[DT_RELA]); each < end; ++each) {
    if (each->info != RELOCATION_RELATIVE) return "its kernels need an unknown kind of relocation";
    *(Word *)(base + each->offset) = base + each->addend;
  }
  return NULL;
}

const char *load_executable(Executable *executable) {
  const ElfHeader *header = (const ElfHeader *)executable->file;
  if (executable->file_size < sizeof *header || header->class != sizeof(Word) / 4 ||
      header->machine != ELF_MACHINE)
    return "its kernels are for another CPU";
  occupy_until(code_cursor);
  Word base = code_cursor, tags[DT_LIMIT] = {0};
  const char *refusal = place_segments(executable, base, tags);
  if (refusal || (refusal = relocate(base, tags))) return refusal;

  // The hash table's second word is the number of symbols.
  const Symbol *symbol = (const Symbol *)(base + tags[DT_SYMTAB]);
  for (uint32_t left = ((const uint32_t *)(base + tags[DT_HASH]))[1]; left; --left, ++symbol) {
    if (same_text((const char *)(base + tags[DT_STRTAB] + symbol->name), LIBRARY_QUERY_SYMBOL)) {
      executable->query = (LibraryQuery)(base + symbol->value);
      return NULL;
    }
  }
  return "its kernels don't export " LIBRARY_QUERY_SYMBOL;
}
