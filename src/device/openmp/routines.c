// The omp_* routines that ask about the thread, the team and the device, or set a control.
#include "runtime.h"

//===-- Threads and teams -------------------------------------------------------------------===//

INLINE int omp_get_thread_num(void) { return (int)thread_number(); }
INLINE int omp_get_num_threads(void) { return (int)team_size(); }
INLINE int omp_get_thread_limit(void) { return (int)thread_limit(); }
INLINE int omp_get_num_procs(void) { return (int)__gpu_num_threads_x(); }
INLINE int omp_get_team_num(void) { return (int)__gpu_block_id_x(); }
INLINE int omp_get_num_teams(void) { return (int)__gpu_num_blocks_x(); }
INLINE int omp_get_max_teams(void) { return (int)environment.default_teams; }
INLINE int omp_get_teams_thread_limit(void) { return (int)environment.default_threads; }

INLINE int omp_get_level(void) { return (int)(state() & LEVEL); }
INLINE int omp_in_parallel(void) { return (state() & IN_PARALLEL) != 0; }
INLINE int omp_get_active_level(void) { return omp_in_parallel(); }
INLINE int omp_in_explicit_task(void) { return (state() & IN_TASK) != 0; }
INLINE int omp_in_final(void) { return (state() & IN_FINAL) != 0; }

INLINE int omp_get_ancestor_thread_num(int level) {
  if (level < 0 || level > omp_get_level())
    return -1;
  return level == 1 && omp_in_parallel() ? (int)thread_id() : 0;
}

INLINE int omp_get_team_size(int level) {
  if (level < 0 || level > omp_get_level())
    return -1;
  if (level != 1 || !omp_in_parallel())
    return 1;
  return (int)(state() & UNDER_WHOLE_BLOCK ? __gpu_num_threads_x() : part_size);
}

//===-- Controls ----------------------------------------------------------------------------===//

static __gpu_local struct controls *own_controls(void) {
  keep_generic();
  controls[thread_id()] = current_controls();
  sets_controls = true;
  set_state(state() | HAS_CONTROLS);
  return &controls[thread_id()];
}

void omp_set_num_threads(int count) {
  if (count > 0)
    own_controls()->threads = (uint16_t)smaller((uint64_t)count, UINT16_MAX);
}
INLINE int omp_get_max_threads(void) {
  return current_controls().threads ? current_controls().threads : omp_get_thread_limit();
}

void omp_set_dynamic(int is_dynamic) { own_controls()->is_dynamic = is_dynamic; }
INLINE int omp_get_dynamic(void) { return current_controls().is_dynamic; }

void omp_set_max_active_levels(int levels) {
  if (levels >= 0)
    own_controls()->is_serial = !levels;
}
INLINE int omp_get_max_active_levels(void) { return !current_controls().is_serial; }
INLINE int omp_get_supported_active_levels(void) { return 1; }
void omp_set_nested(int is_nested) {
  if (is_nested)
    omp_set_max_active_levels(1);
}
INLINE int omp_get_nested(void) { return false; }

void omp_set_schedule(omp_sched_t kind, int chunk) {
  __gpu_local struct controls *own = own_controls();
  own->schedule = (uint8_t)kind;
  own->is_monotonic = kind & omp_sched_monotonic;
  own->chunk = chunk > 0 ? chunk : own->schedule != omp_sched_static;
}

void omp_get_schedule(omp_sched_t *out_kind, int *out_chunk) {
  struct controls own = current_controls();
  *out_kind = (own.schedule ? own.schedule : omp_sched_static) |
              (own.is_monotonic ? omp_sched_monotonic : 0);
  *out_chunk = own.schedule ? own.chunk : 1;
}

void omp_set_default_allocator(omp_allocator_handle_t handle) {
  own_controls()->allocator = handle;
}
INLINE omp_allocator_handle_t omp_get_default_allocator(void) {
  return current_controls().allocator ? current_controls().allocator : omp_default_mem_alloc;
}

// A GPU has no places, no priorities and no cancellation.
INLINE int omp_get_cancellation(void) { return false; }
INLINE int omp_get_max_task_priority(void) { return 0; }
INLINE omp_proc_bind_t omp_get_proc_bind(void) { return omp_proc_bind_false; }
INLINE int omp_get_num_places(void) { return 0; }
INLINE int omp_get_place_num(void) { return -1; }
INLINE int omp_get_place_num_procs(int) { return 0; }
INLINE int omp_get_partition_num_places(void) { return 0; }
INLINE void omp_get_place_proc_ids(int, int *) {}
INLINE void omp_get_partition_place_nums(int *) {}

//===-- The device --------------------------------------------------------------------------===//

INLINE int omp_is_initial_device(void) { return false; }
INLINE int omp_get_device_num(void) { return (int)environment.device_number; }
INLINE int omp_get_default_device(void) { return omp_get_device_num(); }
INLINE int omp_get_num_devices(void) { return (int)environment.device_count; }
INLINE int omp_get_initial_device(void) { return omp_get_num_devices(); }

double omp_get_wtick(void) { return 1 / (double)environment.clock_frequency; }

double omp_get_wtime(void) { return (double)__builtin_readsteadycounter() * omp_get_wtick(); }
