// malloc and free on an AMD GPU; NVIDIA's driver has its own. The lanes of a wave cannot wait for
// one another, so there is no lock: a block is claimed by setting its bits.
#include "gpu_heap.h"

#include <gpuintrin.h>
#include <stdlib.h>

__attribute__((visibility("protected"))) struct gpu_heap heap __asm__(GPU_HEAP_VARIABLE);

enum { UNITS_PER_PAGE = GPU_HEAP_PAGE / GPU_HEAP_UNIT };

// Comes before each block. A block lies within one page, or is whole pages.
struct header {
  alignas(16) uint64_t units;
};

static uint64_t low_bits(uint64_t count) { return ~UINT64_C(0) >> (UNITS_PER_PAGE - count); }
static uint64_t look_at(uint64_t page) {
  return __scoped_atomic_load_n(&heap.taken[page], __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

static bool claim(uint64_t page, uint64_t seen, uint64_t bits) {
  return __scoped_atomic_compare_exchange_n(&heap.taken[page], &seen, seen | bits, false,
                                            __ATOMIC_ACQUIRE, __ATOMIC_RELAXED,
                                            __MEMORY_SCOPE_DEVICE);
}

static void release(uint64_t page, uint64_t bits) {
  __scoped_atomic_fetch_and(&heap.taken[page], ~bits, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}

static void release_pages(uint64_t first, uint64_t count) {
  for (uint64_t page = first; page < first + count; page++)
    release(page, ~UINT64_C(0));
}

// The bits at which `length` clear ones begin.
static uint64_t gaps(uint64_t taken, uint64_t length) {
  uint64_t starts = ~taken;
  for (uint64_t known = 1, step; known < length; known += step) {
    step = known < length - known ? known : length - known;
    starts &= starts >> step;
  }
  return starts;
}

// Items start at different pages, so that few compete for one. They start in the lowest eighth, so
// that a few small blocks leave room for a large one.
static char *take_units(uint64_t units) {
  uint32_t item = __gpu_block_id_x() * __gpu_num_threads_x() + __gpu_thread_id_x();
  uint64_t page = item % (uint32_t)(heap.page_count / 8 + 1);
  for (uint64_t left = heap.page_count; left;) {
    uint64_t seen = look_at(page), starts = gaps(seen, units);
    if (!starts) {
      page = page + 1 < heap.page_count ? page + 1 : 0;
      left--;
    } else if (claim(page, seen, low_bits(units) << __builtin_ctzll(starts))) {
      return heap.pages + page * GPU_HEAP_PAGE + (size_t)__builtin_ctzll(starts) * GPU_HEAP_UNIT;
    }
  }
  return NULL;
}

// Searches from the top, and claims only a run that it has seen empty.
static char *take_pages(uint64_t count) {
  for (uint64_t page = heap.page_count, empty = 0; page--;) {
    empty = look_at(page) ? 0 : empty + 1;
    if (empty < count)
      continue;
    uint64_t claimed = 0;
    while (claimed < count && claim(page + claimed, 0, ~UINT64_C(0)))
      claimed++;
    if (claimed == count)
      return heap.pages + page * GPU_HEAP_PAGE;
    release_pages(page, claimed);
    empty = claimed;
  }
  return NULL;
}

__attribute__((noinline)) void *malloc(size_t size) {
  if (size > heap.page_count * GPU_HEAP_PAGE)
    return NULL;
  uint64_t units = (sizeof(struct header) + size + GPU_HEAP_UNIT - 1) / GPU_HEAP_UNIT;
  struct header *header =
      (struct header *)(units <= UNITS_PER_PAGE ? take_units(units)
                                                : take_pages((units - 1) / UNITS_PER_PAGE + 1));
  if (!header)
    return NULL;
  header->units = units;
  return header + 1;
}

__attribute__((noinline)) void free(void *block) {
  if (!block)
    return;
  const struct header *header = (const struct header *)block - 1;
  uint64_t unit = (uint64_t)((const char *)header - heap.pages) / GPU_HEAP_UNIT;
  if (header->units <= UNITS_PER_PAGE)
    release(unit / UNITS_PER_PAGE, low_bits(header->units) << unit % UNITS_PER_PAGE);
  else
    release_pages(unit / UNITS_PER_PAGE, (header->units - 1) / UNITS_PER_PAGE + 1);
}
