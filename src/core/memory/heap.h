// A heap serves one pool with one type of memory of one device. It rounds sizes up to classes, four
// to each power of two, cuts blocks from slabs of their class, and caches slabs that fall empty.
#pragma once

#include "core/memory/pool.h"

// No allocation is larger, which keeps sums and roundings of sizes from overflowing.
#define HEAP_MAX_SIZE ((size_t)1 << 48)

struct block_request {
  struct usm_pool *pool;
  struct device *device; // open
  ol_alloc_type_t type;
  size_t size, alignment;
  bool is_alone; // it gets advice, which must reach no other block's pages
  bool write_combined;
};

ol_result_t heap_allocate(const struct block_request *request, void **out_address);
// The block is reused only after earlier work is done.
ol_result_t heap_free(void *address);

// Gives back empty slabs, oldest first, until they add up to `bytes`.
void heap_trim(struct heap *heap, size_t bytes);
// Takes NULL too.
void heap_destroy(struct heap *heap);

void heaps_start(void);
void heaps_stop(void);
