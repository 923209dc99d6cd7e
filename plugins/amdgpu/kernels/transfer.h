// What the runtime and its own kernels agree on.
#pragma once

#include "base/macros.h"

#include <stdint.h>

enum {
  // A kernel does smaller copies, since it follows other kernels with no help from the host. The
  // H100's engines need none, so it shows no threshold: a launch and a copy by kernel or by engine,
  // 16 KiB: 10.5 and 8.5 us, 128 KiB: 12.0 and 12.6 us, 1 MiB: 28 and 32 us. The value is a
  // judgement.
  AMDGPU_COPY_ENGINE_MIN_BYTES = 128 * KIB,
  // The grid of the copy and fill kernels. Groups of 64, 256 and 1,024 items were equally fast. A
  // copy of 256 MiB by groups for each unit, 1: 314 us, 2: 224 us, 4 to 32: 190 to 198 us.
  AMDGPU_TRANSFER_GROUP_ITEMS = 256,
};

enum { TRANSFER_VECTOR = 16 };

// The grid has `row_step` rows of groups. Nothing needs to be aligned.
struct transfer_arguments {
  uint64_t target, target_pitch;
  uint64_t width, height;
  uint64_t row_items, row_step; // the grid's size in items
  // A fill's source is its pattern, repeated until it is a vector longer.
  uint64_t source, source_pitch;
  uint64_t pattern_size;
  uint64_t period; // a number of bytes that is whole vectors and whole patterns
};
