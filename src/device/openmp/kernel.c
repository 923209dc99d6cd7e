// The start and the end of a kernel, and its parallel regions.
#include "call_region.h"
#include "runtime.h"

enum { RUNS_THE_REGION = -1 };

__attribute__((used, retain, visibility("protected"))) struct device_environment environment;
bool sets_controls;

SHARED uint16_t states[MAX_THREADS];
SHARED struct controls controls[MAX_THREADS];
SHARED bool is_generic, is_born_spmd, teams_reduce;
SHARED pointer reduction_slots;
MESSAGE uint32_t part_size, part_barrier;

//===-- Workers -----------------------------------------------------------------------------===//

// The main thread sets these while the workers wait. A null wrapper ends them.
static MESSAGE pointer work_wrapper, work_arguments[MAX_REGION_ARGUMENTS];
static MESSAGE uint16_t work_state;

// The optimiser calls these too, where it makes a kernel SPMD or writes its own loop for workers.
INLINE __attribute__((weak)) int32_t __kmpc_get_hardware_thread_id_in_block(void) {
  return (int32_t)thread_id(); // guards.c has another
}
INLINE int32_t __kmpc_get_hardware_num_threads_in_block(void) {
  return (int32_t)__gpu_num_threads_x();
}
INLINE int32_t __kmpc_get_warp_size(void) { return (int32_t)__gpu_num_lanes(); }
INLINE void __kmpc_barrier_simple_spmd(loc, int32_t) { __gpu_sync_threads(); }

// The main thread and the workers come to this from different places.
INLINE void __kmpc_barrier_simple_generic(loc, int32_t) {
#ifdef __NVPTX__
  __nvvm_barrier_sync(0);
#else
  // Without assembly first, the optimiser takes it that all threads are at this very barrier.
  __asm__ volatile("" ::: "memory");
  __gpu_sync_threads();
#endif
}

// Returns whether this worker takes part.
INLINE bool __kmpc_kernel_parallel(void **out_wrapper) {
  *out_wrapper = work_wrapper;
  if (!*out_wrapper || thread_id() >= part_size)
    return false;
  set_state(work_state);
  if (has_controls(work_state))
    controls[thread_id()] = controls[main_thread_id()];
  scope_enter(SCOPE_REGION);
  return true;
}

INLINE void __kmpc_kernel_end_parallel(void) { scope_leave(SCOPE_REGION); }
INLINE void __kmpc_get_shared_variables(void ***out_arguments) {
  *out_arguments = (void **)work_arguments;
}

INLINE static void work(void) {
  for (;;) {
    void *wrapper;
    __kmpc_barrier_simple_generic(NULL, 0);
    bool takes_part = __kmpc_kernel_parallel(&wrapper);
    if (!wrapper)
      return;
    if (takes_part) {
      ((void (*)(uint16_t, uint32_t))wrapper)(0, thread_id());
      __kmpc_kernel_end_parallel();
    }
    __kmpc_barrier_simple_generic(NULL, 0);
  }
}

//===-- Kernels -----------------------------------------------------------------------------===//

INLINE int32_t __kmpc_target_init(const struct kernel_environment *kernel, void *launch) {
  is_generic = !(kernel->mode & MODE_SPMD);
  is_born_spmd = !(kernel->mode & MODE_GENERIC);
  teams_reduce = kernel->reduction_size;
  reduction_slots = launch;
  set_state(0);
  scopes_start();
  if (kernel->mode & MODE_SPMD || thread_id() == main_thread_id())
    return RUNS_THE_REGION;
  if (thread_id() >= worker_count())
    return MAX_THREADS; // which the optimiser's loop does not take for a worker
  if (kernel->has_state_machine)
    work();
  return (int32_t)thread_id();
}

INLINE void __kmpc_target_deinit(void) {
  scope_wait(SCOPE_REGION);
  if (!is_generic)
    return;
  work_wrapper = NULL;
  __kmpc_barrier_simple_generic(NULL, 0);
}

INLINE int32_t __kmpc_global_thread_num(loc) { return in_whole_block() ? WHOLE_BLOCK_GTID : 0; }

//===-- Parallel regions --------------------------------------------------------------------===//

INLINE static uint32_t choose_size(struct context outer, bool is_wanted, int32_t clause) {
  if (outer.state & LEVEL || !is_wanted || outer.controls.is_serial)
    return 1;
  uint32_t wanted = clause > 0 ? (uint32_t)clause : outer.controls.threads;
  return wanted && wanted < thread_limit() ? wanted : thread_limit();
}

INLINE static unsigned state_inside(unsigned outer, uint32_t size) {
  unsigned kept =
      outer & (IN_PARALLEL | UNDER_WHOLE_BLOCK | HAS_CONTROLS | HAS_STACK | HAS_REDUCTIONS);
  if (!(outer & LEVEL))
    kept |= outer & REPORTS_LAST;
  return kept | (unsigned)smaller((outer & LEVEL) + 1, LEVEL) | (size > 1 ? IN_PARALLEL : 0);
}

INLINE static void start_part(uint32_t size) {
  part_size = size;
  part_barrier = 0;
}

INLINE static void run_on_workers(void *wrapper, unsigned inner, uint32_t size, void **arguments,
                                  size_t count) {
  for (size_t i = 0; i < count; i++)
    work_arguments[i] = arguments[i];
  work_wrapper = wrapper;
  work_state = (uint16_t)(inner & ~(HAS_STACK | HAS_REDUCTIONS));
  start_part(size);
  __kmpc_barrier_simple_generic(NULL, 0);
  __kmpc_barrier_simple_generic(NULL, 0);
}

// `wrapper` is null in a kernel that was written as SPMD. In a generic one that means that the
// workers cannot reach flang's variables, so the main thread does it all.
INLINE void __kmpc_parallel_60(loc, int32_t, int32_t is_wanted, int32_t threads, int32_t,
                               void *function, void *wrapper, void **arguments, size_t count,
                               int32_t is_strict) {
  if (count > MAX_REGION_ARGUMENTS)
    REFUSE("a parallel region on a GPU uses at most 64 variables from outside it");
  struct context outer = save_context();
  uint32_t size = choose_size(outer, is_wanted && (wrapper || !is_generic), threads);
  if (is_strict && is_wanted && (int32_t)size < threads)
    REFUSE("the team has the threads that num_threads(strict) asks for");
  unsigned inner = state_inside(outer.state, size);
  if (wrapper && is_generic && size > 1) {
    run_on_workers(wrapper, inner, size, arguments, count);
    return;
  }

  bool is_block_here = !is_generic && !(outer.state & LEVEL);
  bool is_whole = is_block_here && size == __gpu_num_threads_x();
  // A kernel that was written as SPMD has no code of the program's around the region.
  bool syncs = is_block_here && (wrapper || !is_whole);
  if (is_block_here && !is_whole && thread_id() == 0)
    start_part(size);
  if (syncs)
    __gpu_sync_threads();
  if (is_whole || !is_block_here || thread_id() < size) {
    set_state(is_whole ? inner | UNDER_WHOLE_BLOCK : inner);
    scope_enter(SCOPE_REGION);
    call_region(function, is_whole ? WHOLE_BLOCK_GTID : 0, arguments, count);
    scope_leave(SCOPE_REGION);
    restore_context(outer);
  }
  if (syncs)
    __gpu_sync_threads();
}

#ifdef __AMDGPU__
// The version of the code object, which ROCm's libraries would define. 5 and 6 are alike for us.
__attribute__((weak)) const __gpu_constant int32_t __oclc_ABI_version = 500;
#endif
