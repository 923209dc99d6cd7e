// The code is not decoded: an instruction is taken to start at every byte. That finds each real
// call and jump, and some that are not there, which only cost time.
#include "omptarget/leaf_kernel.h"

#include <string.h>

// A tail call lands at the start of a function.
static bool look_for_start(const struct elf_symbol *symbol, void *address) {
  if (symbol->entry.st_value != *(uint64_t *)address)
    return true;
  *(uint64_t *)address = 0;
  return false;
}

static bool starts_function(const struct elf_image *image, uint64_t address) {
  elf_image_visit_symbols(image, SHT_SYMTAB, look_for_start, &address);
  return !address;
}

static bool is_code(const struct elf_image *image, uint64_t address) {
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(image->elf, i, &segment); i++) {
    if (segment.p_flags & PF_X && address - segment.p_vaddr < segment.p_memsz)
      return true;
  }
  return false;
}

// Whether an x86-64 instruction at this offset could leave the function, other than by returning.
static bool may_leave(const struct elf_image *image, const GElf_Sym *function, const uint8_t *code,
                      size_t at) {
  uint8_t opcode = code[at], next = code[at + 1];
  if (opcode == 0xff) // with 2 to 5 in the next byte's middle, it goes through a pointer
    return (next >> 3 & 7) >= 2 && (next >> 3 & 7) <= 5;
  if (opcode == 0xeb || opcode >> 4 == 0x7) { // a jump by 8 bits
    uint64_t target = at + 2 + (uint64_t)(int64_t)(int8_t)next;
    return target >= function->st_size && starts_function(image, function->st_value + target);
  }
  // A call or a jump by 32 bits.
  size_t end = opcode == 0xe8 || opcode == 0xe9     ? at + 5
               : opcode == 0x0f && next >> 4 == 0x8 ? at + 6
                                                    : 0;
  if (!end || end > function->st_size)
    return false;
  int32_t distance;
  memcpy(&distance, code + end - sizeof distance, sizeof distance);
  uint64_t target = end + (uint64_t)(int64_t)distance;
  return target >= function->st_size && is_code(image, function->st_value + target);
}

bool is_leaf_kernel(const struct elf_image *image, const char *name) {
  struct elf_symbol kernel;
  // Without the full table of symbols, a short jump cannot be judged.
  const uint8_t *code = elf_image_find_symbol(image, SHT_SYMTAB, name, &kernel)
                            ? elf_image_symbol_bytes(image, &kernel)
                            : NULL;
  if (!code || !kernel.entry.st_size)
    return false;
  for (size_t at = 0; at + 1 < kernel.entry.st_size; at++) {
    if (may_leave(image, &kernel.entry, code, at))
      return false;
  }
  return true;
}
