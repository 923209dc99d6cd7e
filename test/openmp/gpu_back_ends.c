// Regions get what offramp-cc does for kernels against the faults of the GPUs' back ends.
// RUN: %if amdgpu-sim %{ %{omp-amd} %s -lm -o %t && %{run} amdgpu-sim %t %}
// RUN: %if amdgpu-sim %{ not --crash %{run} amdgpu-sim %t deep 2>&1 | grep 'stopped at a trap' %}

// NVIDIA's compilers convert a floating-point register that a narrower store takes.
// RUN: %if ptxas %{ clang %{omp-config} %{omp-flags} -g0 -O2 --offload-arch=sm_80 %s -lm -o %t \
// RUN:   -Xoffload-linker --lto-emit-asm && strings %t | FileCheck %s %}
// CHECK: cvt.u16.u64 [[LOW:%low[0-9]]], %rd
// CHECK-NEXT: st.{{.*}}b8 [{{.*}}], [[LOW]];

// With so many options, clang gives the linker its command in a file.
// RUN: %if amdgpu-sim %{ for i in $(seq 2000); do echo -Xoffload-linker -L/absent/$i/%basename_t%basename_t; done > %t.rsp && \
// RUN:   %{omp-amd} @%t.rsp %s -lm -o %t && %{run} amdgpu-sim %t %}
#include "check.h"

#include <math.h>

enum { N = 64 };

#pragma omp begin declare target
// LLVM 22's AMD back end moves these casts so that other paths get their value.
static unsigned choose(unsigned long wide, int i, volatile int *seen) {
  unsigned result = (unsigned)i;
  if (i & 32 || seen[i] != 1) {
    if (i & 4) {
      seen[i] = 19;
      result = (unsigned)wide;
    } else if (i & 16 && seen[i] != 0) {
      result = (unsigned)seen[i];
    } else {
      seen[i] = 80;
      result = (unsigned)wide;
    }
  } else if (i & 16) {
    if (i & 2 && seen[i] != 0)
      result = (unsigned)seen[i];
  } else if (i & 1) {
    result = (unsigned)seen[i];
  } else {
    seen[i] = 37;
    result = (unsigned)wide;
  }
  return result;
}

// Each call needs an array of its own, though only a team's main thread makes any.
static int sum_up_to(int count) {
  volatile int kept[8] = {count};
  return count ? sum_up_to(count - 1) + kept[0] : 0;
}
#pragma omp end declare target

static void each_path_keeps_its_value(void) {
  unsigned results[N];
  unsigned long wide[N];
  int seen[N] = {0};
  for (int i = 0; i < N; i++)
    wide[i] = (1UL << 40) + 1000UL * i + 1;
#pragma omp target parallel for map(results, seen, wide)
  for (int i = 0; i < N; i++) {
    unsigned long value = wide[i];
    wide[i] = value * 3;
    results[i] = choose(value * value, i, seen);
  }
  for (int i = 0; i < N; i++)
    EXPECT(results[i] == choose(wide[i] / 3 * (wide[i] / 3), i, (int[N]){0}));
}

static void packed_doubles_keep_their_low_byte(double step) {
  struct __attribute__((packed)) {
    char tag;
    double value;
  } records[N];
#pragma omp target parallel for map(from : records)
  for (int i = 0; i < N; i++)
    records[i].value = i & 1 ? i / step : -i / step;
  for (int i = 0; i < N; i++)
    EXPECT(records[i].value == (i & 1 ? i / step : -i / step));
}

// The back ends have no code for the first, and inexact code for the second.
static void builtins_are_the_librarys(double x) {
  double sine, rest, fraction;
#pragma omp target map(from : sine, rest, fraction)
  {
    fraction = modf(x, &rest);
    sine = __builtin_sin(x);
    rest = __builtin_fmod(x * 1e22, 7);
  }
  EXPECT(fabs(sine - sin(x)) < 1e-15 && rest == fmod(x * 1e22, 7) && fraction == 0.5);
}

// LLVM takes each of the two tests for the loop's only end, and so drops the `% 64`.
static void a_loop_ends_where_two_tests_agree(unsigned count) {
  unsigned table[256] = {[5] = 1, [69] = 100}, sum = 0;
#pragma omp target map(sum)
  for (unsigned s = 0; s < count || s % 64; s++)
    sum += table[s % 64] * (unsigned)exp2(count - 69);
  EXPECT(sum == 4);
}

static int fetch_or(int *word, int bits) {
  int old;
  do
    old = *word;
  while (!__sync_bool_compare_and_swap(word, old, old | bits));
  return old;
}

// The two loops become one with two ways back, which AMD's back end gets wrong.
static void a_lock_is_made_of_swaps(void) {
  int lock = 0, total = 0;
#pragma omp target parallel num_threads(4) map(lock, total)
  {
    while (fetch_or(&lock, 1) & 1) {
    }
    total++;
    __atomic_store_n(&lock, 0, __ATOMIC_RELEASE);
  }
  EXPECT(total == 4);
}

int main(int argc, char **argv) {
  (void)argv;
  require_offramp();
  a_lock_is_made_of_swaps();
  each_path_keeps_its_value();
  packed_doubles_keep_their_low_byte(argc + 2);
  builtins_are_the_librarys(argc + 0.5);
  a_loop_ends_where_two_tests_agree(argc > 2 ? 1 : 70);
  int count = argc > 1 ? 5000 : 5, sum;
#pragma omp target map(from : sum)
  sum = sum_up_to(count);
  EXPECT(argc > 1 || sum == 15);
}
