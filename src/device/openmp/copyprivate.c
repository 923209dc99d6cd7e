// The copyprivate clause. Its variables mostly lie on a thread's own stack, which no other thread
// can read, and clang does not tell their sizes. So offramp-cc makes its call one of this function,
// which also gets the places of the caller's variables.
#include "runtime.h"

#include <string.h>

// One with no address ends the list.
struct variable {
  char *address;
  size_t size;
};

// The bytes from an address to the end of its variable, or 0 if all threads can reach it.
static size_t private_bytes(const struct variable *variables, char *address) {
  if (!__gpu_is_ptr_private(address))
    return 0;
  for (const struct variable *at = variables; at->address; at++) {
    if ((uintptr_t)address - (uintptr_t)at->address < at->size)
      return at->size - (size_t)(address - at->address);
  }
  REFUSE("a variable in copyprivate on a GPU is declared in the function that has the clause");
}

enum { ALIGNMENT = 16 };

// `list` has the addresses of the clause's variables, and `copy` assigns one list to another.
void __offramp_omp_copyprivate(const struct variable *variables, int32_t, size_t list_size,
                               char **list, void (*copy)(void *to, void *from), int32_t is_source) {
  static MESSAGE pointer published;
  if (!in_team())
    return;
  size_t count = list_size / sizeof *list, size = __builtin_align_up(list_size, ALIGNMENT);
  char **snapshot = NULL;
  if (is_source) {
    size_t used = size;
    for (size_t i = 0; i < count; i++)
      size += __builtin_align_up(private_bytes(variables, list[i]), ALIGNMENT);
    published = snapshot = stack_push(size);
    for (size_t i = 0; i < count; i++) {
      size_t bytes = private_bytes(variables, list[i]);
      snapshot[i] = bytes ? memcpy((char *)snapshot + used, list[i], bytes) : list[i];
      used += __builtin_align_up(bytes, ALIGNMENT);
    }
  }
  sync_team();
  if (!is_source)
    copy((void *)list, published);
  __kmpc_barrier(NULL, 0);
  if (is_source)
    stack_pop((void *)snapshot, size);
}
