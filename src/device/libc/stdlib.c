// <stdlib.h> for GPU kernels, and what C++ code calls by itself.
#include <stdlib.h>

void abort(void) { __builtin_trap(); }
int abs(int x) { return x < 0 ? -x : x; }
long labs(long x) { return x < 0 ? -x : x; }
long long llabs(long long x) { return x < 0 ? -x : x; }

// Virtual tables name these, although a correct program never gets to them.
void __cxa_pure_virtual(void) { __builtin_trap(); }
void __cxa_deleted_virtual(void) { __builtin_trap(); }

// offramp-cc counts the objects that have destructors. Only constructors register them, and those
// run on one item.
#if DESTRUCTOR_COUNT
static struct {
  void (*function)(void *), *object;
} destructors[DESTRUCTOR_COUNT];
static unsigned destructor_count;

__attribute__((visibility("hidden"))) char __dso_handle;

int __cxa_atexit(void (*function)(void *), void *object, void *) {
  if (destructor_count == DESTRUCTOR_COUNT)
    return -1;
  destructors[destructor_count].function = function;
  destructors[destructor_count++].object = object;
  return 0;
}

__attribute__((destructor)) static void run_destructors(void) {
  while (destructor_count) {
    destructor_count--;
    destructors[destructor_count].function(destructors[destructor_count].object);
  }
}
#endif
