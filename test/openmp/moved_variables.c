// OpenMP's optimiser moves variables to the stack, and puts their addresses in place of arguments.
// What earlier passes have inferred about the calls that take them must not outlive that.
// REQUIRES: amdgpu-sim
// RUN: %{omp-amd} -O1 %s -lm -o %t && %{run} amdgpu-sim %t
// RUN: %{omp-amd} -O2 %s -lm -o %t && %{run} amdgpu-sim %t
#include "check.h"

#include <math.h>

struct wide {
  int at[5];
};

// `kept` goes to the stack after the copies have become tail calls.
__attribute__((noinline)) static void swap(struct wide *first, struct wide *second) {
  struct wide kept;
  memcpy(&kept, first, sizeof kept);
  memcpy(first, second, sizeof kept);
  memcpy(second, &kept, sizeof kept);
}

static void a_swap_keeps_both_values(int other) {
  struct wide pair[2] = {{{1}}, {{2}}};
#pragma omp target
  swap(pair, pair + other);
  EXPECT(pair[0].at[0] == 2 && pair[1].at[0] == 1);
}

#pragma omp begin declare target
int total = 1, exponent;
char text[8] = "old", more[8] = "old";
#pragma omp end declare target

// They touch only what their arguments point to, until a variable's address replaces those.
__attribute__((noinline)) void scale(int *value, int factor) { *value *= factor; }
__attribute__((noinline)) int value_at(const int *value) { return *value; }

static void a_call_changes_a_global(int factor) {
  int seen[3];
#pragma omp target
  {
    seen[0] = value_at(&total);
    scale(&total, factor);
    seen[1] = total, seen[2] = value_at(&total);
  }
  EXPECT(seen[0] == 1 && seen[1] == factor && seen[2] == factor);
}

static void the_c_library_changes_a_global(size_t length) {
  int seen[4];
#pragma omp target
  {
    seen[0] = strcmp(text, more);
    strncat(text, more, length);
    seen[1] = strcmp(text, more), seen[2] = text[3] == 'o';
    frexp(4.0 * length, &exponent);
    seen[3] = exponent;
  }
  EXPECT(seen[0] == 0 && seen[1] > 0 && seen[2] && seen[3] == 4);
}

int main(void) {
  require_offramp();
  a_swap_keeps_both_values(1);
  a_call_changes_a_global(3);
  the_c_library_changes_a_global(2);
}
