// Kernels for what a launch promises on every device.
#include "work_groups.h"

#include <gpuintrin.h>

namespace {

uint32_t group_items() {
  return __gpu_num_threads_x() * __gpu_num_threads_y() * __gpu_num_threads_z();
}

uint32_t item() {
  return (__gpu_thread_id_z() * __gpu_num_threads_y() + __gpu_thread_id_y()) *
             __gpu_num_threads_x() +
         __gpu_thread_id_x();
}

uint32_t group() {
  return (__gpu_block_id_z() * __gpu_num_blocks_y() + __gpu_block_id_y()) * __gpu_num_blocks_x() +
         __gpu_block_id_x();
}

uint32_t id() { return group() * group_items() + item(); }

[[clang::loader_uninitialized]] __gpu_local uint32_t fixed_words[1024];

uint32_t launches;

} // namespace

template <typename> struct shared_count {
  static inline uint32_t launches;
};

inline uint32_t &inline_count() {
  static uint32_t launches;
  return launches;
}

extern "C" {

extern __gpu_local uint32_t extra_words[];

// Constructors add a digit to the first, and destructors to what the second points to.
uint32_t construction_order;
uint32_t *destruction_order;

__gpu_kernel void record_position(uint32_t *out) {
  out[id()] = __gpu_thread_id_x() | __gpu_thread_id_y() << 4 | __gpu_thread_id_z() << 8 |
              __gpu_block_id_x() << 12 | __gpu_block_id_y() << 16 | __gpu_block_id_z() << 20 |
              __gpu_num_blocks_z() << 24;
}

// Each item gets the id of its mirror image, and twice the next item's.
__gpu_kernel void exchange_locally(uint32_t *out) {
  fixed_words[item()] = id();
  extra_words[item()] = 2 * id();
  __gpu_sync_threads();
  out[id()] = fixed_words[group_items() - 1 - item()] << 16 |
              extra_words[item() + 1 < group_items() ? item() + 1 : 0];
}

__gpu_kernel void sum_group_ids(uint32_t *out) {
  fixed_words[item()] = id();
  for (uint32_t step = group_items() / 2; step; step /= 2) {
    __gpu_sync_threads();
    if (item() < step)
      fixed_words[item()] += fixed_words[item() + step];
  }
  if (item() == 0)
    out[group()] = fixed_words[0];
}

__gpu_kernel void count_in_local_memory(uint32_t *out) {
  if (item() == 0)
    fixed_words[0] = 0;
  __gpu_sync_threads();
  __scoped_atomic_fetch_add(&fixed_words[0], item(), __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  __gpu_sync_threads();
  if (item() == 0)
    __scoped_atomic_fetch_add(out, fixed_words[0], __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

__gpu_kernel void echo_mixed(uint64_t *out, uint8_t small, padded padded, uint16_t medium,
                             three_bytes bytes, uint32_t last) {
  out[0] = small;
  out[1] = __builtin_bit_cast(uint64_t, padded.real);
  out[2] = padded.tag;
  out[3] = medium;
  out[4] = bytes.at[0] | bytes.at[1] << 8 | bytes.at[2] << 16;
  out[5] = last;
}

// Sets a bit for each lane function that agrees with the lane's place in a full warp.
__gpu_kernel void check_lanes(uint32_t *out) {
  uint64_t mask = __gpu_lane_mask();
  uint32_t lanes = __gpu_num_lanes(), lane = __gpu_lane_id(), first = item() - lane;
  uint32_t passed = lane == item() % lanes;
  passed |= ((uint32_t)__builtin_popcountll(mask) == lanes) << 1;
  passed |= (__gpu_read_first_lane_u32(mask, item()) == first) << 2;
  passed |= (__gpu_ballot(mask, lane == 0) == 1) << 3;
  passed |= (__gpu_shuffle_idx_u32(mask, lanes - 1, item(), lanes) == first + lanes - 1) << 4;
  passed |= (__gpu_lane_sum_u32(mask, 3) == 3 * lanes) << 5;
  out[id()] = passed;
}

__gpu_kernel void count_launches(uint32_t *out) {
  out[0] = ++launches;
  out[1] = ++shared_count<int>::launches;
  out[2] = ++inline_count();
  out[3] = construction_order;
}

// The C library has functions of these names.
__gpu_kernel void read(uint32_t *out) { *out = 1; }
__gpu_kernel void write(uint32_t *out) { *out = 2; }

__gpu_kernel void trap_at(uint32_t which) {
  if (id() == which)
    __builtin_trap();
}

// Ends only if every group runs at once.
__gpu_kernel void meet_all_groups(uint32_t *arrived) {
  __atomic_fetch_add(arrived, 1, __ATOMIC_RELAXED);
  while (__atomic_load_n(arrived, __ATOMIC_RELAXED) < __gpu_num_blocks_x())
    __gpu_thread_suspend();
}
}

static void note_destruction(uint32_t digit) {
  if (destruction_order)
    *destruction_order = *destruction_order * 10 + digit;
}

// The pointer is volatile so that the compiler cannot run these itself.
static void note_construction(uint32_t digit) {
  volatile uint32_t *order = &construction_order;
  *order = *order * 10 + digit;
}

[[gnu::constructor]] static void construct_last() { note_construction(3); }
[[gnu::constructor(101)]] static void construct_first() { note_construction(1); }
[[gnu::constructor(2000)]] static void construct_second() { note_construction(2); }
[[gnu::destructor(101)]] static void destroy_last() { note_destruction(3); }
[[gnu::destructor]] static void destroy_first() { note_destruction(1); }
[[gnu::destructor(2000)]] static void destroy_second() { note_destruction(2); }
