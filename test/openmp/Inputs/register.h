// Registers an image as a front end would, for what clang 22 never emits.
#pragma once

#include "check.h"
#include "omptarget/abi.h"

void __tgt_register_lib(const struct descriptor *descriptor);
void __tgt_unregister_lib(const struct descriptor *descriptor);
int __tgt_target_kernel(const struct location *location, int64_t device, int32_t teams,
                        int32_t threads, const void *region,
                        const struct kernel_arguments *arguments);

#define KERNEL(region)                                                                             \
  {.version = 1, .kind = ENTRY_KIND_OPENMP, .address = &(region), .name = #region}

// Can be called once. `missing` bytes are cut off the image's end.
static inline void register_image(const char *path, size_t missing,
                                  const struct offload_entry *entries, size_t count) {
  static char bytes[1 << 20];
  static struct device_image image;
  static struct descriptor descriptor;
  FILE *file = fopen(path, "rb");
  EXPECT(file);
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  image = (struct device_image){bytes, bytes + size - missing, entries, entries + count};
  descriptor = (struct descriptor){1, &image, entries, entries + count};
  __tgt_register_lib(&descriptor);
}
