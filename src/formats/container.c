#include "formats/container.h"

#include <stdio.h>
#include <string.h>

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"

struct span {
  const char *bytes;
  size_t size;
};

static bool holds(struct span span, uint64_t offset, uint64_t size) {
  return offset <= span.size && size <= span.size - offset;
}

static bool read_at(struct span span, uint64_t offset, void *out, size_t size) {
  if (!holds(span, offset, size))
    return false;
  memcpy(out, span.bytes + offset, size);
  return true;
}

static bool starts_with(struct span span, const char *magic) {
  return holds(span, 0, strlen(magic)) && memcmp(span.bytes, magic, strlen(magic)) == 0;
}

static const char *string_at(struct span span, uint64_t offset) {
  bool ends = offset < span.size && memchr(span.bytes + offset, 0, span.size - offset);
  return ends ? span.bytes + offset : NULL;
}

static bool read_labels(struct span binary, const struct offload_binary_entry *entry,
                        size_t record_size, struct image *image) {
  for (uint64_t i = 0; i < entry->string_count; i++) {
    struct offload_binary_string pair;
    if (!read_at(binary, entry->strings_offset + i * record_size, &pair, sizeof pair))
      return false;
    const char *key = string_at(binary, pair.key_offset);
    const char *value = string_at(binary, pair.value_offset);
    if (!key || !value)
      return false;
    if (strcmp(key, "triple") == 0)
      snprintf(image->triple, sizeof image->triple, "%s", value);
    else if (strcmp(key, "arch") == 0)
      snprintf(image->arch, sizeof image->arch, "%s", value);
    else if (strcmp(key, "signatures") == 0)
      image->signatures = value;
    else if (strcmp(key, "producer") == 0)
      image->is_from_offramp_cc = strcmp(value, IMAGE_PRODUCER) == 0;
  }
  return true;
}

// In version 2 the header counts entries, and a string's record ends with the size of its value.
static bool visit_entries(struct span binary, const struct offload_binary_header *header,
                          void (*visit)(const struct image *, void *), void *argument) {
  bool is_first_version = header->version == OFFLOAD_BINARY_VERSION;
  uint64_t count = is_first_version ? 1 : header->entry_size;
  size_t record_size =
      sizeof(struct offload_binary_string) + (is_first_version ? 0 : sizeof(uint64_t));
  size_t records_left = binary.size / record_size; // so that entries cannot share them without end
  for (uint64_t i = 0; i < count; i++) {
    struct offload_binary_entry entry;
    struct image image = {0};
    if (!read_at(binary, header->entry_offset + i * sizeof entry, &entry, sizeof entry) ||
        !holds(binary, entry.image_offset, entry.image_size) || entry.string_count > records_left ||
        !read_labels(binary, &entry, record_size, &image))
      return false;
    records_left -= entry.string_count;
    image.bytes = binary.bytes + entry.image_offset;
    image.size = entry.image_size;
    if (image.size || is_first_version) // an entry without an image only has labels
      visit(&image, argument);
  }
  return true;
}

static const char *visit_binaries(struct span file, void (*visit)(const struct image *, void *),
                                  void *argument) {
  while (file.size) {
    struct offload_binary_header header;
    if (!read_at(file, 0, &header, sizeof header))
      return "the file is cut short in an offload binary's header";
    if (!starts_with(file, OFFLOAD_BINARY_MAGIC))
      return "an offload binary is followed by something else";
    if (header.version != OFFLOAD_BINARY_VERSION && header.version != 2)
      return "an offload binary has a version other than 1 or 2";
    if (header.size > file.size)
      return "the file is cut short inside an offload binary";

    if (header.size < sizeof header ||
        !visit_entries((struct span){file.bytes, header.size}, &header, visit, argument))
      return "an offload binary points outside itself";

    // Linkers pad with zeros between binaries.
    size_t next = header.size;
    while (next < file.size && !file.bytes[next])
      next++;
    file = (struct span){file.bytes + next, file.size - next};
  }
  return NULL;
}

// An entry's id is KIND-ARCH-VENDOR-OS-ENVIRONMENT-PROCESSOR, and the last two may be empty.
static void label_from_id(struct span id, struct image *image) {
  char text[2 * IMAGE_LABEL_SIZE];
  snprintf(text, sizeof text, "%.*s", (int)(id.size < sizeof text ? id.size : sizeof text),
           id.bytes);
  const char *triple = text + strcspn(text, "-"), *end = triple;
  for (int part = 0; part < 4 && *end; part++)
    end += 1 + strcspn(end + 1, "-");
  if (*triple)
    snprintf(image->triple, sizeof image->triple, "%.*s",
             (int)(end - triple - 1 - (end[-1] == '-' && end - triple > 1)), triple + 1);
  if (*end)
    snprintf(image->arch, sizeof image->arch, "%s", end + 1);
}

static const char *visit_bundle(struct span file, void (*visit)(const struct image *, void *),
                                void *argument) {
  static const char *const cut_short = "the offload bundle is cut short";
  uint64_t at = strlen(BUNDLE_MAGIC), count;
  if (!read_at(file, at, &count, sizeof count))
    return cut_short;
  for (at += sizeof count; count; count--) {
    struct {
      uint64_t offset, size, id_size;
    } entry;
    if (!read_at(file, at, &entry, sizeof entry) ||
        !holds(file, at + sizeof entry, entry.id_size) || !holds(file, entry.offset, entry.size))
      return cut_short;
    struct image image = {.bytes = file.bytes + entry.offset, .size = entry.size};
    label_from_id((struct span){file.bytes + at + sizeof entry, entry.id_size}, &image);
    if (image.size) // HIP bundles have an empty entry for the host
      visit(&image, argument);
    at += sizeof entry + entry.id_size;
  }
  return NULL;
}

const char *container_visit(const void *bytes, size_t size,
                            void (*visit)(const struct image *, void *), void *argument) {
  struct span file = {bytes, size};
  if (!size)
    return "the file is empty";
  if (starts_with(file, OFFLOAD_BINARY_MAGIC))
    return visit_binaries(file, visit, argument);
  if (starts_with(file, BUNDLE_MAGIC))
    return visit_bundle(file, visit, argument);
  if (starts_with(file, "CCOB"))
    return "the offload bundle is compressed; build it without --offload-compress";
  visit(&(struct image){.bytes = bytes, .size = size}, argument);
  return NULL;
}
