// Calls through the host's pointers to `indirect` functions. clang 23 asks for the lookup itself,
// and offramp-cc adds it to clang 22's code.
#include "runtime.h"

// Any other pointer stays as it is.
void *__llvm_omp_indirect_call_lookup(void *function) {
  const struct indirect_call *calls = environment.indirect_calls;
  for (uint64_t low = 0, high = environment.indirect_call_count; low < high;) {
    uint64_t middle = (low + high) / 2;
    if (calls[middle].from == (uintptr_t)function)
      return (void *)calls[middle].to;
    if (calls[middle].from < (uintptr_t)function)
      low = middle + 1;
    else
      high = middle;
  }
  return function;
}
