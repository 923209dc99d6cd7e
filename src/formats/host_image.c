#include "formats/host_image.h"

#include "formats/elf_image.h"

#include <string.h>

bool host_image_read_struct(const struct elf_image *elf, const char *name, void *out_struct,
                            size_t size) {
  memset(out_struct, 0, size);
  struct elf_symbol symbol;
  uint64_t stored;
  const void *bytes = elf_image_find_symbol(elf, SHT_DYNSYM, name, &symbol)
                          ? elf_image_symbol_bytes(elf, &symbol)
                          : NULL;
  if (!bytes || symbol.entry.st_size < sizeof stored)
    return false;
  memcpy(&stored, bytes, sizeof stored);
  if (stored < sizeof stored || stored > symbol.entry.st_size)
    return false;
  memcpy(out_struct, bytes, stored < size ? stored : size);
  return true;
}

const char *host_image_read(const struct elf_image *elf, struct host_image *out_image) {
  *out_image = (struct host_image){.lanes = 1, .features = ""};
  struct host_image_header *header = &out_image->header;
  struct elf_symbol symbol;
  if (!elf_image_find_symbol(elf, SHT_DYNSYM, HOST_IMAGE_HEADER, &symbol))
    return NULL;
  if (!host_image_read_struct(elf, HOST_IMAGE_HEADER, header, sizeof *header) || !header->version)
    return "the host image's header is damaged";
  if (header->version > HOST_IMAGE_LATEST_VERSION)
    return NULL;
  if (header->lanes > HOST_IMAGE_GROUP_ITEMS || header->lanes & (header->lanes - 1))
    return "the host image's lane count is damaged";
  if (header->lanes)
    out_image->lanes = (uint32_t)header->lanes;
  const char *features = elf_image_find_symbol(elf, SHT_DYNSYM, HOST_IMAGE_CPU, &symbol)
                             ? elf_image_symbol_bytes(elf, &symbol)
                             : NULL;
  const char *end = features ? memchr(features, 0, symbol.entry.st_size) : NULL;
  if (!end || (end != features && end[-1] != ','))
    return "the host image's list of CPU features is damaged";
  out_image->features = features;
  return NULL;
}

size_t host_kernel_name_length(const char *symbol) {
  size_t length = strcspn(symbol, ".");
  return strcmp(symbol + length, HOST_KERNEL_ENTRY_SUFFIX) == 0 ? length : 0;
}
