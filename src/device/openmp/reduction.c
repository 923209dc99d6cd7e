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

INLINE static uint32_t lane(void) { return thread_id() & (__gpu_num_lanes() - 1); }

// How many of the block's first `count` threads are in this warp.
INLINE static uint32_t lanes_among(uint32_t count) {
  uint32_t first = thread_id() - lane();
  return count > first ? (uint32_t)smaller(count - first, __gpu_num_lanes()) : 0;
}

INLINE int32_t __kmpc_shuffle_int32(int32_t value, int16_t offset, int16_t) {
  uint32_t lanes = lanes_among(team_size()), source = lane() + (uint32_t)offset;
  // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): this thread is one of the lanes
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

// Leaves the result of the first `count` threads in thread 0. The whole team calls it.
INLINE static void reduce_threads(void *list, shuffle_function *shuffle, gather_function *gather,
                                  uint32_t count) {
  uint32_t warps = (count - 1) / __gpu_num_lanes() + 1;
  reduce_lanes(list, shuffle, lanes_among(count));
  if (warps > 1) {
    gather(list, (int32_t)warps);
    if (thread_id() < __gpu_num_lanes())
      reduce_lanes(list, shuffle, warps);
  }
}

INLINE int32_t __kmpc_nvptx_parallel_reduce_nowait_v2(loc, uint64_t, void *list,
                                                      shuffle_function *shuffle,
                                                      gather_function *gather) {
  if (!in_team())
    return true;
  reduce_threads(list, shuffle, gather, team_size());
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

// Gives the whole team the answer of its thread 0.
INLINE static bool as_first_thread_says(bool answer) {
  static MESSAGE bool said;
  if (!in_team())
    return answer;
  if (thread_id() == 0)
    said = answer;
  sync_team();
  answer = said;
  if (answer) // the team goes on, and may ask again
    sync_team();
  return answer;
}

// The teams are the leaves of a tree. The last to arrive at a node combines its children and goes
// on to its parent, so no team waits. A node's value lies in the slot of its first team. Each
// thread of the team combines some of the children, so with 128 threads one node takes 4,096 teams.
INLINE static bool reduce_teams(void *list, shuffle_function *shuffle, gather_function *gather,
                                slot_function *store, slot_function *load, slot_function *add) {
  void *slots = reduction_slots;
  uint32_t *counters = slots, me = thread_number(), size = team_size();
  uint32_t node = __gpu_block_id_x(), nodes = __gpu_num_blocks_x(), fan = REDUCTION_FAN_IN * size;
  for (uint32_t span = 1; nodes > 1; span *= fan) {
    uint32_t first = node - node % fan, children = (uint32_t)smaller(nodes - first, fan);
    if (me == 0)
      store(slots, (int32_t)(node * span), list);
    node /= fan;
    nodes = (nodes - 1) / fan + 1;
    counters -= nodes;
    if (!as_first_thread_says(me == 0 && arrive(&counters[node], children)))
      return false;
    if (me < children)
      load(slots, (int32_t)((first + me) * span), list);
#pragma clang loop unroll_count(4) // several loads at once; 8 would cost the whole kernel registers
    for (uint32_t child = me + size; child < children; child += size)
      add(slots, (int32_t)((first + child) * span), list);
    if (in_team())
      reduce_threads(list, shuffle, gather, (uint32_t)smaller(children, size));
  }
  return me == 0;
}

// In a kernel that was written as SPMD, each thread comes here with a list of its own. clang's are
// outside the parallel region by then, and flang's still in it.
INLINE int32_t __kmpc_gpu_xteam_reduce_nowait(loc, void *list, shuffle_function *shuffle,
                                              gather_function *gather, slot_function *store,
                                              slot_function *load, slot_function *add) {
  if (!environment.clock_frequency)
    __builtin_trap(); // another OpenMP library has launched us, and gave no such slots
  unsigned outer = state();
  if (is_born_spmd && !(outer & LEVEL))
    set_state(outer | 1 | IN_PARALLEL | UNDER_WHOLE_BLOCK);
  bool has_result = (in_team() || thread_id() == main_thread_id()) &&
                    reduce_teams(list, shuffle, gather, store, load, add);
  set_state(outer);
  return has_result;
}

// The same, as clang 22 and flang call it.
INLINE int32_t __kmpc_nvptx_teams_reduce_nowait_v2(loc location, void *, uint32_t, uint64_t,
                                                   void *list, shuffle_function *shuffle,
                                                   gather_function *gather, slot_function *store,
                                                   slot_function *, slot_function *load,
                                                   slot_function *add) {
  return __kmpc_gpu_xteam_reduce_nowait(location, list, shuffle, gather, store, load, add);
}
