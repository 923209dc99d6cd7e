// The heap of malloc on an AMD GPU. Kernels are compiled with this file, so it is part of the
// kernel file format.
#pragma once

#include <stdint.h>

// A program that allocates has a `struct gpu_heap` of this name, which the loader sets.
#define GPU_HEAP_VARIABLE "__offramp_heap"

// The memory is a row of pages, and each has a word with a bit for each of its units that is taken.
enum { GPU_HEAP_UNIT = 32, GPU_HEAP_PAGE = 64 * GPU_HEAP_UNIT };

struct gpu_heap {
  char *pages;
  uint64_t *taken; // starts as zero
  uint64_t page_count;
};
