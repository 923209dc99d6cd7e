#include "common/kernel_file.h"

#include "formats/container.h"

#include <string.h>

enum { LABEL_COUNT = 4 };

struct prefix {
  struct offload_binary_header header;
  struct offload_binary_entry entry;
  struct offload_binary_string strings[LABEL_COUNT];
};

static size_t aligned(size_t size) {
  return (size + OFFLOAD_BINARY_ALIGNMENT - 1) & -(size_t)OFFLOAD_BINARY_ALIGNMENT;
}

bool kernel_file_add(struct kernel_file *file, enum image_kind kind, const char *triple,
                     const char *arch, const char *image_path) {
  size_t image_size;
  const char *image = read_file(image_path, &image_size);
  if (!image)
    return false;

  const char *const labels[] = {
      "triple",   triple,         "arch",       arch,
      "producer", IMAGE_PRODUCER, "signatures", file->signatures ? file->signatures : ""};
  size_t offsets[COUNT_OF(labels) + 1] = {sizeof(struct prefix)};
  for (size_t i = 0; i < COUNT_OF(labels); i++)
    offsets[i + 1] = offsets[i] + strlen(labels[i]) + 1;
  size_t image_offset = aligned(offsets[COUNT_OF(labels)]),
         size = aligned(image_offset + image_size);
  struct prefix prefix = {
      .header = {.version = OFFLOAD_BINARY_VERSION,
                 .size = size,
                 .entry_offset = offsetof(struct prefix, entry),
                 .entry_size = sizeof prefix.entry},
      .entry = {.image_kind = kind,
                .strings_offset = offsetof(struct prefix, strings),
                .string_count = LABEL_COUNT,
                .image_offset = image_offset,
                .image_size = image_size},
  };
  for (size_t i = 0; i < LABEL_COUNT; i++)
    prefix.strings[i] = (struct offload_binary_string){offsets[2 * i], offsets[2 * i + 1]};
  memcpy(prefix.header.magic, OFFLOAD_BINARY_MAGIC, sizeof prefix.header.magic);

  char *grown = allocate(file->size + size), *binary = grown + file->size;
  if (file->size)
    memcpy(grown, file->bytes, file->size);
  memcpy(binary, &prefix, sizeof prefix);
  for (size_t i = 0; i < COUNT_OF(labels); i++)
    memcpy(binary + offsets[i], labels[i], offsets[i + 1] - offsets[i]);
  memcpy(binary + image_offset, image, image_size);
  file->bytes = grown;
  file->size += size;
  return true;
}
