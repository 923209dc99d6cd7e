// What a parallel region gets from outside it, where the compiler's own way does not do. offramp-cc
// adds the calls of these functions.
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

//===-- Arguments in one block --------------------------------------------------------------===//

// The workers enter a region through this.
static void enter_region(uint16_t, uint32_t) {
  void **shared;
  __kmpc_get_shared_variables(&shared);
  ((void (*)(int32_t *, int32_t *, void *))shared[0])(&(int32_t){0}, &(int32_t){0}, shared[1]);
}

static void call_with(int32_t *gtid, int32_t *zero, void *function, void *argument) {
  ((void (*)(int32_t *, int32_t *, void *))function)(gtid, zero, argument);
}

INLINE void parallel_with_block(loc location, int32_t gtid, int32_t is_wanted, int32_t threads,
                                int32_t binding, void *function, const void *block, size_t size,
                                int32_t is_strict) {
  keep_generic();
  void *copy = stack_push(size);
  if (size)
    memcpy(copy, block, size);
  __kmpc_parallel_60(location, gtid, is_wanted, threads, binding, call_with, enter_region,
                     (void *[]){function, copy}, 2, is_strict);
  stack_pop(copy, size);
}

// These two stand for __kmpc_parallel_60, and `function` takes all the arguments as one array.
INLINE void __offramp_omp_long_parallel(loc location, int32_t gtid, int32_t is_wanted,
                                        int32_t threads, int32_t binding, void *function, void *,
                                        void **arguments, size_t, int32_t is_strict) {
  __kmpc_parallel_60(location, gtid, is_wanted, threads, binding, function, NULL,
                     (void *[]){(void *)arguments}, 1, is_strict);
}

INLINE void __offramp_omp_long_parallel_on_workers(loc location, int32_t gtid, int32_t is_wanted,
                                                   int32_t threads, int32_t binding, void *function,
                                                   void *, void **arguments, size_t count,
                                                   int32_t is_strict) {
  parallel_with_block(location, gtid, is_wanted, threads, binding, function, (void *)arguments,
                      count * sizeof *arguments, is_strict);
}

//===-- The array of a scan -----------------------------------------------------------------===//

// Whether every thread runs the code outside `parallel`, as if it were the only one.
INLINE static bool is_whole_block_here(void) { return is_born_spmd && !(state() & LEVEL); }

INLINE void *__offramp_omp_start_scan(size_t count, size_t each) {
  static MESSAGE pointer array;
  keep_generic();
  if (!is_whole_block_here())
    return heap_allocate(count * each);
  if (thread_id() == 0)
    array = heap_allocate(count * each);
  __gpu_sync_threads();
  return array;
}

INLINE void __offramp_omp_end_scan(void *array) {
  if (is_whole_block_here())
    __gpu_sync_threads();
  if (!is_whole_block_here() || thread_id() == 0)
    free(array);
}

//===-- A team's variables in an SPMD kernel ------------------------------------------------===//

// The whole block calls these two around a region. Returns a copy of thread 0's variable, which
// lies at `place` unless that is NULL.
INLINE void *__offramp_omp_share_variable(const void *own, void *place, size_t size) {
  static MESSAGE pointer on_heap;
  __gpu_sync_threads();
  if (thread_id() == 0)
    memcpy(place ? place : (on_heap = heap_allocate(size)), own, size);
  __gpu_sync_threads();
  return place ? place : on_heap;
}

INLINE void __offramp_omp_unshare_variable(void *own, void *copy, size_t size) {
  __gpu_sync_threads();
  if (thread_id() != 0)
    return;
  memcpy(own, copy, size);
  if (!__gpu_is_ptr_local(copy))
    free(copy);
}
