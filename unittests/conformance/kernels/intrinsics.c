// Kernels that call every function of <gpuintrin.h>.
#include "../intrinsics.h"

#include <gpuintrin.h>

#define CALL_FOR_TYPE(type, suffix)                                                                \
  my->suffix.first = __gpu_read_first_lane_##suffix(mask, my->suffix.given);                       \
  for (uint32_t i = 0; i < SHUFFLE_WIDTHS; i++)                                                    \
    my->suffix.shuffled[i] =                                                                       \
        __gpu_shuffle_idx_##suffix(mask, my->index, my->suffix.given, shuffle_width(i, lanes));    \
  my->suffix.scan = __gpu_lane_scan_##suffix(mask, my->suffix.given);                              \
  my->suffix.sum = __gpu_lane_sum_##suffix(mask, my->suffix.given);

// Takes one group of at most 256 items, and teams up to 2.
__gpu_kernel void call_lane_functions(struct lane_record *records) {
  static __gpu_local uint32_t mailbox[256];
  uint32_t item = __gpu_thread_id_x(), lanes = __gpu_num_lanes(), lane = __gpu_lane_id();
  struct lane_record *my = &records[item];
  my->lanes = lanes;
  my->lane = lane;
  uint32_t left = __gpu_num_threads_x() - (item - lane), team = my->team;
  uint64_t warp = UINT64_MAX >> (64 - (left < lanes ? left : lanes));
  uint64_t one = __gpu_ballot(warp, team == 1), two = __gpu_ballot(warp, team == 2);
  if (!team)
    return;

  uint64_t mask = team == 1 ? one : two;
  my->mask = mask;
  my->running = __gpu_lane_mask();
  my->first_lane = __gpu_first_lane_id(mask);
  my->is_first = __gpu_is_first_in_lane(mask);
  my->ballot = __gpu_ballot(mask, my->vote);
  my->any_u32 = __gpu_match_any_u32(mask, (uint32_t)my->key);
  my->any_u64 = __gpu_match_any_u64(mask, my->key);
  my->all_u32 = __gpu_match_all_u32(mask, (uint32_t)my->key);
  my->all_u64 = __gpu_match_all_u64(mask, my->key);
  LANE_TYPES(CALL_FOR_TYPE)

  mailbox[item] = my->u32.given;
  __gpu_thread_suspend();
  __gpu_sync_lane(mask);
  uint64_t above = mask >> lane >> 1 << 1 << lane;
  my->from_next = mailbox[item - lane + __gpu_first_lane_id(above ? above : mask)];
}

// The last item of the last group writes the four ids for the axes from -1 to 3.
__gpu_kernel void record_axes(uint32_t *out, int first_axis) {
  for (int axis = __GPU_X_DIM; axis <= __GPU_Z_DIM; axis++)
    if (__gpu_thread_id(axis) + 1 < __gpu_num_threads(axis) ||
        __gpu_block_id(axis) + 1 < __gpu_num_blocks(axis))
      return;
  for (int axis = first_axis; axis <= 3; axis++) {
    *out++ = __gpu_thread_id(axis);
    *out++ = __gpu_num_threads(axis);
    *out++ = __gpu_block_id(axis);
    *out++ = __gpu_num_blocks(axis);
  }
}

static __attribute__((noinline)) uint32_t kind_of_memory(void *pointer) {
  return __gpu_is_ptr_local(pointer) | __gpu_is_ptr_private(pointer) << 1;
}

__gpu_kernel void classify_pointers(uint32_t *out) {
  static __gpu_local uint32_t shared;
  uint32_t own = 0;
  out[0] = kind_of_memory(out);
  out[1] = kind_of_memory((void *)&shared);
  out[2] = kind_of_memory(&own);
}

static __attribute__((noinline)) void exit_if(uint32_t condition) {
  if (condition)
    __gpu_exit();
}

// Each item counts the stages that it reaches, and the last ones pass global memory over a barrier.
__gpu_kernel void exit_by_stages(uint32_t *stages) {
  uint32_t item = __gpu_thread_id_x();
  stages[item] = 1;
  if (item % 4 == 0)
    __gpu_exit();
  stages[item] = 2;
  exit_if(item % 4 == 1);
  stages[item] = 3;
  __gpu_sync_threads();
  stages[EXIT_ITEMS + item] = stages[(item + 68) % EXIT_ITEMS];
}
