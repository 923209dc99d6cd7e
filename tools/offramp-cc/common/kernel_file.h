// Writes a kernel file: one LLVM offload binary for each image, end to end.
#pragma once

#include "common/compiler.h"

// The values are LLVM's.
enum image_kind { IMAGE_OBJECT = 1, IMAGE_CUBIN = 3, IMAGE_PTX = 5 };

struct kernel_file {
  char *bytes;
  size_t size;
  const char *signatures; // of the images that are being added
};

bool kernel_file_add(struct kernel_file *file, enum image_kind kind, const char *triple,
                     const char *arch, const char *image_path);
