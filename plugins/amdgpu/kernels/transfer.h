// What the runtime and its own kernels agree on.
#pragma once

#include "base/macros.h"

#include <stdint.h>

// A kernel does smaller copies, since it follows other kernels with no help from the host. The
// value is a judgement: no AMD GPU was measured, and an H100's engines need no such help. There, a
// launch and a copy by kernel or by engine, 16 KiB: 10.5 and 8.5 us, 128 KiB: 12.0 and 12.6 us,
// 1 MiB: 28 and 32 us.
enum { AMDGPU_COPY_ENGINE_MIN_BYTES = 128 * KIB };
// Groups of 64, 256 and 1,024 items were equally fast on an H100. No AMD GPU was measured.
enum { AMDGPU_TRANSFER_GROUP_ITEMS = 256 };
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
