// Opens an ELF image in memory, after checking that all of it is there. Loaders and drivers take no
// size, so this is what keeps them inside a truncated image.
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

struct elf_image {
  Elf *elf;
  GElf_Ehdr header;
  const char *bytes;
  size_t size;
  struct elf_index *index; // of symbols by name, once there have been many searches
};

struct elf_symbol {
  const char *name;
  GElf_Sym entry;
  size_t offset; // of the entry, in the file
};

bool is_elf(const void *bytes, size_t size);

// Returns NULL, or what is wrong with the image. `bytes` must last until it is closed.
const char *elf_image_open(struct elf_image *out_image, const void *bytes, size_t size);
void elf_image_close(struct elf_image *image);

// Calls `visit` for each defined, named symbol in the tables of `type` (SHT_SYMTAB or SHT_DYNSYM),
// until it returns false. libelf reads a table at its first visit, with no lock; threads may share
// the image only after that.
void elf_image_visit_symbols(const struct elf_image *image, uint32_t type,
                             bool (*visit)(const struct elf_symbol *, void *), void *argument);
// Finds the first of those with a name. One thread at a time may search an image.
bool elf_image_find_symbol(const struct elf_image *image, uint32_t type, const char *name,
                           struct elf_symbol *out_symbol);

// A symbol's `st_size` bytes in the file, which are not aligned, or NULL if it has none there.
const void *elf_image_symbol_bytes(const struct elf_image *image, const struct elf_symbol *symbol);

// Calls `visit` for each symbol that a shared object imports, until it returns false.
void elf_image_visit_imports(const struct elf_image *image,
                             bool (*visit)(const struct elf_symbol *, void *), void *argument);
// The name of the library that a shared object needs, counting from 0. NULL after the last.
const char *elf_image_needed(const struct elf_image *image, size_t index);

// Edits `copy`, a copy of a shared object, so that the symbol `name` which it imports is `address`.
// Returns false if it imports none. With no `copy`, this only asks.
bool elf_image_define_import(const struct elf_image *image, char *copy, const char *name,
                             uintptr_t address);
