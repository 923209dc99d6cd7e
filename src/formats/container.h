// Finds the images in a kernel file: a run of LLVM offload binaries, a clang offload bundle, or one
// bare image. It reads nothing outside the file, whatever the file says.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { IMAGE_LABEL_SIZE = 96 };
#define IMAGE_PRODUCER "offramp-cc"

struct image {
  const void *bytes; // not aligned
  size_t size;
  // The container's labels, or empty. The bytes decide what an image is.
  char triple[IMAGE_LABEL_SIZE];
  char arch[IMAGE_LABEL_SIZE];
  bool is_from_offramp_cc; // its `producer` label is IMAGE_PRODUCER
  const char *signatures;  // its label of that name, in the file, or NULL; see signature.h
};

// Calls `visit` for each image. Returns NULL, or what is wrong with the file; some images may have
// been visited by then.
const char *container_visit(const void *bytes, size_t size,
                            void (*visit)(const struct image *, void *), void *argument);

// LLVM's offload binary, as offramp-cc writes it. Offsets count from the header, which is aligned
// to 8 bytes.
#define OFFLOAD_BINARY_MAGIC "\x10\xff\x10\xad"
enum { OFFLOAD_BINARY_VERSION = 1, OFFLOAD_BINARY_ALIGNMENT = 8 };

struct offload_binary_header {
  __attribute__((nonstring)) char magic[4];
  uint32_t version;
  uint64_t size, entry_offset, entry_size;
};

struct offload_binary_entry {
  uint16_t image_kind, offload_kind;
  uint32_t flags;
  uint64_t strings_offset, string_count, image_offset, image_size;
};

struct offload_binary_string {
  uint64_t key_offset, value_offset;
};
