// Reductions within a team and across teams. A list is an array of pointers to a thread's private
// copies, and the compiler's callbacks move and combine those. The one thread that gets 1 back adds
// its copies to the originals. The order depends only on the numbers of teams and threads.
#include "runtime.h"

// Fetches the list of the lane `offset` higher. In this mode, only even lanes then combine.
typedef void shuffle_function(void *list, int16_t lane, int16_t offset, int16_t mode);
enum { EVEN_LANES_COMBINE = 2 };
// Moves the list of each warp's first lane to the first threads. The whole team must call it.
typedef void gather_function(void *list, int32_t warps);
typedef void slot_function(void *slots, int32_t slot, void *list);

//===-- Within a team -----------------------------------------------------------------------===//

INLINE static uint32_t lanes_in_team(void) {
  return (uint32_t)smaller(team_size() - (thread_id() & -__gpu_num_lanes()), __gpu_num_lanes());
}

INLINE static uint32_t lane(void) { return thread_id() & (__gpu_num_lanes() - 1); }

INLINE int32_t __kmpc_shuffle_int32(int32_t value, int16_t offset, int16_t) {
  uint32_t lanes = lanes_in_team(), source = lane() + (uint32_t)offset;
  return (int32_t)__gpu_shuffle_idx_u32(~UINT64_C(0) >> (64 - lanes),
                                        source < lanes ? source : lane(), (uint32_t)value,
                                        __gpu_num_lanes());
}

INLINE int64_t __kmpc_shuffle_int64(int64_t value, int16_t offset, int16_t width) {
  uint64_t low = (uint32_t)__kmpc_shuffle_int32((int32_t)value, offset, width);
  uint64_t high = (uint32_t)__kmpc_shuffle_int32((int32_t)(value >> 32), offset, width);
  return (int64_t)(high << 32 | low);
}

// Leaves the result of the first `count` lanes in lane 0.
INLINE static void reduce_lanes(void *list, shuffle_function *shuffle, uint32_t count) {
  while (count > 1) {
    uint32_t offset = (count + 1) / 2;
    bool combines = lane() + offset < count;
    shuffle(list, (int16_t)!combines, (int16_t)offset, EVEN_LANES_COMBINE);
    count = offset;
  }
}

INLINE int32_t __kmpc_nvptx_parallel_reduce_nowait_v2(loc, uint64_t, void *list,
                                                      shuffle_function *shuffle,
                                                      gather_function *gather) {
  if (!in_team())
    return true;
  uint32_t warps = (team_size() - 1) / __gpu_num_lanes() + 1;
  reduce_lanes(list, shuffle, lanes_in_team());
  if (warps > 1) {
    gather(list, (int32_t)warps);
    if (thread_id() < __gpu_num_lanes())
      reduce_lanes(list, shuffle, warps);
  }
  return thread_id() == 0;
}

//===-- Across teams ------------------------------------------------------------------------===//

INLINE void *__kmpc_reduction_get_fixed_buffer(void) { return reduction_slots; }

// Returns whether this is the last of `count` teams to arrive, which then sees what they stored.
INLINE static bool arrive(uint32_t *counter, uint32_t count) {
  __scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
  if (__scoped_atomic_fetch_add(counter, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) != count - 1)
    return false;
  __scoped_atomic_thread_fence(__ATOMIC_ACQUIRE, __MEMORY_SCOPE_DEVICE);
  *counter = 0;
  return true;
}

// The teams are the leaves of a tree. The last to arrive at a node combines its children and goes
// on to its parent, so no team waits. A node's value lies in the slot of its first team.
INLINE int32_t __kmpc_nvptx_teams_reduce_nowait_v2(loc, void *slots, uint32_t, uint64_t, void *list,
                                                   shuffle_function *, gather_function *,
                                                   slot_function *store, slot_function *,
                                                   slot_function *load, slot_function *add) {
  if (thread_id() != main_thread_id())
    return false;
  if (!environment.clock_frequency)
    __builtin_trap(); // another OpenMP library has launched us, and gave no such slots
  uint32_t *counters = slots;
  uint32_t node = __gpu_block_id_x(), nodes = __gpu_num_blocks_x();
  for (uint32_t span = 1; nodes > 1; span *= REDUCTION_FAN_IN) {
    uint32_t first = node - node % REDUCTION_FAN_IN;
    uint32_t children = (uint32_t)smaller(nodes - first, REDUCTION_FAN_IN);
    store(slots, (int32_t)(node * span), list);
    node /= REDUCTION_FAN_IN;
    nodes = (nodes - 1) / REDUCTION_FAN_IN + 1;
    counters -= nodes;
    if (!arrive(&counters[node], children))
      return false;
    load(slots, (int32_t)(first * span), list);
#pragma clang loop unroll_count(8) // so that several loads are under way at once
    for (uint32_t child = 1; child < children; child++)
      add(slots, (int32_t)((first + child) * span), list);
  }
  return true;
}
