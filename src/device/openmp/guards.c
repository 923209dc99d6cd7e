// Where the optimiser makes a generic kernel SPMD, every thread runs the code outside `parallel`,
// and a guard lets only thread 0 do its stores. The optimiser puts a barrier after each guard, but
// none before. So in `k++`, a slow warp could read what thread 0 had stored already.
//
// Each guard starts with this call. offramp-cc links this file in place of the plain function, and
// gives clang's own calls of it to the twin.
#include "runtime.h"

INLINE int32_t __kmpc_get_hardware_thread_id_in_block(void) {
  __gpu_sync_threads();
  return (int32_t)thread_id();
}

INLINE int32_t __offramp_omp_get_hardware_thread_id_in_block(void) { return (int32_t)thread_id(); }
