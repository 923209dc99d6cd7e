#include "common/kernel_file.h"

#include "formats/container.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct prefix {
  struct offload_binary_header header;
  struct offload_binary_entry entry;
  struct offload_binary_string strings[3];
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

  const char *const labels[] = {"triple", triple, "arch", arch, "producer", IMAGE_PRODUCER};
  size_t offsets[7] = {sizeof(struct prefix)};
  for (size_t i = 0; i < 6; i++)
    offsets[i + 1] = offsets[i] + strlen(labels[i]) + 1;
  size_t image_offset = aligned(offsets[6]), size = aligned(image_offset + image_size);
  struct prefix prefix = {
      .header = {.version = OFFLOAD_BINARY_VERSION,
                 .size = size,
                 .entry_offset = offsetof(struct prefix, entry),
                 .entry_size = sizeof prefix.entry},
      .entry = {.image_kind = kind,
                .strings_offset = offsetof(struct prefix, strings),
                .string_count = 3,
                .image_offset = image_offset,
                .image_size = image_size},
      .strings = {{offsets[0], offsets[1]}, {offsets[2], offsets[3]}, {offsets[4], offsets[5]}},
  };
  memcpy(prefix.header.magic, OFFLOAD_BINARY_MAGIC, sizeof prefix.header.magic);

  char *grown = allocate(file->size + size), *binary = grown + file->size;
  if (file->size)
    memcpy(grown, file->bytes, file->size);
  memcpy(binary, &prefix, sizeof prefix);
  for (size_t i = 0; i < 6; i++)
    memcpy(binary + offsets[i], labels[i], offsets[i + 1] - offsets[i]);
  memcpy(binary + image_offset, image, image_size);
  *file = (struct kernel_file){grown, file->size + size};
  return true;
}

bool kernel_file_write(const struct kernel_file *file, const char *path) {
  if (is_standard_output(path))
    return (fwrite(file->bytes, 1, file->size, stdout) == file->size && fflush(stdout) == 0) ||
           report_error("cannot write to standard output: %s", strerror(errno));
  struct stat status;
  if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) // such as /dev/null, or a link
    return write_file(path, "w", file->bytes, file->size);

  const char *draft = format("%s.%d.tmp", path, getpid());
  bool written =
      write_file(draft, "w", file->bytes, file->size) &&
      (rename(draft, path) == 0 || report_error("cannot write '%s': %s", path, strerror(errno)));
  if (!written)
    unlink(draft);
  return written;
}
