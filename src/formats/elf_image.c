#include "formats/elf_image.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// Sorting a table costs about as much as this many searches of it.
enum { SEARCHES_BEFORE_SORTING = 16 };

struct sorted_table {
  unsigned searches;
  struct elf_symbol *symbols; // by name and then by place, or NULL
  size_t count;
};

struct elf_index {
  struct sorted_table all, dynamic;
};

bool is_elf(const void *bytes, size_t size) {
  return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

static bool holds(const struct elf_image *image, uint64_t offset, uint64_t size) {
  return offset <= image->size && size <= image->size - offset;
}

static bool is_whole(const struct elf_image *image) {
  const GElf_Ehdr *header = &image->header;
  // libelf takes a table that is cut short for an empty one.
  size_t sections;
  if (elf_getshdrnum(image->elf, &sections) || (header->e_shoff && !sections) ||
      (header->e_phnum && header->e_phentsize != sizeof(Elf64_Phdr)) ||
      !holds(image, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr)) ||
      !holds(image, header->e_shoff, sections * sizeof(Elf64_Shdr)))
    return false;
  for (size_t i = 0; i < header->e_phnum; i++) {
    Elf64_Phdr segment;
    memcpy(&segment, image->bytes + header->e_phoff + i * sizeof segment, sizeof segment);
    if (!holds(image, segment.p_offset, segment.p_filesz))
      return false;
  }
  for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
    GElf_Shdr info;
    // Processor-specific types can stand for memory with no contents, as SHT_NOBITS does.
    if (!gelf_getshdr(section, &info) || (info.sh_type != SHT_NOBITS && info.sh_type < SHT_LOPROC &&
                                          !holds(image, info.sh_offset, info.sh_size)))
      return false;
  }
  return true;
}

static void start_libelf(void) { elf_version(EV_CURRENT); }

const char *elf_image_open(struct elf_image *out_image, const void *bytes, size_t size) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_libelf);

  *out_image = (struct elf_image){.bytes = bytes, .size = size};
  if (!is_elf(bytes, size))
    return "it is not an ELF file";
  if (size < sizeof(Elf64_Ehdr))
    return "the ELF file is cut short in its header";
  if (out_image->bytes[EI_CLASS] != ELFCLASS64 || out_image->bytes[EI_DATA] != ELFDATA2LSB)
    return "the ELF file is not 64-bit and little-endian";
  // libelf writes only to an image that it is told to change.
  out_image->elf = elf_memory((char *)bytes, size);
  if (!out_image->elf)
    return elf_errmsg(-1);
  if (gelf_getehdr(out_image->elf, &out_image->header) && is_whole(out_image)) {
    out_image->index = calloc(1, sizeof *out_image->index); // without it, searches are only slower
    return NULL;
  }
  elf_image_close(out_image);
  return "the ELF file is cut short or damaged";
}

void elf_image_close(struct elf_image *image) {
  elf_end(image->elf);
  image->elf = NULL;
  if (image->index) {
    free(image->index->all.symbols);
    free(image->index->dynamic.symbols);
    free(image->index);
    image->index = NULL;
  }
}

static void visit_table(const struct elf_image *image, uint32_t type, bool wants_imports,
                        bool (*visit)(const struct elf_symbol *, void *), void *argument) {
  for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
    GElf_Shdr info;
    if (!gelf_getshdr(section, &info) || info.sh_type != type)
      continue;
    Elf_Data *table = elf_getdata(section, NULL);
    struct elf_symbol symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol.entry); i++) {
      symbol.name = elf_strptr(image->elf, info.sh_link, symbol.entry.st_name);
      symbol.offset = info.sh_offset + (size_t)i * sizeof(Elf64_Sym);
      if (symbol.name && *symbol.name && (symbol.entry.st_shndx == SHN_UNDEF) == wants_imports &&
          !visit(&symbol, argument))
        return;
    }
  }
}

void elf_image_visit_symbols(const struct elf_image *image, uint32_t type,
                             bool (*visit)(const struct elf_symbol *, void *), void *argument) {
  visit_table(image, type, false, visit, argument);
}

void elf_image_visit_imports(const struct elf_image *image,
                             bool (*visit)(const struct elf_symbol *, void *), void *argument) {
  visit_table(image, SHT_DYNSYM, true, visit, argument);
}

const char *elf_image_needed(const struct elf_image *image, size_t index) {
  GElf_Shdr info;
  for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
    if (!gelf_getshdr(section, &info) || info.sh_type != SHT_DYNAMIC)
      continue;
    Elf_Data *table = elf_getdata(section, NULL);
    GElf_Dyn entry;
    for (int i = 0; table && gelf_getdyn(table, i, &entry); i++) {
      if (entry.d_tag == DT_NEEDED && !index--)
        return elf_strptr(image->elf, info.sh_link, entry.d_un.d_val);
    }
  }
  return NULL;
}

static bool add_to_table(const struct elf_symbol *symbol, void *argument) {
  struct sorted_table *table = argument;
  if (table->symbols)
    table->symbols[table->count] = *symbol;
  table->count++;
  return true;
}

static int compare_symbols(const void *left, const void *right) {
  const struct elf_symbol *a = left, *b = right;
  int order = strcmp(a->name, b->name);
  return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

// NULL while the table is not sorted.
static const struct sorted_table *sorted(const struct elf_image *image, uint32_t type) {
  if (!image->index)
    return NULL;
  struct sorted_table *table = type == SHT_DYNSYM ? &image->index->dynamic : &image->index->all;
  if (!table->symbols && ++table->searches > SEARCHES_BEFORE_SORTING) {
    table->count = 0;
    elf_image_visit_symbols(image, type, add_to_table, table);
    if (!(table->symbols = calloc(table->count + 1, sizeof *table->symbols)))
      return NULL;
    table->count = 0;
    elf_image_visit_symbols(image, type, add_to_table, table);
    qsort(table->symbols, table->count, sizeof *table->symbols, compare_symbols);
  }
  return table->symbols ? table : NULL;
}

// The first symbol whose name is not below `name`, or the end.
static size_t lower_bound(const struct sorted_table *table, const char *name) {
  size_t low = 0;
  for (size_t high = table->count; low < high;) {
    size_t middle = low + (high - low) / 2;
    if (strcmp(table->symbols[middle].name, name) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

struct search {
  const char *name;
  struct elf_symbol *found;
};

static bool keep_looking(const struct elf_symbol *symbol, void *argument) {
  const struct search *search = argument;
  if (strcmp(symbol->name, search->name) != 0)
    return true;
  *search->found = *symbol;
  return false;
}

bool elf_image_find_symbol(const struct elf_image *image, uint32_t type, const char *name,
                           struct elf_symbol *out_symbol) {
  out_symbol->name = NULL;
  struct search search = {name, out_symbol};
  const struct sorted_table *table = sorted(image, type);
  size_t at = table ? lower_bound(table, name) : 0;
  if (!table)
    elf_image_visit_symbols(image, type, keep_looking, &search);
  else if (at < table->count)
    keep_looking(&table->symbols[at], &search);
  return out_symbol->name;
}

// The loader takes a hidden, absolute symbol as it stands, without looking for its name.
bool elf_image_define_import(const struct elf_image *image, char *copy, const char *name,
                             uintptr_t address) {
  struct elf_symbol symbol = {0};
  visit_table(image, SHT_DYNSYM, true, keep_looking, &(struct search){name, &symbol});
  if (!symbol.name)
    return false;
  symbol.entry.st_other = STV_HIDDEN;
  symbol.entry.st_shndx = SHN_ABS;
  symbol.entry.st_value = address;
  if (copy)
    memcpy(copy + symbol.offset, &symbol.entry, sizeof symbol.entry);
  return true;
}

const void *elf_image_symbol_bytes(const struct elf_image *image, const struct elf_symbol *symbol) {
  GElf_Shdr info;
  if (!gelf_getshdr(elf_getscn(image->elf, symbol->entry.st_shndx), &info) ||
      info.sh_type == SHT_NOBITS)
    return NULL;
  uint64_t within = symbol->entry.st_value - info.sh_addr;
  if (within > info.sh_size || symbol->entry.st_size > info.sh_size - within ||
      !holds(image, info.sh_offset, info.sh_size))
    return NULL;
  return image->bytes + info.sh_offset + within;
}
