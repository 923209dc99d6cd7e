// An ordinary shared object, with both kinds of destructor and a floating-point mode of its own.
#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_int *destructions;

__attribute__((destructor)) static void note_destruction(void) {
  if (destructions)
    ++*destructions;
}

__attribute__((constructor)) static void start(void) {
  fesetround(FE_UPWARD);
  atexit(note_destruction);
}

// NOLINTBEGIN(misc-use-internal-linkage): these are found by name.
void swap_rounding(int *out_mode) {
  *out_mode = fegetround();
  fesetround(FE_TOWARDZERO);
}

// As in isolation_kernels.cpp.
void watch(atomic_int *state) {
  destructions = state;
  state[1] = 1;
  while (!state[2])
    continue;
}
// NOLINTEND(misc-use-internal-linkage)
