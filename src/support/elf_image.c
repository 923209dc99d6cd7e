#include "support/elf_image.h"

#include <pthread.h>
#include <string.h>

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
  if (gelf_getehdr(out_image->elf, &out_image->header) && is_whole(out_image))
    return NULL;
  elf_image_close(out_image);
  return "the ELF file is cut short or damaged";
}

void elf_image_close(struct elf_image *image) {
  elf_end(image->elf);
  image->elf = NULL;
}

void elf_image_visit_symbols(const struct elf_image *image, uint32_t type,
                             bool (*visit)(const struct elf_symbol *, void *), void *argument) {
  for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));) {
    GElf_Shdr info;
    if (!gelf_getshdr(section, &info) || info.sh_type != type)
      continue;
    Elf_Data *table = elf_getdata(section, NULL);
    struct elf_symbol symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol.entry); i++) {
      symbol.name = elf_strptr(image->elf, info.sh_link, symbol.entry.st_name);
      if (symbol.name && *symbol.name && symbol.entry.st_shndx != SHN_UNDEF &&
          !visit(&symbol, argument))
        return;
    }
  }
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
  elf_image_visit_symbols(image, type, keep_looking, &(struct search){name, out_symbol});
  return out_symbol->name;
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
