// OpenMP's runtime on a GPU: what its files share.
//
// A team of OpenMP's is a block of threads. In an SPMD kernel all of them run the code outside
// `parallel` too, each as if it were the only one. In a generic kernel the main thread runs that
// code, in the last warp, and the other warps are workers that wait for a parallel region. Only an
// outermost region gets more than one thread, and those are the first of the block.
//
// A GPU has no thread-local storage, so each thread keeps its state in an element of an array in
// shared memory. No other thread touches that. So it needs no barrier, and once this code is
// inlined into a kernel the optimiser can follow its value.
#pragma once

#include "device/turns/turns.h"
#include "formats/openmp_device.h"

#include <assert.h>
#include <gpuintrin.h>
#include <omp.h>
#include <stddef.h>

#define INLINE __attribute__((always_inline))
#define SHARED __gpu_local __attribute__((loader_uninitialized))
// One by which a thread tells the others something. OpenMP's optimiser would give each reader the
// value that it would have stored itself, but it leaves alone what is `used`.
#define MESSAGE SHARED __attribute__((used))
// Keeps a name that our files share apart from the program's.
#define OURS(name) __asm__("__offramp_omp_" #name)

enum { MAX_THREADS = 1024 };

typedef void *pointer;              // so that SHARED qualifies the variable, not what it points to
typedef const struct location *loc; // of a construct in the source; we never read it

extern struct device_environment environment __asm__(OWN_DEVICE_ENVIRONMENT);

// Ends the kernel, with a message.
#define REFUSE(why) __assert_fail(why, "offramp", 0, "OpenMP")

INLINE static inline uint64_t smaller(uint64_t a, uint64_t b) { return a < b ? a : b; }

//===-- Waiting -----------------------------------------------------------------------------===//
// The lanes of an AMD wave run in step, so one that spins holds up the others, unless offramp-cc
// has them take turns. On NVIDIA it does unless it yields. Each loop that waits calls one of these
// two.

extern __gpu_local uint32_t part_barrier OURS(part_barrier);

// For a loop that ends anyway while the lanes are in step.
INLINE static inline void pause(void) {
#ifdef __AMDGPU__
  __builtin_amdgcn_s_sleep(PAUSE_LENGTH);
#else
  // PTX has no yield, but ptxas adds one to a loop that tests a volatile load. This one runs a
  // random number of times: if lanes yield in a fixed pattern, one may never find a lock free.
  // A hash that only multiplies would fall into such a pattern too.
  const uint32_t golden_ratio = 0x9e3779b9;
  uint32_t noise;
  do {
    noise = *(volatile __gpu_local uint32_t *)&part_barrier + __nvvm_read_ptx_sreg_clock();
    noise *= golden_ratio;
  } while ((noise ^ noise >> 15) * golden_ratio >> 31);
#endif
}

// Returns whether the warp's other lanes could run. A few kernels cannot take turns.
INLINE static inline bool let_others_run(void) {
#ifdef __AMDGPU__
  __gpu_thread_suspend();
  uint32_t has_turns = false;
  __asm__ volatile(MARK_OF_WAIT : "+v"(has_turns));
  return has_turns;
#else
  __asm__ volatile(MARK_OF_WAIT);
  pause();
  return true;
#endif
}

//===-- A thread's state --------------------------------------------------------------------===//

enum {
  LEVEL = 0x3f,               // how many parallel regions enclose it; the count stops there
  IN_PARALLEL = 1 << 6,       // the outermost has several threads
  UNDER_WHOLE_BLOCK = 1 << 7, // the outermost has all of the block
  HAS_TEAM_PRIVATES = 1 << 8, // see `leave_last_to_threads`
  REPORTS_LAST = 1 << 9,      // likewise
  IN_DOACROSS = 1 << 10,      // in a loop with ordered(n)
  IN_TASK = 1 << 11,          // an explicit one
  IN_FINAL = 1 << 12,         // a final one
  HAS_CONTROLS = 1 << 13,     // its element of `controls` is set
  HAS_STACK = 1 << 14,        // memory.c's is set
  HAS_REDUCTIONS = 1 << 15,   // tasks.c's is set
};

extern __gpu_local uint16_t states[MAX_THREADS] OURS(states);

INLINE static inline uint32_t thread_id(void) { return __gpu_thread_id_x(); }
INLINE static inline unsigned state(void) { return states[thread_id()]; }
INLINE static inline void set_state(unsigned value) { states[thread_id()] = (uint16_t)value; }

// Whether the innermost region has several threads, and whether it has all of the block.
INLINE static inline bool in_team(void) {
  return (state() & (LEVEL | IN_PARALLEL)) == (1 | IN_PARALLEL);
}
INLINE static inline bool in_whole_block(void) {
  return (state() & (LEVEL | UNDER_WHOLE_BLOCK)) == (1 | UNDER_WHOLE_BLOCK);
}

// The internal control variables that a task can change. Zero is the default of each.
struct controls {
  omp_allocator_handle_t allocator;
  int32_t chunk;
  uint16_t threads;
  uint8_t schedule;
  bool is_monotonic : 1, is_dynamic : 1, is_serial : 1;
};

extern __gpu_local struct controls controls[MAX_THREADS] OURS(controls);
// In a program that sets no control, the optimiser sees that this stays false and drops the array.
extern bool sets_controls OURS(sets_controls);

INLINE static inline bool has_controls(unsigned state) {
  return sets_controls && state & HAS_CONTROLS;
}
INLINE static inline struct controls current_controls(void) {
  return has_controls(state()) ? controls[thread_id()] : (struct controls){0};
}

// What a region or a task puts back when it ends.
struct context {
  unsigned state;
  struct controls controls;
};

INLINE static inline struct context save_context(void) {
  return (struct context){state(), current_controls()};
}

INLINE static inline void restore_context(struct context context) {
  set_state(context.state);
  if (has_controls(context.state))
    controls[thread_id()] = context.controls;
}

//===-- The team ----------------------------------------------------------------------------===//

// Every thread stores the same values in these as the kernel starts.
extern __gpu_local bool is_generic OURS(is_generic);
extern __gpu_local bool is_born_spmd OURS(is_born_spmd); // and not made so by the optimiser
extern __gpu_local bool teams_reduce OURS(teams_reduce);
extern __gpu_local pointer reduction_slots OURS(reduction_slots);
// Of a parallel region that has only a part of the block. Set before it starts.
extern __gpu_local uint32_t part_size OURS(part_size);

// The compiler passes this number, which we choose, to most calls. It saves reading the state.
enum { WHOLE_BLOCK_GTID = -2 };

INLINE static inline uint32_t main_thread_id(void) {
  return is_generic ? (__gpu_num_threads_x() - 1) & -__gpu_num_lanes() : 0;
}

INLINE static inline uint32_t worker_count(void) {
  uint32_t block = __gpu_num_threads_x();
  return block > __gpu_num_lanes() ? block - __gpu_num_lanes() : 0;
}

INLINE static inline uint32_t thread_limit(void) {
  return !is_generic ? __gpu_num_threads_x() : worker_count() ? worker_count() : 1;
}

// Of the innermost region.
INLINE static inline uint32_t thread_number(void) { return in_team() ? thread_id() : 0; }
INLINE static inline uint32_t team_size(void) {
  return in_whole_block() ? __gpu_num_threads_x() : in_team() ? part_size : 1;
}

// The hardware's barrier cannot leave out some lanes of a warp. Here the threads' additions sum to
// the top bit, so that flips when the last arrives and the other bits are zero again.
INLINE static inline void sync_part(void) {
#ifdef __NVPTX__
  // Whole warps can have one of its other barriers. The count is in a register, since ptxas refuses
  // any other constant even in code that never runs.
  if (part_size % __gpu_num_lanes() == 0) {
    __asm__ volatile("barrier.sync 1, %0;" : : "r"(part_size) : "memory");
    return;
  }
#endif
  const uint32_t top = UINT32_C(1) << 31;
  __scoped_atomic_thread_fence(__ATOMIC_RELEASE, __MEMORY_SCOPE_WRKGRP);
  uint32_t before =
      __scoped_atomic_fetch_add(&part_barrier, thread_id() ? 1 : top - (part_size - 1),
                                __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
  while (!((before ^ *(volatile __gpu_local uint32_t *)&part_barrier) & top))
    pause();
  __scoped_atomic_thread_fence(__ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
}

INLINE static inline void sync_team(void) {
  if (in_whole_block())
    __gpu_sync_threads();
  else if (in_team())
    sync_part();
}

// The optimiser may make a generic kernel SPMD, and then lets only thread 0 do the stores outside
// `parallel`. That would break a function that stores for its own thread. Assembly prevents it.
INLINE static inline void keep_generic(void) { __asm__ volatile("" ::: "memory"); }

// In kernel.c and sync.c.
void __kmpc_parallel_60(loc location, int32_t gtid, int32_t is_wanted, int32_t threads,
                        int32_t binding, void *function, void *wrapper, void **arguments,
                        size_t count, int32_t is_strict);
void __kmpc_get_shared_variables(void ***out_arguments);
void __kmpc_barrier_simple_generic(loc location, int32_t gtid);
void __kmpc_barrier(loc location, int32_t gtid);
// In arguments.c. `function` gets a copy of the block, which the workers can reach.
void parallel_with_block(loc location, int32_t gtid, int32_t is_wanted, int32_t threads,
                         int32_t binding, void *function, const void *block, size_t size,
                         int32_t is_strict) OURS(parallel_with_block);

// The stretches of a thread's work whose tasks can be waited for. These do nothing, unless the
// program has `detach`: all other tasks are complete once they are made.
enum scope { SCOPE_NONE, SCOPE_TASK_GROUP, SCOPE_TASK, SCOPE_REGION };
void scopes_start(void) OURS(scopes_start);
void scope_enter(enum scope scope) OURS(scope_enter);
// For the tasks since the start of the innermost scope of this kind, or of a later kind.
void scope_wait(enum scope scope) OURS(scope_wait);
void scope_leave(enum scope scope) OURS(scope_leave);

// In memory.c. It ends the kernel if the heap is full.
void *heap_allocate(size_t size) OURS(heap_allocate);
// Memory that the whole team can reach. What is not on the heap is freed in the opposite order.
void *stack_push(size_t size) OURS(stack_push);
void stack_pop(void *block, size_t size) OURS(stack_pop);
